package e2e

import (
	"cmp"
	"flag"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"cbq/internal/ledger"
	"cbq/internal/notify"
	"cbq/internal/standin"
	"cbq/internal/test/testkit"
	"cbq/internal/test/testkit/rig"
	"cbq/tasks"
	"cbq/worker"
)

var (
	nightRows   = flag.Int("night-rows", 0, "rows in TestNight, at least 10 (default 30, or 10 with -short)")
	nightFreeze = flag.Duration("night-freeze", worker.DefaultLeaseTTL+time.Second, "how long TestNight stops every process")
)

// Nobody touches cbq between the evening's two commands and the morning.
func TestNight(t *testing.T) {
	t.Parallel()
	count := cmp.Or(*nightRows, testkit.Size(30, 10))
	if count < 10 {
		t.Fatal("a night needs at least 10 rows")
	}
	r := rig.Bare(t)
	r.Serve(standin.Options{})
	r.Use(testkit.Chromium(t, r.URL))
	prompts := make([]string, count)
	for i := range prompts {
		prompts[i] = fmt.Sprintf("Private question %d", i+1)
	}
	tenth := func(n int) int { return count * n / 10 }
	failed, limited, announced, discarded, frozen := tenth(1), tenth(2), tenth(4), tenth(6), tenth(8)
	answer := func(row int) string { return standin.DefaultAnswer(prompts[row]) }
	discardedReply, discardedGate := halted(answer(discarded))
	frozenReply, frozenGate := halted(answer(frozen))
	script(r, map[string]standin.Reply{
		prompts[failed]:    {Error: "Something went wrong"},
		prompts[limited]:   {Text: answer(limited), Dialog: standin.DialogRateLimit},
		prompts[announced]: {Text: answer(announced), Dialog: standin.DialogBeacon},
		prompts[discarded]: discardedReply,
		prompts[frozen]:    frozenReply,
	})
	inbox := newInbox(t)

	r.OK("enqueue", "--file", r.WriteFile("night.csv", "prompt\n"+strings.Join(prompts, "\n")+"\n"))
	w := r.Worker("CBQ_HOLD_GRACE=", "--notify", inbox.URL)

	ids := batchJobIDs(r, "night")
	wantEqual(t, "rows", len(ids), count)
	for row, id := range ids {
		r.Renew()
		switch row {
		case failed:
			r.Held(id, tasks.CodeAppError)
			continue
		case limited + 1:
			r.Held(id, tasks.CodeUsageLimit)
			r.App.ClearDialog() // the app lifts its limit
		case discarded:
			r.Accepted(id)
			r.Reach(discardedGate)
			saver := r.Browser.MemorySaver()
			saver.Discard(r.URL)
			discardedGate.Open()
			r.Done(id)
			saver.Close()
		case frozen:
			r.Accepted(id)
			r.Reach(frozenGate)
			signal := func(signal syscall.Signal) {
				for _, group := range []int{w.PID(), r.Browser.PID(), r.Redis.PID()} {
					r.Must(syscall.Kill(-group, signal))
				}
			}
			signal(syscall.SIGSTOP)
			frozenGate.Open() // the app's server is elsewhere, and goes on
			time.Sleep(*nightFreeze)
			signal(syscall.SIGCONT)
			r.Renew()
			w.Await(w.Stderr, "lease")
		}
		wantMarkdown(t, r.Done(id), answer(row))
	}

	r.WantSends(prompts...)
	wantEqual(t, "only the announcement was closed", slices.Equal(r.App.Clicks(), []standin.Click{standin.ClickEscape}), true)
	notices := inbox.await(notify.BatchFinished, 1)
	var told []string
	for _, n := range notices {
		told = append(told, strings.TrimSpace(fmt.Sprint(n.Event, " ", n.JobID, " ", n.Code)))
	}
	wantEqual(t, "notices", strings.Join(slices.Compact(told), "\n"),
		fmt.Sprintf("needs_you %s APP_ERROR\nlimit_until %s USAGE_LIMIT\nbatch_finished", ids[failed], ids[limited+1]))
	wantContains(t, notices[len(notices)-1].Message, fmt.Sprintf("night has finished: %d of %d done, 1 failed.", count-1, count))
	inbox.wantNone("Private", "stand-in", "Something went wrong", "too quickly")
}

// batchJobIDs lists a batch's jobs in the order of its rows.
func batchJobIDs(r *rig.Rig, name string) (ids []string) {
	l, err := ledger.Open(r.Ctx, r.Redis.Client())
	r.Must(err)
	for row, err := range l.Rows(r.Ctx, name) {
		r.Must(err)
		ids = append(ids, row.Job)
	}
	return ids
}
