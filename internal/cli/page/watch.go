package page

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"cbq/browser"
	"cbq/browser/site"
	"cbq/internal/cli/app"
	"cbq/tasks"
	"cbq/worker"
)

// The phases that only a watch has.
const (
	phaseReady   tasks.Phase = "ready"
	phaseNotOpen tasks.Phase = "not_open"
)

// watchRest spaces out the looks at a page that is redrawn many times a second.
const watchRest = 50 * time.Millisecond

type watchOptions struct {
	Options
	waitReady bool
	timeout   time.Duration
	jsonLines bool
}

func watchCommand(a *app.App) *cobra.Command {
	var o watchOptions
	var cmd *cobra.Command
	cmd = o.command("watch", "Print each change of the page's state; changes nothing", func(ctx context.Context) error {
		o.jsonLines = a.JSON || !a.OutTTY && !cmd.Flag("json").Changed
		return watchPage(ctx, a, &o)
	})
	cmd.Long = `Print the page's state, and then each change of it: as JSON lines, or on a terminal as text.
The phase "ready" means that an answer has been finished since the watch began.`
	cmd.Flags().BoolVar(&o.waitReady, "wait-ready", false, "end once a new answer is ready")
	cmd.Flags().DurationVar(&o.timeout, "timeout", 0, "end after this long; with --wait-ready, with exit code 5")
	return cmd
}

// watchEvent is one line of a watch.
type watchEvent struct {
	Time  time.Time `json:"time"`
	Ready bool      `json:"ready"`
	browser.Status
}

// watcher tells a new answer from one that was there before.
type watcher struct {
	*pageReader
	tab    *browser.Tab
	cursor string // how far the journal has been read

	previous browser.Turn   // the last turn at the look before
	awaited  browser.Turn   // the turn that was seen to be asked or answered during the watch
	proved   []browser.Turn // those whose jobs were done during it
	still    worker.Steadiness

	unsure    bool        // only the page's looks speak of its latest answer
	checked   string      // the latest answer for which the conversation was loaded afresh
	phase     tasks.Phase // and what that showed
	nextCheck time.Time
	checkGap  time.Duration
}

var errWatchOver = errors.New("the watch is over")

func watchPage(ctx context.Context, a *app.App, o *watchOptions) error {
	if o.timeout < 0 {
		return app.Usagef("the timeout is negative")
	}
	p, err := readPage(ctx, a, &o.Options)
	if err != nil {
		return err
	}
	defer p.browser.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if o.timeout > 0 {
		ctx, cancel = context.WithTimeoutCause(ctx, o.timeout, errWatchOver)
		defer cancel()
	}
	err = (&watcher{pageReader: p}).watch(ctx, o)
	switch {
	case err == nil || !errors.Is(context.Cause(ctx), errWatchOver):
		return err
	case o.waitReady:
		return &app.ExitError{Code: app.ExitUnfinished, Cause: fmt.Errorf("no new answer was ready after %s", o.timeout)}
	}
	return nil
}

func (w *watcher) watch(ctx context.Context, o *watchOptions) (err error) {
	var changed <-chan struct{}
	if w.Client != nil {
		changed = w.View.Watch(ctx, w.options.Lane)
		if w.cursor, err = w.View.JournalEnd(ctx); err != nil {
			return err
		}
	}
	for said := ""; ; {
		status, err := w.look(ctx)
		if err != nil {
			return err
		}
		over, wait := w.weigh(status)
		if over && w.unsure && !slices.ContainsFunc(w.proved, status.Snapshot.Last().Turn.Is) {
			over = w.check(ctx, status)
		}
		event := watchEvent{Time: time.Now(), Status: *status}
		if event.Ready = over && status.Latest.Phase == tasks.PhaseFinished; event.Ready {
			event.Phase = phaseReady
		}
		if state := stateOf(event.Status); state != said {
			if said, err = state, w.print(&event, o.jsonLines); err != nil {
				return err
			}
		}
		if over && o.waitReady {
			return whyUnfinished(status.PageStatus)
		}
		if status.Generating {
			_ = awaitChange(ctx, nil, changed, watchRest) // the next wait reports an end
		}
		if err := awaitChange(ctx, w.tab, changed, wait); err != nil {
			return err
		}
	}
}

