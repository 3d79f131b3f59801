// Package batches takes the rows of a file into a batch, and matches them with the jobs that it has already.
package batches

import (
	"context"
	"errors"
	"hash/crc32"
	"iter"
	"maps"
	"slices"
	"strconv"

	"github.com/redis/go-redis/v9"

	"cbq/internal/keys"
	"cbq/internal/ledger"
	"cbq/internal/ledger/step"
)

// runSpan is how many places in a batch's order one run has to itself. Place 0 is for leftovers: rows that
// the file no longer has, and that a limited run did not withdraw.
const runSpan = 1 << 24

// ErrBatchChanged means that another command has run the batch since it was read. Nothing was written.
var ErrBatchChanged = errors.New("the batch has changed")

// GroupsInHand is how many of the latest groups a run may still be reading when it asks for the next.
const GroupsInHand = step.Ahead

// Run takes a list of rows into a batch. Every step of it can be repeated, so it may be cut short and made again.
type Run struct {
	Name string
	// Was is the batch as the caller read it, and Next as it is to be. A Next without Content adds the rows to
	// those that the batch has. Otherwise they take their place.
	Was, Next ledger.Batch
	// Groups gives the rows, each group for one step. A spec's Row.Place counts them from 0.
	Groups iter.Seq[[]ledger.Spec]

	first bool // the batch has never had a row
}

// Placed says what a run did with a row.
type Placed struct {
	Job    string // empty for a new row past the run's limit
	New    bool
	Listed bool   // the batch's results had the row before
	inputs uint32 // a checksum of what a new job takes from its needs
	key    string
}

// Leavers counts the rows that a batch had, and a run has not.
type Leavers struct {
	Rows   int
	Unsent int                   // of those, the jobs that were yet to be sent
	sent   map[asking]ledger.Row // in a rehearsal
}

// asking is what a row asks, whatever its id.
type asking struct {
	request string
	inputs  uint32
}

func checksum(use ledger.KeyUse) uint32 { return crc32.ChecksumIEEE([]byte(use.Inputs)) }

func (r *Run) appends() bool { return r.Next.Content == "" }

// Rehearse decides on every row as Perform would, and writes nothing. If it refuses a row, it returns those before.
func Rehearse(ctx context.Context, l *ledger.Ledger, r *Run) (placed []Placed, err error) {
	if r.Next.First, err = firstPlace(ctx, l, r); err != nil {
		return nil, err
	}
	placed = make([]Placed, 0, r.Next.Rows)
	fields, named, chains := map[string]map[string]string{}, map[string]*ledger.Conversation{}, map[string]chain{}
	for specs := range r.Groups {
		t := l.Begin(ctx)
		t.Fields, t.Conversations.ByName = fields, named
		p := &placer{t: t, run: r, rehearsing: true, chains: chains, changed: map[string]chain{}}
		some, err := p.placeAll(specs)
		if placed = append(placed, some...); err != nil {
			return placed, err
		}
		maps.Copy(chains, p.changed)
		// Later groups can refer only to conversations that have a name.
		delete(fields, keys.JobKeys)
		for _, key := range t.Conversations.Names {
			if c := named[key]; c.Alias == "" && c.ID == "" {
				delete(named, key)
			}
		}
	}
	return placed, nil
}

// firstPlace is where a run's rows start in the batch's order: where they did if it repeats the latest run,
// and otherwise after all that the batch has.
func firstPlace(ctx context.Context, l *ledger.Ledger, r *Run) (int64, error) {
	if !r.appends() && sameRun(r.Was, r.Next) {
		return r.Was.First, nil
	}
	last, err := l.Redis.ZRangeWithScores(ctx, keys.BatchOrder(r.Name), -1, -1).Result()
	r.first = len(last) == 0 && r.Was.CreatedAt.IsZero() // one of format 1 has no time if all its jobs were pruned
	highest := r.Was.First
	for _, z := range last {
		highest = max(highest, int64(z.Score))
	}
	return (highest/runSpan+1)*runSpan + 1, err
}

func sameRun(b, other ledger.Batch) bool {
	return b.Content == other.Content && b.Limit == other.Limit
}

