package ledger

import (
	"cmp"
	"context"

	"cbq/internal/keys"
	"cbq/internal/ledger/packed"
	"cbq/tasks"
)

// Spec asks for a job. Of Record it gives the request: ID, Key, Lane (may be empty), Kind, Prompt and so on.
type Spec struct {
	Record
	Target Target
	Row    *Row // its place in Record.Batch
}

// Add enters jobs in one step, all or none, and issues their tasks. It returns each job's id, which is
// that of an earlier job where the key has been used before.
func (l *Ledger) Add(ctx context.Context, specs ...Spec) ([]string, error) {
	ids := make([]string, len(specs))
	err := l.step(ctx, "add", func(t *tx) (err error) {
		for i := 0; i < len(specs) && err == nil; i++ {
			ids[i], err = t.add(specs[i])
		}
		if len(t.unissued) > 0 {
			t.create()
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return ids, nil
}

func (t *tx) add(spec Spec) (string, error) {
	r, use := &spec.Record, spec.use()
	if r.Key != "" {
		if first, err := t.firstUse(r.Key, use); first != "" || err != nil {
			return first, err
		}
	}

	if r.Ladder != nil {
		if first, err := t.joinIncident(r, spec.Target); first != "" || err != nil {
			return first, err
		}
	}

	if err := cmp.Or(t.findNeeds(r), t.checkNeeds(r, noneChecked)); err != nil {
		return "", err
	}
	t.unissued = append(t.unissued, r)
	return r.ID, t.insert(r, spec.Target, use)
}

// insert enters a job that the ledger does not have.
func (t *tx) insert(r *Record, target Target, use keyUse) error {
	c, err := t.target(r, target)
	if err == nil && c != nil {
		err = t.checkLatest(c)
	}
	if err == nil && r.Urgent && r.Kind == tasks.KindRecovery {
		err = t.admitUrgent(r, c)
	}
	if err != nil {
		return err
	}
	r.Lane = cmp.Or(r.Lane, tasks.DefaultLane)
	r.Status, r.CreatedAt, r.Rounds = cmp.Or(r.Status, tasks.StatusPending), t.now, []tasks.Round{}
	r.Delayed = r.NotBefore != nil && r.NotBefore.After(t.now)
	t.trackJob(&loadedJob{Record: r})
	t.journal(r, "job_enqueued", "")
	if r.Key == "" {
		t.GuardValue(keys.Job(r.ID), "")
	} else { // the key is guarded
		use.ConversationKey = r.ConversationKey
		t.SetField(keys.JobKeys, r.Key, packed.Encode(use))
	}
	if r.Schema != nil {
		t.texts.add(r.ID, &texts{Schema: string(r.Schema)})
	}
	if c != nil && c.Abandoned && !r.Over() {
		return t.orphan(r, c)
	}
	return t.await(r)
}
