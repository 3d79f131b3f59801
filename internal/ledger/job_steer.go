package ledger

import (
	"context"

	"cbq/internal/keys"
	"cbq/internal/ledger/schema"
	"cbq/tasks"
)

// Park sets a job aside. It refuses one whose return to the queue would send a kept prompt again, which
// only Retry may bring about.
func (l *Ledger) Park(ctx context.Context, id string) error {
	var parked *Record
	err := l.onVerb(ctx, tasks.VerbPark, id, func(t *tx, job *Record) error {
		if !job.parkable() {
			return refuse("cannot park job %s: its prompt has reached the page. Skip it instead; retry brings it back", job.ID)
		}
		parked = job
		return t.move(job, tasks.StatusParked, "", "", "job_parked")
	})
	if err == nil {
		l.Withdraw(parked)
	}
	return err
}

func (r *Record) parkable() bool {
	return r.OpenRound() == nil && (r.Status != tasks.StatusFailed || !r.Sent())
}

// Unpark puts a parked job back in its place.
func (l *Ledger) Unpark(ctx context.Context, id string) error {
	return l.onVerb(ctx, tasks.VerbUnpark, id, func(t *tx, job *Record) error {
		return t.move(job, tasks.StatusPending, "", "", "job_unparked")
	})
}

// Approve lets a job that awaits approval take its place.
func (l *Ledger) Approve(ctx context.Context, id string) error {
	return l.onVerb(ctx, tasks.VerbApprove, id, func(t *tx, job *Record) error {
		job.NeedsApproval = false
		return t.move(job, tasks.StatusPending, "", "", "job_approved")
	})
}

// amendLimit bounds how many earlier texts a job keeps.
const amendLimit = 20

// Amend replaces the prompt of a job that has never been sent, and keeps the old text. A worker that read
// the old text cannot open a round with it.
func (l *Ledger) Amend(ctx context.Context, id, prompt string) error {
	return l.onVerb(ctx, tasks.VerbAmend, id, func(t *tx, job *Record) error {
		switch {
		case job.Kind != tasks.KindPrompt:
			return refuse("cannot amend job %s: it has no prompt", job.ID)
		case !job.amendable():
			return refuse("cannot amend job %s: its prompt has reached the page. Enqueue a follow-up instead", job.ID)
		case job.PromptSHA256 == digest([]byte(prompt)):
			return nil
		}
		// The job's record is guarded, and it changes with these texts.
		old, err := l.Job(ctx, job.ID)
		if err != nil {
			return err
		}
		if len(old.Amendments) >= amendLimit {
			return refuse("job %s has been amended %d times, which is the limit; cancel it and enqueue another", job.ID, amendLimit)
		}
		if len(prompt)+len(schema.Instruction(old.Schema)) > MaxPromptBytes {
			return refuse("the prompt, with its schema, is longer than the limit of %d MiB", MaxPromptBytes>>20)
		}
		if err := t.checkSlots(job, prompt, noneChecked); err != nil {
			return err
		}
		t.unfill(job)
		t.textsOf(job.ID).Amendments = append(old.Amendments, tasks.Amendment{At: t.now, OldPrompt: old.Prompt})
		t.Set(keys.Prompt(job.ID), prompt)
		t.journal(job, "job_amended", "The prompt had the SHA-256 "+job.PromptSHA256+".")
		job.PromptSHA256 = digest([]byte(prompt))
		return nil
	})
}

func (r *Record) amendable() bool {
	return r.Kind == tasks.KindPrompt && r.OpenRound() == nil && !r.Sent()
}
