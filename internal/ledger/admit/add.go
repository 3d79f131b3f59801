// Package admit adds jobs: it knows a repeated key, and finds or enters the conversation.
package admit

import (
	"cmp"
	"context"

	"cbq/internal/keys"
	"cbq/internal/ledger"
	"cbq/internal/ledger/needs"
	"cbq/internal/ledger/packed"
	"cbq/tasks"
)

// Jobs enters jobs in one step, all or none, and issues their tasks. It returns each job's id, which is
// that of an earlier job where the key has been used before.
func Jobs(ctx context.Context, l *ledger.Ledger, specs ...ledger.Spec) ([]string, error) {
	ids := make([]string, len(specs))
	err := l.Step(ctx, "add", func(t *ledger.Tx) (err error) {
		for i := 0; i < len(specs) && err == nil; i++ {
			ids[i], err = Job(t, specs[i])
		}
		if len(t.Unissued) > 0 {
			t.Create()
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return ids, nil
}

// Job enters one job in a step, unless its key or its incident has one already, and returns the id.
func Job(t *ledger.Tx, spec ledger.Spec) (string, error) {
	r, use := &spec.Record, spec.Use()
	if r.Key != "" {
		if first, err := firstUse(t, r.Key, use); first != "" || err != nil {
			return first, err
		}
	}

	if r.Ladder != nil {
		if first, err := joinIncident(t, r, spec.Target); first != "" || err != nil {
			return first, err
		}
	}

	if err := cmp.Or(needs.FindNeeds(t, r), needs.CheckNeeds(t, r, needs.NoneChecked)); err != nil {
		return "", err
	}
	t.Unissued = append(t.Unissued, r)
	return r.ID, Insert(t, r, spec.Target, use)
}

// Insert enters a job that the ledger does not have.
func Insert(t *ledger.Tx, r *ledger.Record, target ledger.Target, use ledger.KeyUse) error {
	c, err := findTarget(t, r, target)
	if err == nil && c != nil {
		err = checkLatest(t, c)
	}
	if err == nil && r.Urgent && r.Kind == tasks.KindRecovery {
		err = admitUrgent(t, r, c)
	}
	if err != nil {
		return err
	}
	r.Lane = cmp.Or(r.Lane, tasks.DefaultLane)
	r.Status, r.CreatedAt, r.Rounds = cmp.Or(r.Status, tasks.StatusPending), t.Now, []tasks.Round{}
	r.Delayed = r.NotBefore != nil && r.NotBefore.After(t.Now)
	t.Enter(r)
	t.Journal(r, "job_enqueued", "")
	if r.Key == "" {
		t.GuardValue(keys.Job(r.ID), "")
	} else { // the key is guarded
		use.ConversationKey = r.ConversationKey
		t.SetField(keys.JobKeys, r.Key, packed.Encode(use))
	}
	if r.Schema != nil {
		t.Texts.Add(r.ID, &ledger.Texts{Schema: string(r.Schema)})
	}
	if c != nil && c.Abandoned && !r.Over() {
		return t.Orphan(r, c)
	}
	return t.Await(r)
}
