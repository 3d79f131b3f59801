package mcpserver

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"strings"

	"cbq/enqueue"
	"cbq/internal/ledger"
	"cbq/tasks"
)

// keyPrefix starts the keys that the server makes, each of which is mcp/DIGEST/RANDOM.
const keyPrefix = "mcp/"

// enqueueOnce enqueues a request. Without a key, it gives the job of an equal call of which it could be a retry.
func (s *server) enqueueOnce(ctx context.Context, request enqueue.Request) (tasks.Job, error) {
	if request.Key != "" || request.Check() != nil {
		return s.Client.Enqueue(ctx, request)
	}
	hash := sha256.New()
	fmt.Fprintf(hash, "%q", []string{request.Prompt, request.Conversation, request.Alias, request.Model, request.Lane, request.Pool})
	for _, path := range request.Attachments {
		if info, err := os.Stat(path); err == nil { // Enqueue says what is wrong with it
			fmt.Fprintf(hash, "%q %d %d", path, info.Size(), info.ModTime().UnixNano())
		}
	}
	digest := fmt.Sprintf("%x", hash.Sum(nil)[:16])
	var err error
	if request.Key, err = s.Ledger.CallKey(ctx, digest, keyPrefix+digest+"/"+ledger.NewID()); err != nil {
		return tasks.Job{}, err
	}
	added, err := s.Client.Enqueue(ctx, request)
	if added.ID != "" {
		_ = s.Ledger.CallQueued(ctx, digest, request.Key, added.ID) // otherwise the next equal call finds the job by its key
	}
	return added, err
}

// handOver notes that the agent is being told of a job. Once it knows how the job ended, an equal call is a new one.
func (s *server) handOver(ctx context.Context, j tasks.Job) {
	rest, ours := strings.CutPrefix(j.Key, keyPrefix)
	if digest, _, _ := strings.Cut(rest, "/"); ours && j.Status.Ended() {
		_ = s.Ledger.CallAnswered(ctx, digest, j.Key) // otherwise an equal call is merged for a while, and says so
	}
}
