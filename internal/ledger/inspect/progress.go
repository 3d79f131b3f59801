package inspect

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"cbq/internal/keys"
	"cbq/internal/ledger"
	"cbq/internal/ledger/step"
	"cbq/tasks"
)

const (
	failuresShown = 10 // of each status that needs a person
	paceSample    = 20 // rows
)

// BatchProgress is how a batch stands. It holds no prompt and no answer.
type BatchProgress struct {
	Name   string `json:"name"`
	File   string `json:"file"` // empty if it remembers none, and "-" for standard input
	Strict bool   `json:"strict"`

	Rows   int64                  `json:"rows"`
	Counts map[tasks.Status]int64 `json:"counts"` // has every status
	Pruned int64                  `json:"pruned"` // rows whose jobs are gone
	// FileRows is how many rows the file has, which after a run with a limit is more than Rows.
	FileRows int64 `json:"file_rows,omitempty"`
	// Incomplete means that the command that queues its rows has not come to the end.
	Incomplete bool `json:"incomplete"`
	// Finished means that each row has ended, has had trouble of its own, or waits behind a row that has.
	Finished bool `json:"finished"`
	// Failures are the first rows that have failed or need recovery.
	Failures []RowFailure `json:"failures"`
	// SecondsLeft is an estimate. It is nil if the batch has finished, no row is done yet, or no row can go on.
	SecondsLeft *int64 `json:"seconds_left"`

	CreatedAt time.Time `json:"created_at,omitzero"`
	// ChangedAt is when a row last changed its status, and zero if none has under this format. A batch that
	// finishes again has another.
	ChangedAt time.Time `json:"changed_at,omitzero"`
}

// RowFailure is a row that needs a person.
type RowFailure struct {
	JobID   string     `json:"job_id"`
	Code    tasks.Code `json:"code"`
	Message string     `json:"message"`
	Next    string     `json:"next"`
}

// String gives the counts, as in "3 of 5 done, 1 pending, 1 failed".
func (p *BatchProgress) String() string {
	parts := []string{fmt.Sprintf("%d of %d done", p.Counts[tasks.StatusDone], p.Rows)}
	if p.Rows < p.FileRows {
		parts[0] = fmt.Sprintf("first %d of %d rows: %s", p.Rows, p.FileRows, parts[0])
	}
	for _, status := range tasks.Statuses() {
		if n := p.Counts[status]; n > 0 && status != tasks.StatusDone {
			parts = append(parts, fmt.Sprintf("%d %s", n, status))
		}
	}
	if p.Pruned > 0 {
		parts = append(parts, fmt.Sprintf("%d pruned", p.Pruned))
	}
	return strings.Join(parts, ", ")
}

// Batches says how every batch stands, oldest first. Its cost does not grow with the rows that are done or
// wait their turn.
func (l View) Batches(ctx context.Context) ([]*BatchProgress, error) {
	names, err := l.BatchNames(ctx)
	all := make([]*BatchProgress, len(names))
	for i := 0; i < len(names) && err == nil; i++ {
		all[i], err = l.BatchProgress(ctx, names[i])
	}
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(all, func(a, b *BatchProgress) int { return a.CreatedAt.Compare(b.CreatedAt) })
	return all, nil
}

// BatchProgress says how one batch stands.
func (l View) BatchProgress(ctx context.Context, name string) (*BatchProgress, error) {
	for {
		p, err := l.readProgress(ctx, name)
		if err != nil || !p.Finished {
			return p, err
		}
		// A row that moves between the counting and the reading is missed by both.
		changed, err := l.Redis.MGet(ctx, keys.BatchChanged(name)).Result()
		if err != nil {
			return nil, fmt.Errorf("read a batch: %w", err)
		}
		if changeTime(changed).Equal(p.ChangedAt) {
			return p, nil
		}
	}
}

func changeTime(stored []any) time.Time {
	at, _ := time.Parse(time.RFC3339Nano, step.Text(stored[0])) // it may have none
	return at
}

func (l View) readProgress(ctx context.Context, name string) (*BatchProgress, error) {
	batch, err := l.KnownBatch(ctx, name)
	if err != nil {
		return nil, err
	}
	pipe := l.Redis.TxPipeline()
	counts := map[tasks.Status]*redis.IntCmd{}
	for _, status := range tasks.Statuses() {
		counts[status] = pipe.ZCard(ctx, keys.BatchStatus(name, string(status)))
	}
	rows, changed := pipe.ZCount(ctx, keys.BatchOrder(name), "1", "+inf"), pipe.MGet(ctx, keys.BatchChanged(name))
	if _, err := pipe.Exec(ctx); err != nil {
		return nil, fmt.Errorf("count a batch's rows: %w", err)
	}
	p := &BatchProgress{
		Name: name, File: batch.File, Strict: batch.Strict, FileRows: batch.Rows, Incomplete: batch.Incomplete, CreatedAt: batch.CreatedAt,
		Rows: rows.Val(), Pruned: rows.Val(), Counts: map[tasks.Status]int64{}, Failures: []RowFailure{},
	}
	p.ChangedAt = changeTime(changed.Val())
	for status, count := range counts {
		p.Counts[status] = count.Val()
		p.Pruned -= count.Val()
	}
	if err := l.assess(ctx, p); err != nil {
		return nil, fmt.Errorf("read a batch: %w", err)
	}
	return p, nil
}

