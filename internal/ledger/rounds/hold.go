package rounds

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"cbq/internal/keys"
	"cbq/internal/ledger"
	"cbq/internal/ledger/recovery"
	"cbq/tasks"
)

// giveWay applies what a hold says of the lane's other conversations, once the job has the hold.
func giveWay(t *ledger.Tx, job *ledger.Record, h ledger.Hold) error {
	job.Message += h.Detail
	job.Attempt.Looks = max(job.Attempt.Looks, h.Looks)
	if job.Uncertain() || !h.ConversationOnly && h.DueAt.IsZero() {
		return t.HoldConversationOnly(job)
	}
	if job.HoldsConversationOnly = true; !h.DueAt.IsZero() {
		job.DueAt = &h.DueAt
	}
	return nil
}

// Researching reports whether one of the jobs that are next due on a lane waits for a report.
func Researching(ctx context.Context, l *ledger.Ledger, lane string) (bool, error) {
	const next = 16 // they come round every few minutes, so they are near the front
	due, err := l.JobsIn(ctx, keys.LaneDelayed(lane), 0, next-1)
	return slices.ContainsFunc(due, func(r *ledger.Record) bool { return r.Code == tasks.CodeResearching }), err
}

// Hold holds or fails a job. It is refused if the job has moved on since r was read.
func Hold(ctx context.Context, l *ledger.Ledger, r *ledger.Record, h ledger.Hold) error {
	return l.OnUnmovedJob(ctx, "hold", r, func(t *ledger.Tx, job *ledger.Record) error {
		round := job.OpenRound()
		job.Evidence = append(ledger.Drafts(job.Evidence), h.Evidence...)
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
			t.TextsOf(job.ID).Partial = h.Partial
		}
		if h.Uncertain && round != nil && round.State != tasks.RoundUncertain {
			if err := t.MoveRound(round, tasks.RoundUncertain, h.Message); err != nil {
				return err
			}
			t.Journal(job, "round_uncertain", h.Message)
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
		job.Attempt.Refused = job.Attempt.Refused || h.Refused
		status := h.Code.Status()
		switch {
		case job.Control, job.Urgent && round == nil && h.Code != tasks.CodePaced:
			return t.Move(job, tasks.StatusFailed, h.Code, h.Message, "job_failed")
		case status == tasks.StatusFailed && !ledger.Unproved(round):
			return fail(t, job, h)
		case status == tasks.StatusFailed, job.Uncertain():
			status = tasks.StatusNeedsRecovery
		}
		if err := t.Move(job, status, h.Code, h.Message, "job_held"); err != nil {
			return err
		}
		if !h.ResumeAt.IsZero() {
			job.ResumeAt = &h.ResumeAt
		}
		return giveWay(t, job, h)
	})
}

func fail(t *ledger.Tx, job *ledger.Record, h ledger.Hold) error {
	round := job.OpenRound()
	if round != nil {
		round.EndedAt, round.Code = &t.Now, h.Code
		if climbed, err := recovery.Climb(t, job, &h); climbed || err != nil {
			return err
		}
	}
	if job.Urgent {
		return t.Move(job, tasks.StatusFailed, h.Code, h.Message, "job_failed")
	}
	lane, err := t.Lane(job.Lane)
	if err != nil {
		return err
	}
	if lane.FailureCode != h.Code {
		lane.FailureCode, lane.Failures = h.Code, 0
	}
	lane.Failures++
	aside, err := t.ByConversation(job, lane)
	if err != nil {
		return err
	}
	if (h.AutoSkip || aside) && lane.Failures >= ledger.FailureLimit {
		h.Message += fmt.Sprintf(" That makes %d failures in a row with this code, so it is not skipped automatically, and holds the lane.", lane.Failures)
	}
	if err := t.Move(job, tasks.StatusFailed, h.Code, h.Message, "job_failed"); err != nil {
		return err
	}
	if h.AutoSkip {
		return skipAutomatically(t, job)
	}
	return t.HoldConversationOnly(job)
}

// SkipAutomatically skips a failed job, unless it is the third in a row to fail with its code.
func SkipAutomatically(ctx context.Context, l *ledger.Ledger, r *ledger.Record) error {
	return l.OnJob(ctx, "skip", r, skipAutomatically)
}

func skipAutomatically(t *ledger.Tx, job *ledger.Record) error {
	lane, err := t.Lane(job.Lane)
	if err != nil || job.Status != tasks.StatusFailed || lane.Failures >= ledger.FailureLimit {
		return err
	}
	return t.SkipFailed(job)
}

// Resume lifts the hold of a job whose answer is being written after all.
func Resume(ctx context.Context, l *ledger.Ledger, r *ledger.Record) error {
	return l.OnRound(ctx, "resume", r, func(t *ledger.Tx, job *ledger.Record, round *tasks.Round) error {
		job.Attempt.Renewed = job.Attempt.Interrupted
		if job.Status == tasks.StatusRunning || round.State != tasks.RoundAccepted {
			return nil
		}
		return t.Move(job, tasks.StatusRunning, "", "", "job_resumed")
	})
}

// SkipOrphan skips a follow-up whose conversation has no id, now that nothing ahead of it can give it one.
func SkipOrphan(ctx context.Context, l *ledger.Ledger, r *ledger.Record) error {
	return l.OnJob(ctx, "skip", r, func(t *ledger.Tx, job *ledger.Record) error {
		c, err := t.Conversation(job.ConversationKey)
		if err != nil {
			return err
		}
		if !c.Abandoned {
			return ledger.Refuse("the conversation of job %s may still come to exist", job.ID)
		}
		return t.Orphan(job, c)
	})
}

// HoldConversationOnly makes a held job hold only its conversation, if the order of its batch or lane and the cause allow that.
func HoldConversationOnly(ctx context.Context, l *ledger.Ledger, r *ledger.Record) error {
	return l.OnJob(ctx, "aside", r, (*ledger.Tx).HoldConversationOnly)
}

// KeepDraft adds to a job's evidence the text that a person had in the composer. It is refused if the job
// has moved on since r was read.
func KeepDraft(ctx context.Context, l *ledger.Ledger, r *ledger.Record, draft string) error {
	file, err := l.Put(ctx, "", strings.NewReader(draft))
	if err != nil {
		return err
	}
	return l.OnUnmovedJob(ctx, "draft", r, func(t *ledger.Tx, job *ledger.Record) error {
		kept := ledger.Drafts(job.Evidence)
		if !slices.ContainsFunc(kept, func(f tasks.File) bool { return f.SHA256 == file.SHA256 }) {
			file.Name = ledger.DraftPrefix + strconv.Itoa(len(kept)+1) + ".txt"
			job.Evidence = append(job.Evidence, file)
			t.Journal(job, "draft_kept", file.Name)
		}
		return nil
	})
}
