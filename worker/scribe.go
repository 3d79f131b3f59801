package worker

import (
	"context"
	"errors"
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
	// rewriteInterval is how often files that could not be written are tried again.
	rewriteInterval = 10 * time.Second
)

// scribe keeps a lane's transcript files up to date in the background, so that no round waits for a disk.
type scribe struct {
	folder transcript.Folder
	log    *slog.Logger
	lane   string
	cause  string // why the latest flush left files unwritten

	mu    sync.Mutex
	dirty map[string]bool // by conversation key
	wake  chan struct{}
}

// startScribe starts the term's scribe. stop writes what is left.
func (t *term) startScribe(ctx context.Context) (stop func()) {
	s := &scribe{folder: transcript.Folder{Ledger: t.Ledger, Dir: t.TranscriptDir}, log: t.Log, lane: t.spec.Name, dirty: map[string]bool{}, wake: make(chan struct{}, 1)}
	t.scribe = s
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		if t.only == "" {
			s.markRecent(ctx, t.spec.Name)
		}
		s.report(ctx, s.flush(ctx))
		for open := true; open; {
			var again <-chan time.Time
			if s.cause != "" {
				again = time.After(rewriteInterval)
			}
			select {
			case _, open = <-s.wake:
			case <-again:
			}
			if cause := s.flush(ctx); cause != "" || s.cause != "" {
				s.report(ctx, cause)
			}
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

// flush writes the files that are due. It keeps for later those that it cannot, and returns one's cause.
func (s *scribe) flush(ctx context.Context) (cause string) {
	s.mu.Lock()
	dirty := s.dirty
	s.dirty = map[string]bool{}
	s.mu.Unlock()
	for key := range dirty {
		if _, err := s.update(ctx, key); err != nil && !errors.Is(err, ledger.ErrNotFound) {
			cause = err.Error()
			s.mu.Lock()
			s.dirty[key] = true
			s.mu.Unlock()
		}
	}
	return cause
}

// report tells the log and the ledger when files begin or cease to fail.
func (s *scribe) report(ctx context.Context, cause string) {
	if cause != "" && s.cause != "" {
		return
	}
	if cause != "" {
		s.log.Warn("could not write a transcript; trying again", "cause", cause)
	}
	s.cause = cause
	_ = s.folder.Ledger.SetTranscriptError(ctx, s.lane, cause) // the lane's own loop deals with a Redis that is away
}

// write brings one file up to date. A failure is only reported: the ledger has the transcript.
func (s *scribe) write(ctx context.Context, key string) transcript.Saved {
	saved, err := s.update(ctx, key)
	if err != nil {
		saved.Error = err.Error()
		s.log.Warn("could not write a transcript", "cause", err, "next", "cbq export --rebuild")
	}
	return saved
}

func (s *scribe) update(ctx context.Context, key string) (transcript.Saved, error) {
	if s.folder.Dir == "" || key == "" {
		return transcript.Saved{}, nil
	}
	saved, err := s.folder.Update(ctx, key)
	if saved.Stale != "" {
		s.log.Warn("moved aside a transcript that no longer matched", "file", saved.Stale)
	}
	return saved, err
}