// Perform makes a run that has been rehearsed. If it fails midway it returns the rows so far.
func Perform(ctx context.Context, l *ledger.Ledger, r *Run, rehearsed []Placed) (placed []Placed, left Leavers, err error) {
	if err := beginRun(ctx, l, r, rehearsed); err != nil {
		return nil, left, err
	}
	if placed, left.Unsent, err = placeGroups(ctx, l, r); err != nil || r.appends() {
		return placed, left, err
	}
	if err := sweep(ctx, l, r, &left); err != nil {
		return placed, left, err
	}
	return placed, left, runStep(ctx, l, "end-run", r, func(_ *ledger.Tx, batch *ledger.Batch) error {
		batch.Incomplete = false
		return nil
	})
}

func beginRun(ctx context.Context, l *ledger.Ledger, r *Run, rehearsed []Placed) error {
	first := r.Next.First
	if r.appends() { // rows that come again keep their part of the order
		for _, row := range rehearsed {
			if row.Listed {
				place, err := l.Redis.ZScore(ctx, keys.BatchOrder(r.Name), row.key).Result()
				if err != nil && !errors.Is(err, redis.Nil) {
					return err
				}
				r.Next.First = max(int64(place)/runSpan*runSpan+1, r.Was.First)
				break
			}
		}
		first = r.Was.First
	}
	return l.Step(ctx, "begin-run", func(t *ledger.Tx) error {
		batch, err := t.Batches.Get(t, r.Name)
		if err != nil {
			return err
		}
		next := r.Next
		next.First, next.CreatedAt, next.Incomplete = first, batch.CreatedAt, !r.appends()
		switch {
		case sameRun(*batch, next) && batch.First == first && (batch.File == next.File || batch.File == r.Was.File):
			next.Incomplete = batch.Incomplete
		case !sameRun(*batch, r.Was) || batch.First != r.Was.First || batch.File != r.Was.File:
			return ErrBatchChanged
		}
		if next.CreatedAt.IsZero() {
			next.CreatedAt = t.Now
		}
		*batch = next
		t.Create()
		t.Write("SADD", keys.Batches, r.Name)
		return nil
	})
}

// runStep takes a step only while the run is the batch's latest.
func runStep(ctx context.Context, l *ledger.Ledger, name string, r *Run, decide func(*ledger.Tx, *ledger.Batch) error) error {
	return l.Step(ctx, name, func(t *ledger.Tx) error {
		batch, err := t.Batches.Get(t, r.Name)
		if err != nil {
			return err
		}
		if !sameRun(*batch, r.Next) || !r.appends() && batch.First != r.Next.First {
			return ledger.Refuse("another command has meanwhile run batch %q with other rows, and the batch is now those", r.Name)
		}
		return decide(t, batch)
	})
}

// placeGroups takes a step for each group, in order. Groups whose rows share no conversation are decided while
// Redis takes the steps before them.
func placeGroups(ctx context.Context, l *ledger.Ledger, r *Run) (placed []Placed, withdrawn int, err error) {
	room, chains := ledger.TaskFront, map[string]chain{} // however many lanes the rows are for
	placed = make([]Placed, 0, r.Next.Rows)
	err = step.InOrder(r.Groups, func(specs []ledger.Spec, before func() error) error {
		var p *placer
		var some []Placed
		err := runStep(ctx, l, "add", r, func(t *ledger.Tx, _ *ledger.Batch) (err error) {
			if t.Awaits = before; slices.ContainsFunc(specs, func(s ledger.Spec) bool { return linked(&s) }) && before() != nil {
				return before()
			}
			p = &placer{t: t, run: r, chains: chains, changed: map[string]chain{}}
			some, err = p.placeAll(specs)
			return err
		})
		if err == nil {
			maps.Copy(chains, p.changed)
			front := p.added[:min(len(p.added), room)]
			l.IssueAll(ctx, front)
			placed, withdrawn, room = append(placed, some...), withdrawn+p.withdrawn, room-len(front)
		}
		return err
	})
	return placed, withdrawn, err
}

