package ledger

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"cbq/internal/keys"
	"cbq/internal/ledger/step"
)

// Prune removes the jobs that ended before a time, and the conversations in which nothing has happened since,
// as Forget does. A conversation that is still in use keeps its whole transcript, and a job stays while one that
// has not been sent needs it.
func (l *Ledger) Prune(ctx context.Context, before time.Time, dryRun bool) (removed Removal, err error) {
	var inUse sync.Map // by conversation key
	needed, err := l.neededJobs(ctx)
	if err != nil {
		return removed, err
	}
	removed.Jobs, err = l.pruneEach(ctx, keys.Jobs, dryRun, func(t *tx, ids []string) (int, error) {
		jobs, err := t.loadJobs(ids)
		var old []*Record
		for _, job := range jobs {
			if !job.Over() || job.FinishedAt == nil || !job.FinishedAt.Before(before) || needed[job.ID] {
				inUse.Store(job.ConversationKey, true)
			} else {
				old = append(old, job)
			}
		}
		err = errors.Join(err, t.removeJobs(old))
		for _, job := range old {
			var erasure Erasure
			erasure.include(job)
			t.announce(erasure)
		}
		return len(old), err
	})
	if err == nil {
		removed.Conversations, err = l.pruneEach(ctx, keys.Conversations, dryRun, func(t *tx, names []string) (int, error) {
			return t.pruneConversations(slices.DeleteFunc(slices.Clone(names), func(key string) bool { _, used := inUse.Load(key); return used }), before)
		})
	}
	if dryRun || err != nil {
		return removed, err
	}
	return removed, l.scrub(ctx, traces{journalBefore: before, tasksBefore: before}, &removed)
}

// pruneEach takes one step for each page of a sorted set, and adds up how many things the steps removed.
func (l *Ledger) pruneEach(ctx context.Context, set string, dryRun bool, prune func(*tx, []string) (int, error)) (total int, err error) {
	var unread error
	pages := func(yield func([]string) bool) {
		for page, err := range l.pages(ctx, []string{set}, 0, false, pageSize) {
			if unread = err; err != nil || !yield(page) {
				return
			}
		}
	}
	err = step.InOrder(pages, func(page []string, before func() error) (err error) {
		var n int
		decide := func(t *tx) (err error) {
			t.awaits = before
			n, err = prune(t, page)
			return err
		}
		if dryRun {
			err = cmp.Or(decide(l.begin(ctx)), before())
		} else {
			err = l.step(ctx, "prune", decide)
		}
		if err == nil {
			total += n
		}
		return err
	})
	return total, cmp.Or(err, unread)
}

func (t *tx) pruneConversations(names []string, before time.Time) (n int, err error) {
	if err := errors.Join(t.conversations.load(t, names...), t.loadQueues(names)); err != nil {
		return 0, err
	}
	var old []*Conversation
	var ids, aliases []string
	for _, key := range names {
		if c := t.conversations.byName[key]; c.Key != "" && c.UpdatedAt.Before(before) {
			old, ids, aliases = append(old, c), append(ids, c.ID), append(aliases, c.Alias)
		}
	}
	err = errors.Join(t.ReadFields(keys.ConversationIDs, ids), t.ReadFields(keys.Removed, ids), t.ReadFields(keys.Aliases, aliases))
	for i := 0; i < len(old) && err == nil; i++ {
		if err = t.removeConversation(old[i]); errors.Is(err, errInUse) {
			err = nil
		} else {
			t.announce(Erasure{Conversation: old[i].ID, Whole: true})
			n++
		}
	}
	return n, err
}
