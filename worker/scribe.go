package worker

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"cbq/internal/ledger"
	"cbq/internal/transcript"
	"cbq/tasks"
)

const (
	// flushLimit is how long a lane that is being given up waits for its transcript files.
	flushLimit = 3 * time.Second
	// recentJobs is how many finished jobs a worker that died may have left out of the files.
	recentJobs = 20
)

// scribe keeps a lane's transcript files up to date in the background, so that no round waits for a disk.
type scribe struct {
	folder transcript.Folder
	log    *slog.Logger

	mu    sync.Mutex
	dirty map[string]bool // by conversation key
	wake  chan struct{}
}

// startScribe starts the term's scribe. stop writes what is left.
func (t *term) startScribe(ctx context.Context) (stop func()) {
	s := &scribe{folder: transcript.Folder{Ledger: t.Ledger, Dir: t.TranscriptDir}, log: t.Log, dirty: map[string]bool{}, wake: make(chan struct{}, 1)}
	t.scribe = s
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		if t.only == "" {
			s.markRecent(ctx, t.spec.Name)
		}
		s.flush(ctx)
		for range s.wake {
			s.flush(ctx)
		}
	}()
	return func() {
		defer cancel()
		close(s.wake)
		select {
		case <-stopped:
		case <-time.After(flushLimit):
		}
	}
}

// note hears how a run left its job.
func (s *scribe) note(job *ledger.Record) {
	if job.Status != tasks.StatusDone || job.Thread == "" || job.Kind == tasks.KindSync || job.Kind == tasks.KindPage {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.dirty[job.Thread] = true
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

func (s *scribe) markRecent(ctx context.Context, lane string) {
	count := 0
	for job, err := range s.folder.Ledger.Jobs(ctx, ledger.Filter{Lanes: []string{lane}, Statuses: []tasks.Status{tasks.StatusDone}, Newest: true}) {
		if count++; err != nil || count > recentJobs {
			return
		}
		s.mu.Lock()
		s.dirty[job.Thread] = true
		s.mu.Unlock()
	}
}

func (s *scribe) flush(ctx context.Context) {
	s.mu.Lock()
	dirty := s.dirty
	s.dirty = map[string]bool{}
	s.mu.Unlock()
	for key := range dirty {
		s.write(ctx, key)
	}
}

// write brings one file up to date. A failure is only reported: the ledger has the transcript.
func (s *scribe) write(ctx context.Context, key string) transcript.Saved {
	if s.folder.Dir == "" || key == "" {
		return transcript.Saved{}
	}
	saved, err := s.folder.Update(ctx, key)
	if saved.Stale != "" {
		s.log.Warn("moved aside a transcript that no longer matched", "file", saved.Stale)
	}
	if err != nil {
		saved.Error = err.Error()
		s.log.Warn("could not write a transcript", "cause", err, "next", "cbq export --rebuild")
	}
	return saved
}
