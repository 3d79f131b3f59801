package redisconn_test

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"cbq/internal/redisconn"
	"cbq/internal/test/testkit"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, address string) redis.UniversalClient {
	t.Helper()
	client, err := redisconn.Open(address)
	must(t, err)
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func TestTLSWithPassword(t *testing.T) {
	t.Parallel()
	addr, cert := testkit.RedisWithTLS(t, "p/w")

	ping := func(password, options string) error {
		return open(t, "rediss://:"+password+"@"+addr+options).Ping(testkit.Context(t)).Err()
	}
	ca := "?ca=" + url.QueryEscape(cert)
	must(t, ping("p%2Fw", ca))
	if err := ping("wrong", ca); !redis.IsAuthError(err) {
		t.Errorf("wrong password: got %v", err)
	}
	if err := ping("p%2Fw", ""); err == nil || !strings.Contains(err.Error(), "certificate") {
		t.Errorf("unknown authority: got %v", err)
	}
	if err := ping("p%2Fw", ca+"&server_name=other.invalid"); !errors.As(err, new(x509.HostnameError)) {
		t.Errorf("wrong name: got %v", err)
	}
}

func TestSentinelFindsThePrimaryPastADeadSentinel(t *testing.T) {
	t.Parallel()
	ctx, primary := testkit.Context(t), testkit.Redis(t)
	sentinel := testkit.Sentinel(t, "main", primary, "requirepass pw")
	client := open(t, fmt.Sprintf("redis-sentinel://127.0.0.1:%d,%s?master=main&sentinel_password=pw", testkit.FreePort(t), sentinel.Addr))
	must(t, client.Set(ctx, "k", "v", 0).Err())
	if got := primary.Client().Get(ctx, "k").Val(); got != "v" {
		t.Errorf("the primary holds %q", got)
	}
}

func TestClusterReachesEveryNodeFromOne(t *testing.T) {
	t.Parallel()
	ctx := testkit.Context(t)
	low, high := testkit.Cluster(t, "--appendonly", "no")
	a, b := low.Client(), high.Client()

	client := open(t, "redis-cluster://"+low.Addr)
	must(t, client.Set(ctx, "a", 1, 0).Err()) // Slot 15495.
	must(t, client.Set(ctx, "b", 1, 0).Err()) // Slot 3300.
	if na, nb := a.DBSize(ctx).Val(), b.DBSize(ctx).Val(); na != 1 || nb != 1 {
		t.Errorf("the nodes hold %d and %d keys", na, nb)
	}
	if got, _ := redisconn.Settings(ctx, client); len(got) != 1 {
		t.Errorf("want the second node's warning, got %q", got)
	}
}

func TestSilentRedisFailsByItself(t *testing.T) {
	t.Parallel()
	proxy := testkit.Proxy(t, testkit.Redis(t).Addr)
	proxy.Blackhole(true)
	ctx := testkit.Context(t)
	var calls sync.WaitGroup
	for _, form := range []string{"redis://%s", "rediss://%s", "redis-cluster://%s", "redis-sentinel://%s?master=m"} {
		client := open(t, fmt.Sprintf(form, proxy.Addr))
		calls.Go(func() {
			if err := client.Get(ctx, "k").Err(); err == nil || errors.Is(err, context.DeadlineExceeded) || ctx.Err() != nil {
				t.Errorf("%s: got %v", form, err)
			} else {
				t.Log(form, err)
			}
		})
	}
	calls.Wait()
}

func TestBlockingReadMayOutlastTheLimit(t *testing.T) {
	t.Parallel()
	err := testkit.Redis(t).Client().XRead(testkit.Context(t), &redis.XReadArgs{Streams: []string{"s", "$"}, Block: 4 * time.Second}).Err()
	if !errors.Is(err, redis.Nil) {
		t.Errorf("got %v, want an empty reply", err)
	}
}

func TestContextDeadlineEndsAnEndlessRead(t *testing.T) {
	t.Parallel()
	client := testkit.Redis(t).Client()
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if err := client.BLPop(ctx, 0, "list").Err(); !os.IsTimeout(err) {
		t.Errorf("got %v, want a timeout", err)
	}
}

func TestWarnings(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		args string
		want []string
	}{
		{"", nil},
		{"--maxmemory-policy allkeys-lru", nil},
		{"--appendfsync everysec", []string{"appendfsync everysec"}},
		{"--maxmemory 1gb --maxmemory-policy volatile-lru --appendonly no --rename-command config hidden", []string{"volatile-lru", "appendonly yes"}},
		{"--rename-command info hidden", []string{"refuses INFO"}},
	} {
		got, _ := redisconn.Settings(testkit.Context(t), testkit.Redis(t, strings.Fields(c.args)...).Client())
		if len(got) != len(c.want) {
			t.Errorf("%q: got %q, want %q", c.args, got, c.want)
			continue
		}
		for i, want := range c.want {
			if !strings.Contains(got[i], want) {
				t.Errorf("%q: %q lacks %q", c.args, got[i], want)
			}
		}
	}
}
