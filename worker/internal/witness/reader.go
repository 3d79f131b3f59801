package witness

import (
	"cmp"
	"context"
	"time"

	"cbq/browser"
	"cbq/browser/site"
	"cbq/internal/ledger"
	"cbq/internal/ledger/transcripts"
	"cbq/tasks"
	"cbq/worker/internal/answer"
)

// Reader judges the latest answer in a tab by the rules that a job's answer meets. It changes nothing.
type Reader struct {
	Site   *site.Profile
	Ledger *ledger.Ledger // nil without one
	Lane   string
}

// Reading is a page's status, with what is known of its latest answer.
type Reading struct {
	Status *browser.Status `json:"status"`
	Answer string          `json:"answer"`
	Proof  tasks.Proof     `json:"proof"` // if it is finished
	// Unsure means that only the page's looks speak of the answer, and a fresh load could tell more.
	Unsure bool `json:"-"`
}

// Read looks once. Answer is set only if the server's own text is known.
func (p Reader) Read(ctx context.Context, tab *browser.Tab, html bool) (Reading, error) {
	// The ledger is read first: a job that has ended since cannot make the page look further on than it is.
	var head *ledger.Record
	var err error
	if p.Ledger != nil {
		if head, err = p.Ledger.Unsettled(ctx, p.Lane); err != nil {
			return Reading{}, err
		}
	}
	status, err := tab.Status(ctx, html)
	if err != nil || status.Latest == nil || status.Latest.Phase == tasks.PhaseLoading {
		return Reading{Status: status}, err
	}
	view := status.Snapshot
	s := AsShown(ctx, p.Site, tab, view, len(view.Exchanges)-1)
	reading := Reading{Status: status, Answer: s.Recorded.Text}
	if s.Page == answer.PageFinished && status.Latest.Characters+status.Artifacts.Images == 0 {
		s.Page = answer.PageIdle
	}
	var proof tasks.Proof
	if head != nil && s.Exchange.Turn.Is(browser.Turn(head.Attempt.Turn)) {
		s.Stream = p.wordOfRound(ctx, head, s.Page)
	} else if p.Ledger != nil && !view.Generating {
		if text, by := transcripts.RecordedAnswer(ctx, p.Ledger, view.Route.ID, ledger.Turn(s.Exchange.Turn), s.Exchange.AnswerIDs); by != "" {
			s.Stream, s.Record, s.StopPressed, reading.Answer, proof = answer.Finished, answer.Unheard, false, text, by
		}
	}

	outcome := answer.Decide(s.Evidence)
	phase := phaseOf(outcome.Step)
	if phase == tasks.PhaseError {
		status.Latest.Error = s.Failure()
	}
	if phase == tasks.PhaseFinished {
		reading.Proof = cmp.Or(proof, outcome.Proof)
	}
	if outcome.Proof == tasks.ProofDOM {
		reading.Answer = ""
	}
	s.Fresh, s.Blocker, s.Unbound = false, blockerOf(view.Blocker), view.Route.ID == ""
	reading.Unsure = answer.Decide(s.Evidence).Step == answer.LoadAfresh
	status.SetAnswerPhase(phase)
	return reading, nil
}

// wordOfRound is what the job of an open round has heard.
func (p Reader) wordOfRound(ctx context.Context, job *ledger.Record, page answer.Page) answer.Word {
	if job.Attempt.Interrupted && page != answer.PageWriting {
		return answer.Cut
	}
	if worker, _ := p.Ledger.Worker(ctx, job.Lane); worker != "" && job.Followed() {
		return answer.Open // the worker has not heard its end
	}
	return answer.Unheard
}

func phaseOf(step answer.Step) tasks.Phase {
	switch step {
	case answer.Wait, answer.Recheck:
		return tasks.PhaseGenerating
	case answer.Store:
		return tasks.PhaseFinished
	case answer.Fail:
		return tasks.PhaseError
	case answer.Interrupted, answer.Alarmed, answer.Illegible:
		return tasks.PhaseInterrupted
	}
	return tasks.PhaseUnanswered
}

// Latest reads until the page has loaded and, if only its looks say that the answer is finished, until they
// have stood for the steady window. Unless the tab is fresh, it returns at once with a reading that is Unsure.
// pause waits for the tab to change, for at most limit.
func (p Reader) Latest(ctx context.Context, tab *browser.Tab, fresh bool, pause func(limit time.Duration) error) (Reading, error) {
	var still Steadiness
	for {
		reading, err := p.Read(ctx, tab, true)
		if reading.Unsure = reading.Unsure && !fresh; err != nil || reading.Unsure {
			return reading, err
		}
		left := -still.Of(reading.Status)
		if reading.Proof == tasks.ProofDOM && reading.Answer == "" {
			left += p.Site.Timing.Steady
		} else if reading.Status.Phase == tasks.PhaseLoading {
			left += p.Site.Timing.Load
		}
		if left <= 0 {
			return reading, nil
		}
		if err := pause(left); err != nil {
			return reading, err
		}
	}
}

// OnPage reports whether the answer's text must be rebuilt from the page.
func (r Reading) OnPage() bool {
	return r.Status.Latest != nil && r.Answer == "" && (r.Proof == "" || r.Proof == tasks.ProofDOM)
}

// Steadiness tells for how long a page has shown the same thing.
type Steadiness struct {
	shown shown
	since time.Time
}

type shown struct {
	conversation, signature string
	phase                   tasks.Phase
	turn                    browser.Turn
}

// Of takes the next status.
func (s *Steadiness) Of(status *browser.Status) time.Duration {
	now := shown{conversation: status.ConversationID, phase: status.Phase}
	if ex := status.Snapshot.Last(); ex != nil {
		now.phase, now.turn, now.signature = status.Latest.Phase, ex.Turn, ex.Signature
	}
	if now != s.shown {
		s.shown, s.since = now, time.Now()
	}
	return time.Since(s.since)
}
