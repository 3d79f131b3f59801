package mcp

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"os"
	"reflect"
	"strings"

	"cbq/enqueue"
	"cbq/internal/fields"
	"cbq/tasks"
)

// keyPrefix starts the keys that the server makes, each of which is mcp/DIGEST/RANDOM.
const keyPrefix = "mcp/"

// enqueueOnce enqueues a request. Without a key, it gives the job of an equal call of which it could be a retry.
func (s *server) enqueueOnce(ctx context.Context, request enqueue.Request) (tasks.Job, error) {
	preview, err := request.Preview()
	if request.Key != "" || err != nil {
		return s.Client.Enqueue(ctx, request)
	}
	hash := sha256.New()
	for _, f := range fields.All {
		if value := reflect.ValueOf(f.In(&request)).Elem(); !value.IsZero() { // so that a field of a later release changes no digest
			fmt.Fprintf(hash, "%s=%q", f.Name, fmt.Sprint(reflect.Indirect(value)))
		}
	}
	for _, upload := range preview.Uploads {
		for _, source := range upload.Sources {
			if info, err := os.Stat(source.Path); err == nil { // Enqueue says what is wrong with it
				fmt.Fprintf(hash, "%q %d %d", source.Path, info.Size(), info.ModTime().UnixNano())
			}
		}
	}
	digest := fmt.Sprintf("%x", hash.Sum(nil)[:16])
	if request.Key, err = s.Client.View().CallKey(ctx, digest, keyPrefix+digest+"/"+rand.Text()); err != nil {
		return tasks.Job{}, err
	}
	added, err := s.Client.Enqueue(ctx, request)
	if added.ID != "" {
		_ = s.Client.View().CallQueued(ctx, digest, request.Key, added.ID) // otherwise the next equal call finds the job by its key
	}
	return added, err
}

// handOver notes that the agent is being told of a job. Once it knows how the job ended, an equal call is a new one.
func (s *server) handOver(ctx context.Context, j tasks.Job) {
	rest, ours := strings.CutPrefix(j.Key, keyPrefix)
	if digest, _, _ := strings.Cut(rest, "/"); ours && j.Status.Ended() {
		_ = s.Client.View().CallAnswered(ctx, digest, j.Key) // otherwise an equal call is merged for a while, and says so
	}
}
