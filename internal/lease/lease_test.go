package lease_test

import (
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
