package transcript

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"cbq/internal/ledger"
	"cbq/internal/ledger/lanes"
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

// Writer keeps a lane's transcript files up to date in the background, so that no round waits for a disk.
type Writer struct {
	folder Folder
	log    *slog.Logger
	lane   string
	cause  string // why the latest flush left files unwritten

	dirty sync.Map // by conversation key
	wake  chan struct{}
}

// StartWriter starts a lane's writer. With catchUp it first checks the files of the latest jobs. stop writes what is left.
func StartWriter(ctx context.Context, folder Folder, log *slog.Logger, lane string, catchUp bool) (w *Writer, stop func()) {
	w = &Writer{folder: folder, log: log, lane: lane, wake: make(chan struct{}, 1)}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		if catchUp {
			w.markRecent(ctx, lane)
		}
		w.report(ctx, w.flush(ctx))
		for open := true; open; {
			var again <-chan time.Time
			if w.cause != "" {
				again = time.After(rewriteInterval)
			}
			select {
			case _, open = <-w.wake:
			case <-again:
			}
			if cause := w.flush(ctx); cause != "" || w.cause != "" {
				w.report(ctx, cause)
			}
		}
	}()
	return w, func() {
		defer cancel()
		close(w.wake)
		select {
		case <-stopped:
		case <-time.After(flushLimit):
		}
	}
}

// Note hears how a run left its job.
func (w *Writer) Note(job *ledger.Record) {
	if job.Status != tasks.StatusDone && job.Failure != tasks.CodeAnswerInvalid || job.ConversationKey == "" || job.Kind == tasks.KindSync || job.Kind == tasks.KindPage {
		return
	}
	w.dirty.Store(job.ConversationKey, true)
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

func (w *Writer) markRecent(ctx context.Context, lane string) {
	count := 0
	for job, err := range w.folder.Ledger.Jobs(ctx, ledger.Filter{Lanes: []string{lane}, Statuses: []tasks.Status{tasks.StatusDone}, Newest: true}) {
		if count++; err != nil || count > recentJobs {
			return
		}
		w.dirty.Store(job.ConversationKey, true)
	}
}

// flush writes the files that are due. It keeps for later those that it cannot, and returns one's cause.
func (w *Writer) flush(ctx context.Context) (cause string) {
	var failed []any
	for key := range w.dirty.Range {
		w.dirty.Delete(key)
		if _, err := w.update(ctx, key.(string)); err != nil && !errors.Is(err, ledger.ErrNotFound) {
			cause, failed = err.Error(), append(failed, key)
		}
	}
	for _, key := range failed {
		w.dirty.Store(key, true)
	}
	return cause
}

// report tells the log and the ledger when files begin or cease to fail.
func (w *Writer) report(ctx context.Context, cause string) {
	if cause != "" && w.cause != "" {
		return
	}
	if cause != "" {
		w.log.Warn("could not write a transcript; trying again", "cause", cause)
	}
	w.cause = cause
	_ = lanes.SetTranscriptError(ctx, w.folder.Ledger, w.lane, cause) // the lane's own loop deals with a Redis that is away
}

// Write brings one file up to date. A failure is only reported: the ledger has the transcript.
func (w *Writer) Write(ctx context.Context, key string) tasks.SavedFile {
	saved, err := w.update(ctx, key)
	if err != nil {
		saved.Error = err.Error()
		w.log.Warn("could not write a transcript", "cause", err, "next", "cbq export --rebuild")
	}
	return saved
}

func (w *Writer) update(ctx context.Context, key string) (tasks.SavedFile, error) {
	if w.folder.Dir == "" || key == "" {
		return tasks.SavedFile{}, nil
	}
	saved, err := w.folder.Update(ctx, key)
	if saved.Stale != "" {
		w.log.Warn("moved aside a transcript that no longer matched", "file", saved.Stale)
	}
	return saved, err
}
