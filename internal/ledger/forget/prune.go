package forget

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"cbq/internal/keys"
	"cbq/internal/ledger"
	"cbq/internal/ledger/step"
	"cbq/tasks"
)

// Prune removes the jobs that ended before a time, and the conversations in which nothing has happened since,
// as Forget does. A conversation that is still in use keeps its whole transcript, and a job stays while one that
// has not been sent needs it.
func Prune(ctx context.Context, l *ledger.Ledger, before time.Time, dryRun bool) (removed Removal, err error) {
	var inUse sync.Map // by conversation key
	needed, err := neededJobs(ctx, l)
	if err != nil {
		return removed, err
	}
	removed.Jobs, err = pruneEach(ctx, l, keys.Jobs, dryRun, func(t *ledger.Tx, ids []string) (int, error) {
		jobs, err := t.LoadJobs(ids)
		var old []*ledger.Record
		for _, job := range jobs {
			if !job.Over() || job.FinishedAt == nil || !job.FinishedAt.Before(before) || needed[job.ID] {
				inUse.Store(job.ConversationKey, true)
			} else {
				old = append(old, job)
			}
		}
		err = errors.Join(err, removeJobs(t, old))
		for _, job := range old {
			var erasure Erasure
			erasure.include(job)
			announce(t, erasure)
		}
		return len(old), err
	})
	if err == nil {
		removed.Conversations, err = pruneEach(ctx, l, keys.Conversations, dryRun, func(t *ledger.Tx, names []string) (int, error) {
			return pruneConversations(t, slices.DeleteFunc(slices.Clone(names), func(key string) bool { _, used := inUse.Load(key); return used }), before)
		})
	}
	if dryRun || err != nil {
		return removed, err
	}
	return removed, scrub(ctx, l, traces{journalBefore: before, tasksBefore: before}, &removed)
}

// pruneEach takes one step for each page of a sorted set, and adds up how many things the steps removed.
func pruneEach(ctx context.Context, l *ledger.Ledger, set string, dryRun bool, prune func(*ledger.Tx, []string) (int, error)) (total int, err error) {
	var unread error
	pages := func(yield func([]string) bool) {
		for page, err := range l.Pages(ctx, []string{set}, 0, false, ledger.PageSize) {
			if unread = err; err != nil || !yield(page) {
				return
			}
		}
	}
	err = step.InOrder(pages, func(page []string, before func() error) (err error) {
		var n int
		decide := func(t *ledger.Tx) (err error) {
			t.Awaits = before
			n, err = prune(t, page)
			return err
		}
		if dryRun {
			err = cmp.Or(decide(l.Begin(ctx)), before())
		} else {
			err = l.Step(ctx, "prune", decide)
		}
		if err == nil {
			total += n
		}
		return err
	})
	return total, cmp.Or(err, unread)
}

func pruneConversations(t *ledger.Tx, names []string, before time.Time) (n int, err error) {
	if err := errors.Join(t.Conversations.Load(t, names...), t.LoadQueues(names)); err != nil {
		return 0, err
	}
	var old []*ledger.Conversation
	var ids, aliases []string
	for _, key := range names {
		if c := t.Conversations.ByName[key]; c.Key != "" && c.UpdatedAt.Before(before) {
			old, ids, aliases = append(old, c), append(ids, c.ID), append(aliases, c.Alias)
		}
	}
	err = errors.Join(t.ReadFields(keys.ConversationIDs, ids), t.ReadFields(keys.Removed, ids), t.ReadFields(keys.Aliases, aliases))
	for i := 0; i < len(old) && err == nil; i++ {
		if err = removeConversation(t, old[i]); errors.Is(err, errInUse) {
			err = nil
		} else {
			announce(t, Erasure{Conversation: old[i].ID, Whole: true})
			n++
		}
	}
	return n, err
}

// neededJobs lists the jobs whose answers an unfinished job has yet to take.
func neededJobs(ctx context.Context, l *ledger.Ledger) (map[string]bool, error) {
	needed := map[string]bool{}
	for job, err := range l.Jobs(ctx, ledger.Filter{Statuses: slices.DeleteFunc(tasks.Statuses(), tasks.Status.Ended)}) {
		if err != nil {
			return nil, err
		}
		for _, id := range job.Needs {
			needed[id] = needed[id] || !job.Sent()
		}
	}
	return needed, nil
}
