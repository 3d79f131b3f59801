package lease_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"cbq/internal/keys"
	"cbq/internal/lease"
	"cbq/internal/test/testkit"
)

func TestLeasePassesOnWithARisingToken(t *testing.T) {
	ctx, rdb := testkit.Context(t), testkit.Redis(t).Client()
	first, second := lease.NewHolder(rdb, time.Minute, "first"), lease.NewHolder(rdb, time.Minute, "second")
	key := keys.ConversationLease("c")
	take := func(h *lease.Holder, floor, above int64) int64 {
		t.Helper()
		token, err := h.Take(ctx, key, floor)
		if err != nil || token <= above {
			t.Fatalf("token %d, %v; want one above %d", token, err, above)
		}
		return token
	}

	token := take(first, 0, 0)
	if again := take(first, 0, 0); again != token {
		t.Fatal("a held lease changed its token")
	}
	var held *lease.HeldError
	if _, err := second.Take(ctx, key, 0); !errors.As(err, &held) || held.By[:5] != "first" {
		t.Fatalf("a second holder got %v", err)
	}

	rdb.Del(ctx, key) // as if it had expired
	token = take(second, 0, token)
	if err := first.Renew(ctx); !errors.Is(err, lease.ErrLost) {
		t.Fatalf("the first holder renewed with %v", err)
	}
	first.ReleaseAll(ctx)
	if err := second.Renew(ctx); err != nil {
		t.Fatalf("the first holder released the second's lease: %v", err)
	}

	second.ReleaseAll(ctx)
	take(first, token+1e9, token+1e9)
}

func TestStandbyTakesTheLeasesOfADeadHolderOnly(t *testing.T) {
	ctx, rdb := testkit.Context(t), testkit.Redis(t).Client()
	holders, kill := map[string]*lease.Holder{}, map[string]context.CancelFunc{}
	for _, name := range []string{"frozen", "killed"} {
		holders[name] = lease.NewHolder(rdb, time.Hour, name)
		for _, key := range []string{keys.LaneLease(name), keys.BrowserLease(name)} {
			if _, err := holders[name].Take(ctx, key, 0); err != nil {
				t.Fatal(err)
			}
		}
		var alive context.Context
		alive, kill[name] = context.WithCancel(ctx)
		go holders[name].StayPresent(alive)
	}
	testkit.Eventually(t, "both to be present", func() bool { return len(rdb.PubSubChannels(ctx, keys.Presence("*")).Val()) == 2 })
	kill["killed"]()

	var behindFrozen, behindKilled lease.Standby
	successor := lease.NewHolder(rdb, time.Hour, "successor")
	testkit.Eventually(t, "the dead holder's lease to pass on", func() bool {
		if behindFrozen.Take(ctx, lease.NewHolder(rdb, time.Hour, "thief"), keys.LaneLease("frozen")) == nil {
			t.Fatal("a holder that is still connected lost its lease")
		}
		return behindKilled.Take(ctx, successor, keys.LaneLease("killed")) == nil
	})
	if _, err := successor.Take(ctx, keys.BrowserLease("killed"), 0); err != nil {
		t.Errorf("the dead holder's other lease: %v", err)
	}
	if _, err := successor.Take(ctx, keys.BrowserLease("frozen"), 0); err == nil {
		t.Error("the successor took another holder's lease")
	}
	if err := holders["killed"].Renew(ctx); !errors.Is(err, lease.ErrLost) {
		t.Errorf("the replaced holder renewed its leases: %v", err)
	}
}