// look reads the page. It stays with one tab, unless that closes or leaves the conversation that was asked for.
func (w *watcher) look(ctx context.Context) (status *browser.Status, err error) {
	if err := w.readJournal(ctx); err != nil {
		return nil, err
	}
	for tries := 0; ; tries++ {
		if w.tab == nil || w.options.Conversation != "" {
			w.tab, err = w.choose(ctx)
		}
		if err == nil {
			var reading worker.Reading
			reading, err = w.reader.Read(ctx, w.tab, false)
			status, w.unsure, err = reading.Status, reading.Unsure, app.ExitForTrouble(err)
		}
		switch {
		case errors.Is(err, errNotShown):
			return &browser.Status{PageStatus: tasks.PageStatus{Phase: phaseNotOpen}, Snapshot: &browser.Snapshot{}}, nil
		case w.browser.Lost():
			return nil, app.TroubleExit(tasks.CodeBrowserUnreachable, "The connection to the browser has ended.")
		case !errors.Is(err, browser.ErrChanged) || tries == 3:
			return status, err
		}
		w.tab = nil
	}
}

// check has the lane load the conversation afresh, since a stump looks like a finished answer, and corrects
// the status by that. It reports whether the answer has ended.
func (w *watcher) check(ctx context.Context, status *browser.Status) (over bool) {
	if ex := status.Snapshot.Last(); ex.Turn.Digest+ex.Signature != w.checked {
		w.checked, w.phase, w.checkGap, w.nextCheck = ex.Turn.Digest+ex.Signature, tasks.PhaseGenerating, w.site.Timing.LookAgain, time.Now()
	}
	if w.phase == tasks.PhaseGenerating && !time.Now().Before(w.nextCheck) {
		if reading, err := w.readThroughLane(ctx, status.URL, tasks.PageReadArgs{Answer: true}); err != nil {
			w.Notef("warning: the answer looks finished, but that could not be checked yet: %v", err)
		} else if latest := reading.Status.Latest; latest != nil {
			w.phase = latest.Phase
		}
		w.nextCheck, w.checkGap = time.Now().Add(w.checkGap), min(2*w.checkGap, time.Minute)
	}
	status.SetAnswerPhase(w.phase)
	return w.phase != tasks.PhaseGenerating
}

func (w *watcher) readJournal(ctx context.Context) error {
	if w.Client == nil {
		return nil
	}
	for event, err := range w.Client.Journal(ctx, w.cursor, false) {
		if err != nil {
			return err
		}
		if w.cursor = event.Cursor; event.Type != "job_done" || event.Lane != w.options.Lane {
			continue
		}
		if job, err := w.View.Peek(ctx, event.JobID); err == nil && job.Kind == tasks.KindPrompt {
			w.proved = append(w.proved[max(0, len(w.proved)-100):], browser.Turn(job.Attempt.Turn))
		}
	}
	return nil
}

// weigh reports whether a new answer has come to an end of any kind, and otherwise how soon to look again.
func (w *watcher) weigh(status *browser.Status) (over bool, wait time.Duration) {
	view, stood := status.Snapshot, w.still.Of(status)
	ex := view.Last()
	if ex == nil {
		return false, time.Second
	}
	follows := len(view.Exchanges) > 1 && view.Exchanges[0].Turn.Is(w.previous)
	if follows || status.Latest.Phase == tasks.PhaseGenerating || view.Route.Place == site.Provisional {
		w.awaited = ex.Turn
	}
	w.previous = ex.Turn
	switch phase := status.Latest.Phase; {
	case phase == tasks.PhaseFinished && slices.ContainsFunc(w.proved, ex.Turn.Is):
		return true, time.Second
	case !ex.Turn.Is(w.awaited), phase != tasks.PhaseFinished && phase != tasks.PhaseInterrupted && phase != tasks.PhaseError:
		return false, time.Second
	}
	if wait = w.site.Timing.Steady - stood; wait > 0 {
		return false, wait
	}
	return true, time.Second
}

// stateOf is a status without the texts that change with every word.
func stateOf(s browser.Status) string {
	s.Composer.Characters, s.Composer.Draft = min(s.Composer.Characters, 1), ""
	if s.Latest != nil {
		latest := *s.Latest
		latest.Characters, latest.Preview = min(latest.Characters, 1), ""
		s.Latest = &latest
	}
	state, _ := json.Marshal(s) // it has only plain fields
	return string(state)
}

func (w *watcher) print(event *watchEvent, asJSON bool) error {
	if asJSON {
		return w.WriteJSON(event)
	}
	detail := describeBlocker(event.Blocker)
	if detail == "" && event.Latest != nil {
		detail = app.Excerpt(event.Latest.Error + event.Latest.Preview)
	}
	return w.Printf("%s  %-11s  %s  %s\n", event.Time.Format(time.TimeOnly), event.Phase, event.URL, detail)
}
