// Package recovery takes an incident through the stages of the ladder.
package recovery

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"cbq/internal/keys"
	"cbq/internal/ledger"
	"cbq/tasks"
)

// Start starts the ladder for a job whose own turn the model failed, or takes it up where it was refused.
func Start(ctx context.Context, l *ledger.Ledger, id string) error {
	return l.OnJob(ctx, "recover", &ledger.Record{Job: tasks.Job{ID: id}}, func(t *ledger.Tx, job *ledger.Record) error {
		switch {
		case job.Kind != tasks.KindPrompt:
			return ledger.Refuse("job %s is not a prompt", id)
		case job.Ladder != nil && (job.Status != tasks.StatusFailed || job.StageRan()):
			return nil // asking again runs no stage again
		case job.Ladder != nil:
		case !job.Sent():
			return ledger.Refuse("job %s was never sent, so there is no turn to recover; run: cbq retry %[1]s", id)
		case tasks.IsTabChat(job.ConversationID):
			return ledger.Refuse("the conversation of job %s has no address, so it cannot be loaded to confirm that its turn failed; run: cbq retry %[1]s", id)
		case !job.ModelFailed() || job.Status != tasks.StatusFailed && job.Status != tasks.StatusSkipped:
			return ledger.Refuse("job %s is %s %s; only a turn that the app failed with %s can be recovered", id, job.Status, job.Code, tasks.CodeAppError)
		default:
			openIncident(t, job)
		}
		t.Unissued = []*ledger.Record{job}
		return t.Move(job, tasks.StatusPending, "", "", "job_requeued")
	})
}

func openIncident(t *ledger.Tx, job *ledger.Record) {
	job.Incident = &tasks.Incident{ID: job.ID + "-" + strconv.Itoa(len(job.Rounds)), SourceSHA256: job.PromptSHA256}
	job.Ladder = &ledger.Ladder{Stage: tasks.StageEdit, Last: tasks.StageBranch, Suffix: ledger.DefaultSuffix, Start: len(job.Rounds), Failed: job.Attempt.Turn}
	t.SetField(keys.Incident(job.Incident.ID), "job", job.ID)
	t.Journal(job, "incident_opened", job.Incident.ID)
}

// Climb takes a job whose round has just failed to the next stage, if it has one and the failure is the model's.
func Climb(t *ledger.Tx, job *ledger.Record, h *ledger.Hold) (bool, error) {
	ladder := job.Ladder
	if ladder != nil {
		JournalStage(t, job, "failed")
	}
	switch {
	case !job.ModelFailed():
		return false, nil
	case ladder == nil && (h.AutoRecover || job.AutoRecover):
		t.Journal(job, "turn_failed", h.Message)
		openIncident(t, job)
	case ladder == nil || ladder.Stage == ladder.Last:
		return false, nil
	case ladder.Stage == tasks.StageResend && ladder.Anchor == ledger.Turn{}:
		h.Message += " There is no earlier answer to branch from, so recovery stops after stage 2."
		return false, nil
	default:
		ladder.Stage, ladder.Failed = ladder.Stage+1, job.Attempt.Turn
	}
	return true, t.Move(job, tasks.StatusPending, "", "", "job_requeued")
}

// JournalStage journals and counts what has become of the job's present stage.
func JournalStage(t *ledger.Tx, job *ledger.Record, what string) {
	t.Count(job.Lane, ledger.CountStages, fmt.Sprintf("%d_%s", job.Stage(), what), 1)
	t.Journal(job, fmt.Sprintf("recovery_stage%d_%s", job.Stage(), what), job.Incident.ID)
}

// SpendStage records that a stage is about to click. Whichever job asks, an incident's stage does that once.
func SpendStage(t *ledger.Tx, job *ledger.Record, round *tasks.Round) error {
	key, field := keys.Incident(job.Incident.ID), strconv.Itoa(int(round.Stage))
	if other, err := t.Field(key, field); other != "" || err != nil {
		return cmp.Or(err, ledger.Refuse("stage %d of incident %s has run already", round.Stage, job.Incident.ID))
	}
	t.SetField(key, field, job.ID)
	JournalStage(t, job, "started")
	return nil
}

// Source is what an incident freezes before its first stage.
type Source struct {
	Prompt         string // for a job that has none of its own
	Failed, Anchor ledger.Turn
	AnchorAnswer   string // the message id of the anchor's answer
}

// Freeze fixes the prompt and the turns that the stages of the job's incident work from.
func Freeze(ctx context.Context, l *ledger.Ledger, r *ledger.Record, source Source) error {
	err := l.OnJob(ctx, "freeze", r, func(t *ledger.Tx, job *ledger.Record) error {
		if job.Ladder == nil || job.Ladder.Frozen || job.Over() {
			return ledger.Refuse("job %s has moved on", job.ID)
		}
		if job.PromptSHA256 == "" && source.Prompt != "" {
			job.PromptSHA256 = ledger.Digest([]byte(source.Prompt))
			t.Set(keys.Prompt(job.ID), source.Prompt)
		}
		job.Ladder.Frozen, job.Ladder.Failed, job.Ladder.Anchor = true, source.Failed, source.Anchor
		job.Incident.SourceSHA256, job.Incident.Anchor = job.PromptSHA256, source.AnchorAnswer
		t.Journal(job, "incident_frozen", job.Incident.ID)
		return nil
	})
	if err == nil && r.Prompt == "" {
		r.Prompt = source.Prompt
	}
	return err
}
