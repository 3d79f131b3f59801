package enqueue

import (
	"context"
	"slices"

	"cbq/internal/ledger"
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
