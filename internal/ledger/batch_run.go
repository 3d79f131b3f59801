package ledger

import (
	"context"
	"errors"
	"iter"
	"maps"
	"slices"
	"strconv"

	"github.com/redis/go-redis/v9"

	"cbq/internal/keys"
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
	Was, Next Batch
	// Groups gives the rows, each group for one step. A spec's Row.Place counts them from 0.
	Groups iter.Seq[[]Spec]
}

// Placed says what a run did with a row.
type Placed struct {
	Job    string // empty for a new row past the run's limit
	New    bool
	Listed bool // the batch's results had the row before
	key    string
}

// Leavers counts the rows that a batch had, and a run has not.
type Leavers struct {
	Rows   int
	Unsent int            // of those, the jobs that were yet to be sent
	sent   map[string]Row // in a rehearsal, by what they asked
}

func (r *Run) appends() bool { return r.Next.Content == "" }

// Rehearse decides on every row as Perform would, and writes nothing. If it refuses a row, it returns those before.
func (l *Ledger) Rehearse(ctx context.Context, r *Run) (placed []Placed, err error) {
	if r.Next.First, err = l.firstPlace(ctx, r); err != nil {
		return nil, err
	}
	placed = make([]Placed, 0, r.Next.Rows)
	fields, named, chains := map[string]map[string]string{}, map[string]*Conversation{}, map[string]chain{}
	for specs := range r.Groups {
		t := l.begin(ctx)
		t.Fields, t.conversations.byName = fields, named
		p := &placer{t: t, run: r, rehearsing: true, chains: chains, changed: map[string]chain{}}
		some, err := p.placeAll(specs)
		if placed = append(placed, some...); err != nil {
			return placed, err
		}
		maps.Copy(chains, p.changed)
		// Later groups can refer only to conversations that have a name.
		delete(fields, keys.JobKeys)
		for _, key := range t.conversations.names {
			if c := named[key]; c.Alias == "" && c.ID == "" {
				delete(named, key)
			}
		}
	}
	return placed, nil
}

// firstPlace is where a run's rows start in the batch's order: where they did if it repeats the latest run,
// and otherwise after all that the batch has.
func (l *Ledger) firstPlace(ctx context.Context, r *Run) (int64, error) {
	if !r.appends() && r.Was.sameRun(r.Next) {
		return r.Was.First, nil
	}
	last, err := l.rdb.ZRangeWithScores(ctx, keys.BatchOrder(r.Name), -1, -1).Result()
	highest := r.Was.First
	for _, z := range last {
		highest = max(highest, int64(z.Score))
	}
	return (highest/runSpan+1)*runSpan + 1, err
}

func (b Batch) sameRun(other Batch) bool { return b.Content == other.Content && b.Limit == other.Limit }

// Perform makes a run that has been rehearsed. If it fails midway it returns the rows so far.
func (l *Ledger) Perform(ctx context.Context, r *Run, rehearsed []Placed) (placed []Placed, left Leavers, err error) {
	if err := l.beginRun(ctx, r, rehearsed); err != nil {
		return nil, left, err
	}
	if placed, left.Unsent, err = l.placeGroups(ctx, r); err != nil || r.appends() {
		return placed, left, err
	}
	if err := l.sweep(ctx, r, &left); err != nil {
		return placed, left, err
	}
	return placed, left, l.runStep(ctx, "end-run", r, func(_ *tx, batch *Batch) error {
		batch.Incomplete = false
		return nil
	})
}

func (l *Ledger) beginRun(ctx context.Context, r *Run, rehearsed []Placed) error {
	first := r.Next.First
	if r.appends() { // rows that come again keep their part of the order
		for _, row := range rehearsed {
			if row.Listed {
				place, err := l.rdb.ZScore(ctx, keys.BatchOrder(r.Name), row.key).Result()
				if err != nil && !errors.Is(err, redis.Nil) {
					return err
				}
				r.Next.First = max(int64(place)/runSpan*runSpan+1, r.Was.First)
				break
			}
		}
		first = r.Was.First
	}
	return l.step(ctx, "begin-run", func(t *tx) error {
		batch, err := t.batches.get(t, r.Name)
		if err != nil {
			return err
		}
		next := r.Next
		next.First, next.CreatedAt, next.Incomplete = first, batch.CreatedAt, !r.appends()
		switch {
		case batch.sameRun(next) && batch.First == first && (batch.File == next.File || batch.File == r.Was.File):
			next.Incomplete = batch.Incomplete
		case !batch.sameRun(r.Was) || batch.First != r.Was.First || batch.File != r.Was.File:
			return ErrBatchChanged
		}
		if next.CreatedAt.IsZero() {
			next.CreatedAt = t.now
		}
		*batch = next
		t.create()
		t.Write("SADD", keys.Batches, r.Name)
		return nil
	})
}

