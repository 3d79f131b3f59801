package ledger_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"cbq/enqueue"
	"cbq/internal/keys"
	"cbq/internal/ledger"
	"cbq/internal/ledger/rounds"
	"cbq/tasks"
)

// afterEach calls a function with the words of each command that has been carried out, or a pipeline's first. Its error is the command's.
type afterEach func(command string) error

func (afterEach) DialHook(next redis.DialHook) redis.DialHook { return next }

func (after afterEach) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error {
		return cmp.Or(next(ctx, cmds), after(cmds[0].Name()))
	}
}

func (after afterEach) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		if err := next(ctx, cmd); err != nil {
			return err
		}
		return after(fmt.Sprint(cmd.Args()[:min(len(cmd.Args()), 6)]))
	}
}

func (d desk) hooked(after afterEach) *enqueue.Client {
	rdb := d.redis.Client()
	client, err := enqueue.New(d.ctx, rdb)
	must(d.T, err)
	rdb.AddHook(after)
	return client
}

func TestAForgetThatIsCutShortLeavesNoPageThatShowedTheText(t *testing.T) {
	d := newDesk(t)
	d.runFile(row("", "secret"))
	d.drain("default")
	other, err := d.ledger.Job(d.ctx, d.add(enqueue.Request{Prompt: "other"}))
	must(t, err)
	page, err := d.ledger.Put(d.ctx, "page.html", strings.NewReader("<p>secret</p>"))
	must(t, err)
	must(t, rounds.Hold(d.ctx, d.ledger, other, ledger.Hold{Code: tasks.CodeModelUnavailable, Evidence: []tasks.File{page}}))
	must(t, d.client.ReadFile(d.ctx, page, io.Discard))

	ctx, interrupt := context.WithCancel(d.ctx)
	defer interrupt()
	_, err = d.hooked(func(command string) error {
		if strings.Contains(command, "step:forget:") {
			interrupt()
		}
		return nil
	}).ForgetBatch(ctx, "b")
	if !errors.Is(err, context.Canceled) {
		t.Fatalf("it was not cut short: %v", err)
	}
	_, err = d.client.ForgetBatch(d.ctx, "b")
	if must(t, err); d.client.ReadFile(d.ctx, page, io.Discard) == nil {
		t.Error("the page is still stored")
	}
}

func TestAForgetThatIsOvertakenLetsTheOtherFinish(t *testing.T) {
	d := newDesk(t)
	first, second := d.add(enqueue.Request{Prompt: "first"}), d.add(enqueue.Request{Prompt: "second"})
	passes := 0
	_, err := d.hooked(func(command string) (err error) {
		if strings.Contains(command, "step:rewrite:") {
			if passes++; passes == 1 {
				_, err = d.client.ForgetJob(d.ctx, second)
			}
		}
		return err
	}).ForgetJob(d.ctx, first)
	if must(t, err); passes != 1 {
		t.Errorf("it began %d passes over the journal, and each would overtake the other's", passes)
	}
}

func TestForgetTakesTheIDOfARowThatWasPrunedInFormat1(t *testing.T) {
	d := newDesk(t)
	rows := []enqueue.Row{row("secret", "Q")}
	jobs := d.runFile(rows...)
	d.drain("default")
	rdb := d.ledger.Redis
	must(t, rdb.Del(d.ctx, keys.OfJob(jobs[0])...).Err())
	_, err := d.client.ForgetBatch(d.ctx, "b")
	must(t, err)
	left := slices.Concat(rdb.HKeys(d.ctx, keys.JobKeys).Val(), rdb.HKeys(d.ctx, keys.BatchRows("b")).Val(),
		rdb.HVals(d.ctx, keys.BatchRows("b")).Val(), rdb.ZRange(d.ctx, keys.BatchOrder("b"), 0, -1).Val())
	if len(left) != 4 || strings.Contains(fmt.Sprint(left), "secret") {
		t.Errorf("left: %q", left)
	}
	d.want(d.runFile(rows...), jobs...)
}