// assess fills in what the counts alone do not say.
func (l View) assess(ctx context.Context, p *BatchProgress) error {
	holdsLane := false
	for _, status := range []tasks.Status{tasks.StatusFailed, tasks.StatusNeedsRecovery} {
		limit := int64(failuresShown)
		if status == tasks.StatusNeedsRecovery {
			limit = p.Counts[status]
		}
		held, err := l.batchJobs(ctx, p, status, 0, limit-1)
		if err != nil {
			return err
		}
		for i, r := range held {
			holdsLane = holdsLane || r.Status == tasks.StatusNeedsRecovery && !r.HoldsConversationOnly
			if i < failuresShown {
				p.Failures = append(p.Failures, RowFailure{r.ID, r.Code, r.Message, r.Next})
			}
		}
	}
	goesOn := p.Counts[tasks.StatusRunning]+p.Counts[tasks.StatusWaiting] > 0
	known := map[string]*ledger.Record{}
	for from := int64(0); !goesOn && from < p.Counts[tasks.StatusPending]; from += paceSample {
		pending, err := l.batchJobs(ctx, p, tasks.StatusPending, from, from+paceSample-1)
		if err == nil {
			goesOn, err = l.anyFree(ctx, pending, known)
		}
		if err != nil {
			return err
		}
	}
	p.Finished = !goesOn && !holdsLane && !p.Incomplete && p.Counts[tasks.StatusParked]+p.Counts[tasks.StatusAwaitingApproval] == 0
	if !goesOn || holdsLane {
		return nil
	}
	return l.estimate(ctx, p)
}

// batchJobs reads a range of a batch's jobs with one status, in the order in which they were enqueued.
func (l View) batchJobs(ctx context.Context, p *BatchProgress, status tasks.Status, from, to int64) ([]*ledger.Record, error) {
	if p.Counts[status] == 0 {
		return nil, nil
	}
	return l.JobsIn(ctx, keys.BatchStatus(p.Name, string(status)), from, to)
}

// anyFree reports whether one of these jobs does not wait, in its conversation or for a need, behind a job that needs
// a person. known is as for awaited.
func (l View) anyFree(ctx context.Context, jobs []*ledger.Record, known map[string]*ledger.Record) (bool, error) {
	for _, job := range jobs {
		if end, err := l.Awaited(ctx, job, known); err != nil || end == nil || !end.Status.NeedsPerson() {
			return true, err
		}
	}
	return false, nil
}

// estimate goes by how long the latest rows took, the pace of their lanes, the jobs ahead and any known wait.
func (l View) estimate(ctx context.Context, p *BatchProgress) error {
	done, errDone := l.batchJobs(ctx, p, tasks.StatusDone, -paceSample, -1)
	waiting, errWaiting := l.batchJobs(ctx, p, tasks.StatusWaiting, 0, paceSample)
	last, errLast := l.batchJobs(ctx, p, tasks.StatusPending, -1, -1)
	if err := cmp.Or(errDone, errWaiting, errLast); err != nil {
		return err
	}
	left, wait := p.Counts[tasks.StatusPending]+p.Counts[tasks.StatusRunning]+p.Counts[tasks.StatusWaiting], time.Duration(0)
	for _, r := range last {
		ahead, err := l.Redis.ZCount(ctx, keys.LaneReady(r.Lane), "-inf", strconv.FormatInt(r.Seq, 10)).Result()
		if err != nil {
			return err
		}
		left = max(left, ahead)
	}
	for _, r := range slices.Concat(waiting, last) {
		if at := cmp.Or(r.ResumeAt, r.NotBefore); at != nil && r.Code != tasks.CodePaced {
			wait = max(wait, time.Until(*at))
		}
	}
	rate, err := l.rowsPerSecond(ctx, done, left)
	if rate > 0 {
		p.SecondsLeft = new(int64(wait.Seconds()+float64(left)/rate) + 1)
	}
	return err
}

// rowsPerSecond adds up the rates at which the lanes that did these jobs will do so many more.
func (l View) rowsPerSecond(ctx context.Context, done []*ledger.Record, left int64) (rate float64, err error) {
	took := map[string][]time.Duration{}
	for _, r := range done {
		if n := len(r.Rounds); n > 0 && r.FinishedAt != nil {
			took[r.Lane] = append(took[r.Lane], r.FinishedAt.Sub(r.Rounds[n-1].StartedAt))
		}
	}
	for name, times := range took {
		lane, err := l.Lane(ctx, name)
		if err != nil {
			return 0, err
		}
		slices.Sort(times) // the median leaves out a row that sat through a hold
		each := max(times[len(times)/2], lane.Policy.MinGap, time.Millisecond)
		if budget := lane.Policy.Budget; budget > 0 && left+int64(len(done)) > int64(budget*len(took)) {
			each = max(each, lane.Policy.Period/time.Duration(budget))
		}
		rate += 1 / each.Seconds()
	}
	return rate, nil
}