// runStep takes a step only while the run is the batch's latest.
func (l *Ledger) runStep(ctx context.Context, name string, r *Run, decide func(*tx, *Batch) error) error {
	return l.step(ctx, name, func(t *tx) error {
		batch, err := t.batches.get(t, r.Name)
		if err != nil {
			return err
		}
		if !batch.sameRun(r.Next) || !r.appends() && batch.First != r.Next.First {
			return refuse("another command has meanwhile run batch %q with other rows, and the batch is now those", r.Name)
		}
		return decide(t, batch)
	})
}

// placeGroups takes a step for each group, in order. Groups whose rows share no conversation are decided while
// Redis takes the steps before them.
func (l *Ledger) placeGroups(ctx context.Context, r *Run) (placed []Placed, withdrawn int, err error) {
	room, chains := taskFront, map[string]chain{} // however many lanes the rows are for
	placed = make([]Placed, 0, r.Next.Rows)
	err = step.InOrder(r.Groups, func(specs []Spec, before func() error) error {
		var p *placer
		var some []Placed
		err := l.runStep(ctx, "add", r, func(t *tx, _ *Batch) (err error) {
			if t.awaits = before; slices.ContainsFunc(specs, func(s Spec) bool { return s.linked() }) && before() != nil {
				return before()
			}
			p = &placer{t: t, run: r, chains: chains, changed: map[string]chain{}}
			some, err = p.placeAll(specs)
			return err
		})
		if err == nil {
			maps.Copy(chains, p.changed)
			front := p.added[:min(len(p.added), room)]
			l.issueAll(ctx, front)
			placed, withdrawn, room = append(placed, some...), withdrawn+p.withdrawn, room-len(front)
		}
		return err
	})
	return placed, withdrawn, err
}

// sweep takes out the rows that the run has not placed, last first, so that no step moves up in its conversation.
func (l *Ledger) sweep(ctx context.Context, r *Run, left *Leavers) error {
	span := &redis.ZRangeBy{Min: "0", Max: "(" + strconv.FormatInt(r.Next.First, 10), Count: pageSize}
	if r.Next.Limit > 0 {
		span.Min = "1"
	}
	for {
		var some Leavers
		err := l.runStep(ctx, "sweep", r, func(t *tx, _ *Batch) error {
			rowKeys, err := l.rdb.ZRevRangeByScore(ctx, keys.BatchOrder(r.Name), span).Result()
			if err != nil {
				return err
			}
			jobs, err := t.rowJobs(r.Name, rowKeys)
			if err == nil {
				err = t.prepareRemoval(jobs)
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

func countUnsent(jobs []*Record) (n int) {
	for _, job := range jobs {
		if !job.Over() && !job.Sent() {
			n++
		}
	}
	return n
}

// WouldLeave counts the rows that a rehearsed run would take out of its batch.
func (l *Ledger) WouldLeave(ctx context.Context, r *Run, rehearsed []Placed) (left Leavers, err error) {
	if repeats := r.Was.Content == r.Next.Content && !r.Was.Incomplete && r.Was.Limit == 0; repeats || r.appends() || r.Was.CreatedAt.IsZero() {
		return left, nil
	}
	stay, left := make(map[string]bool, len(rehearsed)), Leavers{sent: map[string]Row{}}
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
			left.sent[job.hashRequest("")] = Row{Job: row.Job, ID: row.ID}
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
func (l *Ledger) CheckIDs(ctx context.Context, r *Run, rehearsed []Placed) (int, error) {
	left, err := l.WouldLeave(ctx, r, rehearsed)
	if len(left.sent) == 0 || err != nil {
		return 0, err
	}
	started := map[string]bool{} // a new chain goes by its first step
	for specs := range r.Groups {
		for _, spec := range specs {
			if use := spec.use(); rehearsed[spec.Row.Place].New && !started[use.Target.Name] && spec.NeedNames == nil {
				if was, found := left.sent[spec.hashRequest("")]; found && was.ID != spec.Row.ID {
					return int(spec.Row.Place), refuse("the row was sent as job %s, and its id has changed since. Put the ids back; to send it again, use a new batch", was.Job)
				}
				started[use.Target.Alias] = use.Target.Alias != ""
			}
		}
	}
	return 0, nil
}
