package lanes

import (
	"context"
	"strconv"

	"cbq/internal/keys"
	"cbq/internal/ledger"
)

// sendsKept is how many send times a lane remembers at least, so that a new budget counts earlier sends.
const sendsKept = 1000

// Configure changes a lane's policy, and returns it.
func Configure(ctx context.Context, l *ledger.Ledger, name string, change func(*ledger.Policy)) (policy ledger.Policy, err error) {
	err = onLane(ctx, l, "configure", name, func(_ *ledger.Tx, lane *ledger.Lane) {
		change(&lane.Policy)
		policy = lane.Policy
	})
	return policy, err
}

// Spend counts a send against the lane's pace.
func Spend(t *ledger.Tx, name string, lane *ledger.Lane) {
	t.Write("LPUSH", keys.LaneSends(name), strconv.FormatInt(t.Now.UnixMicro(), 10))
	if lane.Dispatches%100 == 0 {
		t.Write("LTRIM", keys.LaneSends(name), "0", strconv.Itoa(max(lane.Policy.Budget, sendsKept)))
	}
}
