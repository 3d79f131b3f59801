package enqueue

import (
	"context"
	"slices"

	"cbq/internal/ledger"
	"cbq/internal/ledger/lanes"
	"cbq/tasks"
)

// CheckServed refuses a request for a lane or a pool that no worker has served, unless none has served any. Enqueue
// itself takes such a request, which then waits.
func (c *Client) CheckServed(ctx context.Context, req Request) error {
	if req.Lane == "" && req.Pool == "" {
		return nil
	}
	names, err := c.ledger.Lanes(ctx)
	if err != nil {
		return err
	}
	var lanes, pools []string
	for _, name := range names {
		lane, err := c.ledger.Lane(ctx, name)
		if err != nil {
			return err
		}
		if !ledger.IsPool(name) && (lane.Setup.CDP != "" || lane.Dispatches > 0) {
			lanes = append(lanes, name)
		}
		if pool := lane.Policy.Pool; pool != "" && !slices.Contains(pools, pool) {
			pools = append(pools, pool)
		}
	}
	switch {
	case len(lanes) == 0:
	case req.Lane != "" && !slices.Contains(lanes, req.Lane):
		return refusef("no worker has ever served lane %q; the lanes are %q. If it is new, start its worker first", req.Lane, lanes)
	case req.Pool != "" && !slices.Contains(pools, req.Pool):
		return refusef("no lane is in pool %q; the pools are %q. If it is new, start its worker first", req.Pool, pools)
	}
	return nil
}

// Pause stops a lane from starting jobs. An answer that is being written is still collected.
func (c *Client) Pause(ctx context.Context, lane string) error { return c.setPaused(ctx, lane, true) }

// Resume undoes Pause. It lifts no hold.
func (c *Client) Resume(ctx context.Context, lane string) error { return c.setPaused(ctx, lane, false) }

// setPaused refuses a lane that it has never heard of: a misspelt name must not pass for a pause.
func (c *Client) setPaused(ctx context.Context, lane string, paused bool) error {
	names, err := c.ledger.Lanes(ctx)
	if err != nil {
		return err
	}
	if lane != tasks.DefaultLane && !slices.Contains(names, lane) {
		return refusef("no lane is called %q; the lanes are %v", lane, names)
	}
	return lanes.SetPaused(ctx, c.ledger, lane, paused)
}

// Lane is how a lane stands.
type Lane struct {
	Name   string     `json:"name"`
	Worker string     `json:"worker"` // who serves it; empty if nobody does
	Paused bool       `json:"paused"`
	Head   *tasks.Job `json:"head"` // the job that it must deal with next, without prompt and answer
}

// Lane reads one lane. A lane that has never been used is empty.
func (c *Client) Lane(ctx context.Context, name string) (Lane, error) {
	lane := Lane{Name: name}
	state, err := c.ledger.Lane(ctx, name)
	if err != nil {
		return lane, err
	}
	head, err := c.ledger.Head(ctx, name)
	if err != nil {
		return lane, err
	}
	if lane.Paused = state.Paused; head != nil {
		lane.Head = &head.Job
	}
	lane.Worker, err = c.ledger.Worker(ctx, name)
	return lane, err
}

// Lanes reads every lane that has had a job or a worker.
func (c *Client) Lanes(ctx context.Context) ([]Lane, error) {
	names, err := c.ledger.Lanes(ctx)
	lanes := make([]Lane, len(names))
	for i := 0; i < len(names) && err == nil; i++ {
		lanes[i], err = c.Lane(ctx, names[i])
	}
	return lanes, err
}
