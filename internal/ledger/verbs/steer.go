package verbs

import (
	"context"

	"cbq/internal/keys"
	"cbq/internal/ledger"
	"cbq/internal/ledger/lanes"
	"cbq/internal/ledger/needs"
	"cbq/internal/ledger/schema"
	"cbq/tasks"
)

// Park sets a job aside. It refuses one whose return to the queue would send a kept prompt again, which
// only Retry may bring about.
func Park(ctx context.Context, l *ledger.Ledger, id string) error {
	var parked *ledger.Record
	err := onVerb(ctx, l, tasks.VerbPark, id, func(t *ledger.Tx, job *ledger.Record) error {
		if !job.Parkable() {
			return ledger.Refuse("cannot park job %s: its prompt has reached the page. Skip it instead; retry brings it back", job.ID)
		}
		parked = job
		return t.Move(job, tasks.StatusParked, "", "", "job_parked")
	})
	if err == nil {
		lanes.Withdraw(l, parked)
	}
	return err
}

// Unpark puts a parked job back in its place.
func Unpark(ctx context.Context, l *ledger.Ledger, id string) error {
	return onVerb(ctx, l, tasks.VerbUnpark, id, func(t *ledger.Tx, job *ledger.Record) error {
		return t.Move(job, tasks.StatusPending, "", "", "job_unparked")
	})
}

// Approve lets a job that awaits approval take its place.
func Approve(ctx context.Context, l *ledger.Ledger, id string) error {
	return onVerb(ctx, l, tasks.VerbApprove, id, func(t *ledger.Tx, job *ledger.Record) error {
		job.NeedsApproval = false
		return t.Move(job, tasks.StatusPending, "", "", "job_approved")
	})
}

// amendLimit bounds how many earlier texts a job keeps.
const amendLimit = 20

// Amend replaces the prompt of a job that has never been sent, and keeps the old text. A worker that read
// the old text cannot open a round with it.
func Amend(ctx context.Context, l *ledger.Ledger, id, prompt string) error {
	return onVerb(ctx, l, tasks.VerbAmend, id, func(t *ledger.Tx, job *ledger.Record) error {
		switch {
		case job.Kind != tasks.KindPrompt:
			return ledger.Refuse("cannot amend job %s: it has no prompt", job.ID)
		case !job.Amendable():
			return ledger.Refuse("cannot amend job %s: its prompt has reached the page. Enqueue a follow-up instead", job.ID)
		case job.PromptSHA256 == ledger.Digest([]byte(prompt)):
			return nil
		}
		// The job's record is guarded, and it changes with these texts.
		old, err := l.Job(ctx, job.ID)
		if err != nil {
			return err
		}
		if len(old.Amendments) >= amendLimit {
			return ledger.Refuse("job %s has been amended %d times, which is the limit; cancel it and enqueue another", job.ID, amendLimit)
		}
		if len(prompt)+len(schema.Instruction(old.Schema)) > ledger.MaxPromptBytes {
			return ledger.Refuse("the prompt, with its schema, is longer than the limit of %d MiB", ledger.MaxPromptBytes>>20)
		}
		if err := needs.CheckSlots(t, job, prompt, needs.NoneChecked); err != nil {
			return err
		}
		needs.Unfill(t, job)
		t.TextsOf(job.ID).Amendments = append(old.Amendments, tasks.Amendment{At: t.Now, OldPrompt: old.Prompt})
		t.Set(keys.Prompt(job.ID), prompt)
		t.Journal(job, "job_amended", "The prompt had the SHA-256 "+job.PromptSHA256+".")
		job.PromptSHA256 = ledger.Digest([]byte(prompt))
		return nil
	})
}