// sweep takes out the rows that the run has not placed, last first, so that no step moves up in its conversation.
func sweep(ctx context.Context, l *ledger.Ledger, r *Run, left *Leavers) error {
	span := &redis.ZRangeBy{Min: "0", Max: "(" + strconv.FormatInt(r.Next.First, 10), Count: ledger.PageSize}
	if r.Next.Limit > 0 {
		span.Min = "1"
	}
	for {
		var some Leavers
		err := runStep(ctx, l, "sweep", r, func(t *ledger.Tx, _ *ledger.Batch) error {
			rowKeys, err := l.Redis.ZRevRangeByScore(ctx, keys.BatchOrder(r.Name), span).Result()
			if err != nil {
				return err
			}
			jobs, err := t.RowJobs(r.Name, rowKeys)
			if err == nil {
				err = t.PrepareRemoval(jobs)
			}
			some = Leavers{Rows: len(rowKeys), Unsent: countUnsent(jobs)}
			for _, job := range jobs {
				job.Unlisted, job.Removed = true, r.Next.Limit == 0
			}
			for _, key := range rowKeys {
				if r.Next.Limit > 0 {
					t.Write("ZADD", keys.BatchOrder(r.Name), "XX", "0", key)
				} else {
					t.Write("ZREM", keys.BatchOrder(r.Name), key)
				}
			}
			return err
		})
		if err != nil || some.Rows == 0 {
			return err
		}
		left.Rows, left.Unsent = left.Rows+some.Rows, left.Unsent+some.Unsent
	}
}

func countUnsent(jobs []*ledger.Record) (n int) {
	for _, job := range jobs {
		if !job.Over() && !job.Sent() {
			n++
		}
	}
	return n
}

// WouldLeave counts the rows that a rehearsed run would take out of its batch.
func WouldLeave(ctx context.Context, l *ledger.Ledger, r *Run, rehearsed []Placed) (left Leavers, err error) {
	if repeats := r.Was.Content == r.Next.Content && !r.Was.Incomplete && r.Was.Limit == 0; repeats || r.appends() || r.Was.CreatedAt.IsZero() {
		return left, nil
	}
	stay, left := make(map[string]bool, len(rehearsed)), Leavers{sent: map[asking]ledger.Row{}}
	for _, row := range rehearsed {
		stay[row.Job] = true
	}
	for row, err := range l.RowsAndLeftovers(ctx, r.Name) {
		switch job := row.Record; {
		case err != nil:
			return left, err
		case stay[row.Job]:
			continue
		case job != nil && job.Sent():
			var use ledger.KeyUse
			if len(job.Needs) > 0 {
				if use, err = ledger.DecodeField(l.Begin(ctx), keys.JobKeys, job.Key, use); err != nil {
					return left, err
				}
			}
			left.sent[asking{job.HashRequest(""), checksum(use)}] = ledger.Row{Job: row.Job, ID: row.ID}
		case job != nil && r.Next.Limit > 0 && job.Unlisted:
			continue
		case job != nil && !job.Over():
			left.Unsent++
		}
		left.Rows++
	}
	return left, nil
}

// CheckIDs refuses, with its place, a new row that asks what a row that leaves was sent for under another id.
func CheckIDs(ctx context.Context, l *ledger.Ledger, r *Run, rehearsed []Placed) (int, error) {
	left, err := WouldLeave(ctx, l, r, rehearsed)
	if len(left.sent) == 0 || err != nil {
		return 0, err
	}
	started := map[string]bool{} // a new chain goes by its first step
	for specs := range r.Groups {
		for _, spec := range specs {
			if use, placed := spec.Use(), rehearsed[spec.Row.Place]; placed.New && !started[use.Target.Name] {
				if was, found := left.sent[asking{spec.HashRequest(""), placed.inputs}]; found && was.ID != spec.Row.ID {
					return int(spec.Row.Place), ledger.Refuse("the row was sent as job %s, and its id has changed since. Put the ids back; to send it again, use a new batch", was.Job)
				}
				started[use.Target.Alias] = use.Target.Alias != ""
			}
		}
	}
	return 0, nil
}
