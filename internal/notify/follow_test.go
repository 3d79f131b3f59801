package notify_test

import (
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"cbq/enqueue"
	"cbq/internal/ledger"
	"cbq/internal/ledger/rounds"
	"cbq/internal/ledger/verbs"
	"cbq/internal/notify"
	"cbq/internal/test/testkit"
	"cbq/tasks"
)

func TestAHoldThatComesBackIsToldAgain(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	ctx, told := testkit.Context(t), make(chan tasks.Code, 10)
	client, err := enqueue.New(ctx, testkit.Redis(t).Client())
	must(err)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var notice notify.Notice
		_ = json.NewDecoder(r.Body).Decode(&notice)
		told <- notice.Code
	}))
	defer receiver.Close()
	to, err := notify.URL(receiver.URL)
	must(err)
	l := client.View().Ledger
	stop, err := notify.Start(ctx, notify.Config{Ledger: l, Log: slog.New(slog.DiscardHandler), LeaseTTL: time.Minute}, []notify.Receiver{to})
	must(err)
	defer stop()

	added, err := client.Enqueue(ctx, enqueue.Request{Prompt: "q"})
	must(err)
	job := func() *ledger.Record {
		job, err := l.Job(ctx, added.ID)
		must(err)
		return job
	}
	hold := func(h ledger.Hold) {
		t.Helper()
		must(rounds.Hold(ctx, l, job(), h))
		select {
		case code := <-told:
			if code != h.Code {
				t.Fatalf("told %s, not %s", code, h.Code)
			}
		case <-ctx.Done():
			t.Fatalf("%s is not told", h.Code)
		}
	}
	for _, code := range []tasks.Code{tasks.CodeSignInRequired, tasks.CodeUsageLimit, tasks.CodeSignInRequired} {
		hold(ledger.Hold{Code: code})
	}
	for range 2 {
		must(rounds.Prepare(ctx, l, job(), ledger.Attempt{NewChat: true}))
		_, err = rounds.Dispatch(ctx, l, job())
		must(err)
		hold(ledger.Hold{Code: tasks.CodeSendUncertain, Uncertain: true})
		must(verbs.ResolveNotSent(ctx, l, job()))
	}
}
