package ledger

import (
	"context"
	"errors"
	"time"
)

// Prune removes the jobs that ended before a time, and the conversations in which nothing has happened since,
// as Forget does. A conversation that is still in use keeps its whole transcript.
func (l *Ledger) Prune(ctx context.Context, before time.Time, dryRun bool) (removed Removal, err error) {
	old := func(r *Record) bool { return r.Over() && r.FinishedAt != nil && r.FinishedAt.Before(before) }
	inUse := map[string]bool{} // by conversation key
	for r, err := range l.Jobs(ctx, Filter{}) {
		if err != nil {
			return removed, err
		}
		gone := old(r)
		if gone && !dryRun {
			if gone, err = l.pruneJob(ctx, r.ID, old); err != nil {
				return removed, err
			}
		}
		if gone {
			removed.Jobs++
		} else {
			inUse[r.ConversationKey] = true
		}
	}
	for c, err := range l.Conversations(ctx) {
		if err != nil {
			return removed, err
		}
		gone := !inUse[c.Key] && c.UpdatedAt.Before(before)
		if gone && !dryRun {
			if gone, err = l.pruneConversation(ctx, c.Key, before); err != nil {
				return removed, err
			}
		}
		if gone {
			removed.Conversations++
		}
	}
	if dryRun {
		return removed, nil
	}
	return removed, l.scrub(ctx, traces{journalBefore: before, tasksBefore: before}, &removed)
}

func (l *Ledger) pruneJob(ctx context.Context, id string, old func(*Record) bool) (gone bool, err error) {
	err = l.step(ctx, "prune", func(t *tx) error {
		job, err := t.job(id)
		if gone = err == nil && old(job); !gone { // it may have been retried since it was listed
			return err
		}
		err = t.removeJob(job)
		var erasure Erasure
		erasure.include(job)
		t.announce(erasure)
		return err
	})
	if errors.Is(err, ErrNotFound) {
		return false, nil
	}
	return gone, err
}

func (l *Ledger) pruneConversation(ctx context.Context, key string, before time.Time) (gone bool, err error) {
	err = l.step(ctx, "prune", func(t *tx) error {
		c, err := t.conversation(key)
		if gone = err == nil && c.UpdatedAt.Before(before); !gone {
			return err
		}
		err = t.removeConversation(c)
		t.announce(Erasure{Conversation: c.ID, Whole: true})
		return err
	})
	if errors.Is(err, ErrNotFound) || errors.Is(err, errInUse) {
		return false, nil
	}
	return gone, err
}
