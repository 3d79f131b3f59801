package inspect

import (
	"cmp"
	"context"
	"slices"
	"time"

	"cbq/internal/keys"
	"cbq/internal/ledger"
	"cbq/tasks"
)

// Survey is how a lane stands, in numbers.
type Survey struct {
	ledger.Lane
	Name          string
	Worker        string // who serves it, or ""
	Counts        map[tasks.Status]int64
	Uncertain     int64
	Holds         []*ledger.Record // oldest job first
	Delayed       int64            // jobs whose time has yet to come
	OldestPending *ledger.Record   // of those that are due
	Members       []string         // of a pool, the lanes that draw from it
	NextSend      time.Time        // the earliest that its pace allows
	Tally         ledger.Tally
}

// BrowserPresent reports whether a worker serves the lane and finds its browser.
func (s *Survey) BrowserPresent() bool { return s.Worker != "" && !s.BrowserAway }

// Survey reads every lane. Its cost does not grow with the number of jobs that are queued or over.
func (l View) Survey(ctx context.Context) ([]*Survey, error) {
	names, err := l.Lanes(ctx)
	surveys := make([]*Survey, len(names))
	for i := 0; i < len(names) && err == nil; i++ {
		surveys[i], err = l.survey(ctx, names[i])
	}
	if err != nil {
		return nil, err
	}
	for _, pool := range surveys {
		if ledger.IsPool(pool.Name) {
			pool.gather(surveys)
		}
	}
	return surveys, nil
}

// gather gives a pool its lanes. It has a browser if any of them does.
func (s *Survey) gather(lanes []*Survey) {
	s.BrowserAway = true
	for _, lane := range lanes {
		if ledger.PoolLane(lane.Policy.Pool) == s.Name {
			s.Members, s.BrowserAway = append(s.Members, lane.Name), s.BrowserAway && !lane.BrowserPresent()
		}
	}
}

func (l View) survey(ctx context.Context, name string) (s *Survey, err error) {
	statuses, sets := tasks.Statuses(), []string{keys.LaneUncertain(name), keys.LaneDelayed(name)}
	for _, status := range statuses {
		sets = append(sets, keys.LaneStatus(name, string(status)))
	}
	sizes, err := l.Sizes(ctx, sets)
	t := l.Begin(ctx)
	tally := t.Tallies.Edit(t, name)
	if err = cmp.Or(err, t.Unread); err != nil {
		return nil, err
	}
	s = &Survey{Name: name, Counts: map[tasks.Status]int64{}, Uncertain: sizes[0], Delayed: sizes[1], Tally: *tally}
	for i, status := range statuses {
		s.Counts[status] = sizes[2+i]
	}
	holding := slices.DeleteFunc(slices.Clone(statuses), func(status tasks.Status) bool { return !status.Holds() })
	for r, err := range l.Jobs(ctx, ledger.Filter{Lanes: []string{name}, Statuses: holding}) {
		if err != nil {
			return nil, err
		}
		if r.Status.Holds() { // it may have moved on between the two reads
			s.Holds = append(s.Holds, r)
		}
		if r.Away() && s.Delayed > 0 { // the same set lists both
			s.Delayed--
		}
	}
	if s.OldestPending, err = l.oldestDue(ctx, name, s.Counts[tasks.StatusRunning]+int64(len(s.Holds))); err != nil {
		return nil, err
	}
	if s.Lane, err = l.Lane(ctx, name); err != nil {
		return nil, err
	}
	if s.NextSend, err = l.NextSend(ctx, name, s.Policy); err != nil {
		return nil, err
	}
	s.Worker, err = l.Worker(ctx, name)
	return s, err
}

// oldestDue returns a lane's oldest pending job that is due. Of its ready jobs, at most others are not pending.
func (l View) oldestDue(ctx context.Context, lane string, others int64) (*ledger.Record, error) {
	records, err := l.JobsIn(ctx, keys.LaneReady(lane), 0, others)
	for _, r := range records {
		if r.Status == tasks.StatusPending {
			return r, nil
		}
	}
	return nil, err
}
