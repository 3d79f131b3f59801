package openai

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"cbq/enqueue"
	"cbq/tasks"
)

const (
	// autoModel leaves the picker as it is.
	autoModel = "auto"
	// Tools list the models often, and each reading opens the picker in the person's tab.
	offerLife  = time.Hour
	offerRest  = time.Minute // after a reading that failed
	offerLimit = 10 * time.Second
)

// offer is the names of what the picker had when it was last read.
type offer struct {
	mu    sync.Mutex
	names []string
	next  time.Time // when to read it again
}

// modelNames reads the picker if that is due and the lane has time for it.
func (s *server) modelNames(ctx context.Context) []string {
	ctx = context.WithoutCancel(ctx) // the reading is for later callers too
	o := &s.offer
	o.mu.Lock()
	defer o.mu.Unlock()
	if time.Now().After(o.next) && s.idle(ctx) {
		o.next = time.Now().Add(offerRest)
		read, task, err := enqueue.Do(ctx, s.Client, tasks.ListModels, struct{}{}, enqueue.Call{Lane: s.Lane, Deadline: time.Now().Add(offerLimit)})
		if err == nil {
			o.names, o.next = nil, time.Now().Add(offerLife)
			for _, option := range slices.Concat(read.Models, read.Efforts) {
				if name := strings.Join(strings.Fields(strings.ToLower(option.Label)), "-"); name != autoModel && !slices.Contains(o.names, name) {
					o.names = append(o.names, name)
				}
			}
		} else if task.ID != "" {
			_ = s.Client.Cancel(ctx, task.ID) // it may have failed already
		}
	}
	return append([]string{autoModel}, o.names...)
}

func (s *server) idle(ctx context.Context) bool {
	lane, noLane := s.view.Lane(ctx, s.Lane)
	busy, unread := s.view.Unsettled(ctx, s.Lane)
	return noLane == nil && unread == nil && !lane.BrowserAway && busy == nil
}

func describeModel(name string) object {
	return object{"id": name, "object": "model", "created": 0, "owned_by": "cbq"}
}

func (s *server) models(ctx context.Context, _ string) (object, error) {
	var data []object
	for _, name := range s.modelNames(ctx) {
		data = append(data, describeModel(name))
	}
	return object{"object": "list", "data": data}, nil
}

func (s *server) model(ctx context.Context, name string) (object, error) {
	if name != autoModel && !slices.Contains(s.modelNames(ctx), name) {
		return nil, badf("model", "the picker has not shown a model %q", name).as(http.StatusNotFound, "model_not_found")
	}
	return describeModel(name), nil
}
