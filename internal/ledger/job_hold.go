package ledger

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"cbq/tasks"
)

// failureLimit is how many failures in a row with one code stop automatic skipping.
const failureLimit = 3

// Hold says why a job cannot go on. Its code decides whether the job waits, needs recovery or has failed.
type Hold struct {
	Code     tasks.Code
	Message  string
	Evidence []tasks.File // replaces that of the job's last hold

	Uncertain   bool   // the open round becomes uncertain
	MessageID   string // of a turn that the page sent but has not shown
	Interrupted bool   // the answer ended early
	Partial     string // what there is of it
	Objects     bool   // only a person's word lifts it
	AutoSkip    bool   // a failure is skipped in the same step, as SkipAutomatically would
	AutoRecover bool   // before that, a failure of the model starts the recovery ladder

	Detail           string    // follows the message in the job, but not in the journal, since it quotes the answer
	ConversationOnly bool      // the lane goes on, whatever its order
	DueAt            time.Time // likewise, and the job comes back to it at this time
	Looks            int       // as in Attempt

	Model        string // the lesser model that answered
	ResumeAt     time.Time
	Limit        Limit
	Kept         bool // the turn that met the limit is on the page
	LimitExpired bool // the limit has reset, and the turn that met it still has no answer
}

// Applies reports whether the job already has this hold.
func (h Hold) Applies(r *Record) bool {
	return r.Code == h.Code && r.Message == h.Message+h.Detail && h.DueAt.IsZero() && !h.Limit.Active && (!h.Uncertain || r.Uncertain()) && (!h.Interrupted || r.Attempt.Interrupted && !r.Attempt.UserConfirmed)
}

// Hold holds or fails a job. It is refused if the job has moved on since r was read.
func (l *Ledger) Hold(ctx context.Context, r *Record, h Hold) error {
	return l.onUnmovedJob(ctx, "hold", r, func(t *tx, job *Record) error {
		round := job.OpenRound()
		job.Evidence = append(drafts(job.Evidence), h.Evidence...)
		if h.MessageID != "" {
			job.Attempt.Turn.MessageID = h.MessageID
		}
		if h.Interrupted {
			job.Attempt.Interrupted, job.Attempt.UserConfirmed, job.Attempt.Renewed = true, false, false
			job.Attempt.Waived = slices.DeleteFunc(job.Attempt.Waived, func(code tasks.Code) bool { return code == h.Code })
		}
		if h.Objects {
			job.Attempt.Objection = h.Code
		}
		if h.Partial != "" {
			t.textsOf(job.ID).Partial = h.Partial
		}
		if h.Uncertain && round != nil && round.State != tasks.RoundUncertain {
			if err := t.moveRound(round, tasks.RoundUncertain, h.Message); err != nil {
				return err
			}
			t.journal(job, "round_uncertain", h.Message)
		}
		if h.Model != "" {
			job.Attempt.Downgraded, job.ModelObserved, job.ModelMismatch = true, h.Model, true
		}
		if h.Limit.Active {
			job.Limit, job.Attempt.UserConfirmed = h.Limit, false
		} else if h.Code.Status() != tasks.StatusWaiting {
			job.Limit.Active = false
		}
		job.Attempt.Kept, job.Attempt.LimitExpired = job.Attempt.Kept || h.Kept, job.Attempt.LimitExpired || h.LimitExpired
		status := h.Code.Status()
		switch {
		case job.Control, job.Urgent && round == nil && h.Code != tasks.CodePaced:
			return t.move(job, tasks.StatusFailed, h.Code, h.Message, "job_failed")
		case status == tasks.StatusFailed && !unproved(round):
			return t.fail(job, h)
		case status == tasks.StatusFailed, job.Uncertain():
			status = tasks.StatusNeedsRecovery
		}
		if err := t.move(job, status, h.Code, h.Message, "job_held"); err != nil {
			return err
		}
		if !h.ResumeAt.IsZero() {
			job.ResumeAt = &h.ResumeAt
		}
		return t.giveWay(job, h)
	})
}

// unproved reports whether it is still open whether the round's prompt was sent.
func unproved(round *tasks.Round) bool { return round != nil && round.State != tasks.RoundAccepted }

func (t *tx) fail(job *Record, h Hold) error {
	round := job.OpenRound()
	if round != nil {
		round.EndedAt, round.Code = &t.now, h.Code
		if climbed, err := t.climb(job, &h); climbed || err != nil {
			return err
		}
	}
	if job.Urgent {
		return t.move(job, tasks.StatusFailed, h.Code, h.Message, "job_failed")
	}
	lane, err := t.lane(job.Lane)
	if err != nil {
		return err
	}
	if lane.FailureCode != h.Code {
		lane.FailureCode, lane.Failures = h.Code, 0
	}
	lane.Failures++
	aside, err := t.byConversation(job, lane)
	if err != nil {
		return err
	}
	if (h.AutoSkip || aside) && lane.Failures >= failureLimit {
		h.Message += fmt.Sprintf(" That makes %d failures in a row with this code, so it is not skipped automatically, and holds the lane.", lane.Failures)
	}
	if err := t.move(job, tasks.StatusFailed, h.Code, h.Message, "job_failed"); err != nil {
		return err
	}
	if h.AutoSkip {
		return t.skipAutomatically(job)
	}
	return t.holdConversationOnly(job)
}

