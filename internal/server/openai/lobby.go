package openai

import (
	"context"
	"slices"
	"sync"
	"time"

	"cbq/enqueue"
	"cbq/tasks"
)

// lobby wakes waiting callers from one reading of the journal. With a subscription each, hundreds of them would
// cost a connection apiece, and all look at the ledger after every job.
type lobby struct {
	ctx    context.Context
	client *enqueue.Client

	mu        sync.Mutex
	waiters   map[string][]chan struct{} // by job
	following bool
}

// enter returns a channel that receives whenever the job has changed, or another may have come to hold it up.
func (l *lobby) enter(id string) (woken <-chan struct{}, leave func()) {
	wake := make(chan struct{}, 1)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.waiters[id] = append(l.waiters[id], wake); !l.following {
		l.following = true
		go l.follow()
	}
	return wake, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.waiters[id] = slices.DeleteFunc(l.waiters[id], func(other chan struct{}) bool { return other == wake }); len(l.waiters[id]) == 0 {
			delete(l.waiters, id)
		}
	}
}

// follow reads the journal until an event finds nobody waiting.
func (l *lobby) follow() {
	for ; l.ctx.Err() == nil; time.Sleep(outageRest) {
		cursor, err := l.client.View().JournalEnd(l.ctx)
		if err != nil {
			continue
		}
		if !l.wake("") { // for all that happened before the cursor
			return
		}
		for event, err := range l.client.Journal(l.ctx, cursor, true) {
			if err != nil {
				break
			}
			job := event.JobID
			if event.Status.Holds() && event.Code != tasks.CodePaced {
				job = ""
			}
			if !l.wake(job) {
				return
			}
		}
	}
}

// wake wakes those who wait for a job, or with "" all. It reports whether anybody is waiting.
func (l *lobby) wake(job string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	woken := l.waiters[job]
	if job == "" {
		for _, more := range l.waiters {
			woken = append(woken, more...)
		}
	}
	for _, wake := range woken {
		select {
		case wake <- struct{}{}:
		default:
		}
	}
	l.following = len(l.waiters) > 0
	return l.following
}