// SkipAutomatically skips a failed job, unless it is the third in a row to fail with its code.
func (l *Ledger) SkipAutomatically(ctx context.Context, r *Record) error {
	return l.onJob(ctx, "skip", r, (*tx).skipAutomatically)
}

func (t *tx) skipAutomatically(job *Record) error {
	lane, err := t.lane(job.Lane)
	if err != nil || job.Status != tasks.StatusFailed || lane.Failures >= failureLimit {
		return err
	}
	return t.skipFailed(job)
}

func (t *tx) skipFailed(job *Record) error {
	if err := t.end(job, tasks.CodeSkipped, fmt.Sprintf("Skipped after it failed with %s: %s", job.Code, job.Message), "job_skipped_auto"); err != nil {
		return err
	}
	return t.stopChain(job)
}

func (t *tx) clearFailures(name string) error {
	lane, err := t.lane(name)
	if err == nil {
		lane.FailureCode, lane.Failures = "", 0
	}
	return err
}

// Resume lifts the hold of a job whose answer is being written after all.
func (l *Ledger) Resume(ctx context.Context, r *Record) error {
	return l.onRound(ctx, "resume", r, func(t *tx, job *Record, round *tasks.Round) error {
		job.Attempt.Renewed = job.Attempt.Interrupted
		if job.Status == tasks.StatusRunning || round.State != tasks.RoundAccepted {
			return nil
		}
		return t.move(job, tasks.StatusRunning, "", "", "job_resumed")
	})
}

// SkipOrphan skips a follow-up whose conversation has no id, now that nothing ahead of it can give it one.
func (l *Ledger) SkipOrphan(ctx context.Context, r *Record) error {
	return l.onJob(ctx, "skip", r, func(t *tx, job *Record) error {
		c, err := t.conversation(job.ConversationKey)
		if err != nil {
			return err
		}
		if !c.Abandoned {
			return refuse("the conversation of job %s may still come to exist", job.ID)
		}
		return t.orphan(job, c)
	})
}

// ownTrouble reports whether a hold is about the job's own prompt or answer, and not about the page, the
// account or a round in doubt.
func ownTrouble(job *Record, lane *Lane) bool {
	switch job.Code {
	case tasks.CodeAnswerMissing, tasks.CodeAnswerInterrupted, tasks.CodeAnswerUnreadable, tasks.CodeAnswerTooLarge, tasks.CodePromptAltered, tasks.CodeBranched,
		tasks.CodeWrongTool, tasks.CodeResearchQuestion, tasks.CodeConversationLost:
		return !job.Uncertain()
	default:
		return job.Status == tasks.StatusFailed && lane.Failures < failureLimit
	}
}

// HoldConversationOnly makes a held job hold only its conversation, if the order of its batch or lane and the cause allow that.
func (l *Ledger) HoldConversationOnly(ctx context.Context, r *Record) error {
	return l.onJob(ctx, "aside", r, (*tx).holdConversationOnly)
}

func (t *tx) holdConversationOnly(job *Record) error {
	lane, err := t.lane(job.Lane)
	if err != nil || job.Over() || !ownTrouble(job, lane) {
		return err
	}
	aside, err := t.byConversation(job, lane)
	job.HoldsConversationOnly = job.HoldsConversationOnly || aside
	return err
}

// draftPrefix starts the names of a person's drafts among a job's evidence. They outlive its holds.
const draftPrefix = "draft-"

// KeepDraft adds to a job's evidence the text that a person had in the composer. It is refused if the job
// has moved on since r was read.
func (l *Ledger) KeepDraft(ctx context.Context, r *Record, draft string) error {
	file, err := l.Put(ctx, "", strings.NewReader(draft))
	if err != nil {
		return err
	}
	return l.onUnmovedJob(ctx, "draft", r, func(t *tx, job *Record) error {
		kept := drafts(job.Evidence)
		if !slices.ContainsFunc(kept, func(f tasks.File) bool { return f.SHA256 == file.SHA256 }) {
			file.Name = draftPrefix + strconv.Itoa(len(kept)+1) + ".txt"
			job.Evidence = append(job.Evidence, file)
			t.journal(job, "draft_kept", file.Name)
		}
		return nil
	})
}

// HasDraft reports whether the job's evidence holds a person's draft.
func (r *Record) HasDraft() bool { return len(drafts(r.Evidence)) > 0 }

func drafts(evidence []tasks.File) []tasks.File {
	return slices.DeleteFunc(slices.Clone(evidence), func(f tasks.File) bool { return !strings.HasPrefix(f.Name, draftPrefix) })
}
