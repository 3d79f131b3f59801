package chaos

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"cbq/enqueue"
	"cbq/internal/standin"
	"cbq/internal/test/testkit"
	"cbq/internal/test/testkit/rig"
	"cbq/tasks"
)

const (
	// jobsPerFault is how many jobs are queued for each fault.
	jobsPerFault = 3
	// healLimit is how long a hold may stand before it counts as needing a person.
	healLimit = 25 * time.Second
)

// lane is one browser with its two workers, and the producer and person that use it.
type lane struct {
	*world
	name    string
	dice    *rand.Rand
	deck    []fault
	log     *rig.Output
	browser *testkit.Browser
	// The workers reach the browser and Redis through these.
	toBrowser, toRedis *testkit.TCPProxy
	workers            []*rig.Process

	aliases []string
	ordered int
	fault   fault // the latest
	ladders int
	reports int32 // ordered, and not yet seen through
}

func newLane(w *world, index int) *lane {
	l := &lane{world: w, name: fmt.Sprint("lane", index), dice: rand.New(rand.NewPCG(*seed, 1<<32+uint64(index))), log: rig.NewOutput()}
	l.browser = testkit.Chromium(w.T, w.URL)
	l.toBrowser = testkit.Proxy(w.T, strings.TrimPrefix(l.browser.Endpoint, "http://"))
	l.toRedis = testkit.Proxy(w.T, w.Redis.Addr)
	// Between them the lanes first play every fault once.
	for i, f := range faults {
		if i%*lanes == index {
			l.deck = append(l.deck, f)
		}
	}
	return l
}

func (l *lane) notef(format string, args ...any) {
	fmt.Fprintf(l.log, time.Now().Format("15:04:05.000 ")+format+"\n", args...)
}

// drive queues jobs a few at a time, strikes while they run, and sees them through.
func (l *lane) drive(t *testing.T, jobs int) {
	for misses := 0; l.ordered < jobs && !t.Failed(); {
		if len(l.deck) == 0 {
			l.deck = slices.Clone(faults)
			l.dice.Shuffle(len(l.deck), func(i, j int) { l.deck[i], l.deck[j] = l.deck[j], l.deck[i] })
		}
		f := l.deck[0]
		l.deck, l.fault = l.deck[1:], f
		l.notef("next fault: %s", f.name)
		l.staff()

		b := &batch{lane: l, temporary: l.ordered/jobsPerFault%3 == 0}
		if !b.temporary && f.mustHeal && l.dice.IntN(2) == 0 { // where a person comes between, a ladder rightly stops
			b.fails, l.ladders = 1+l.ladders%3, l.ladders+1
		}
		if f.play(b) {
			l.count(f.name, func(c *count) {
				if c.fired++; b.midRound {
					c.midRound++
				}
			})
		} else if misses++; misses < 20 {
			l.deck = append([]fault{f}, l.deck...)
			jobs += jobsPerFault // a fault that missed is played again
		}
		l.staff()
		b.queue()
		for _, id := range b.ids {
			if err := b.seeThrough(id); err != nil {
				t.Errorf("%s, after %s: %v", l.name, f.name, err)
				return
			}
		}
		l.leaveTemporary()
		l.reportsDue.Add(-l.reports)
		l.reports = 0
	}
}

// staff replaces the workers that have died, so that the lane has one that serves and one that stands by.
func (l *lane) staff() {
	l.workers = slices.DeleteFunc(l.workers, func(worker *rig.Process) bool {
		select {
		case <-worker.Done():
			fmt.Fprintf(l.log, "--- process %d ended:\n%s---\n", worker.PID(), worker.Stderr)
			return true
		default:
			return false
		}
	})
	for len(l.workers) < 2 {
		l.hire()
	}
}

func (l *lane) hire(env ...string) *rig.Process {
	l.redis.RLock()
	defer l.redis.RUnlock()
	worker := l.Worker(append(env, "--lane", l.name+"=http://"+l.toBrowser.Addr, "--redis", "redis://"+l.toRedis.Addr, "--lease-ttl", leaseTTL.String())...)
	l.workers = append(l.workers, worker)
	return worker
}

// serving returns the worker that has the lane.
func (l *lane) serving() (worker *rig.Process) {
	testkit.Eventually(l.T, "a worker to serve "+l.name, func() bool {
		lane, _ := l.Client.Lane(l.Ctx, l.name)
		for _, worker = range l.workers {
			if strings.Contains(lane.Worker, fmt.Sprintf("(process %d ", worker.PID())) {
				return true
			}
		}
		return false
	})
	return worker
}

// next makes up a job. One in four has the same words as many others, in new chats and old, on both lanes.
// One in thirteen asks for research, and one in four for another tool, unless the job is to be plain.
func (l *lane) next(plain bool) (order ordered, args []string) {
	l.ordered++
	order = ordered{Lane: l.name, Prompt: fmt.Sprintf("Prompt %d of %s.", l.ordered, l.name)}
	if l.dice.IntN(4) == 0 {
		order.Prompt = "continue"
	}
	if !plain {
		order.Tool = map[int]string{2: tasks.ToolSearch, 7: tasks.ToolImage}[l.ordered%8]
	}
	if !plain && l.ordered%13 == 4 {
		order.Tool = tasks.ToolResearch
		order.Prompt = fmt.Sprintf("Prompt %d of %s.%s", l.ordered, l.name, researchMark)
		l.reports++
		l.expectReport()
	}
	args = []string{"enqueue", "--key", fmt.Sprint(l.name, "-", l.ordered), "--lane", l.name}
	if order.Tool != "" {
		args = append(args, "--tool", order.Tool)
	}
	if order.First = len(l.aliases) == 0 || l.dice.IntN(4) == 0; order.First {
		order.Alias = fmt.Sprint(l.name, "-chat", l.ordered)
		l.aliases = append(l.aliases, order.Alias)
		return order, append(args, "--alias", order.Alias, order.Prompt)
	}
	order.Alias = pick(l.dice, l.aliases[max(0, len(l.aliases)-3):]...)
	return order, append(args, "--conversation", order.Alias, order.Prompt)
}

// produce runs a producer to its end, as a pipeline would.
func (l *lane) produce(order ordered, args []string) string {
	l.redis.RLock()
	order.ID = strings.TrimSpace(l.OK(args...))
	l.redis.RUnlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.orders = append(l.orders, order)
	l.notef("ordered %+v", order)
	return order.ID
}

// see waits until a job is done, acting as a person only on a hold that does not heal.
func (l *lane) see(id string) error {
	ctx, cancel := context.WithTimeout(l.Ctx, 2*testkit.Patience)
	defer cancel()
	for verdicts := 0; ctx.Err() == nil; {
		job, err := l.Client.Wait(ctx, id, enqueue.WaitOptions{HoldGrace: healLimit, OnChange: func(job tasks.Job) {
			if job.Code == tasks.CodeBranched { // the ladder leaves this step to a person by design
				l.notef("retry in the branch: %v", l.Client.RetryInBranch(ctx, job.ID))
			}
		}})
		notDone, held := errors.AsType[*enqueue.NotDoneError](err)
		switch {
		case err == nil:
			return nil
		case !held: // Redis is restarting
			continue
		case notDone.Cause.ID != id || job.Status != tasks.StatusNeedsRecovery || verdicts == 3:
			return err
		}
		if verdicts++; verdicts == 1 {
			l.count(l.fault.name, func(c *count) { c.neededPerson++ })
		}
		l.T.Logf("%s needs a person after %s: %v", l.name, l.fault.name, err)
		l.notef("a person's verdict: %+v", l.resolve(job))
	}
	job, _ := l.Client.Job(l.Ctx, id)
	return fmt.Errorf("job %s is still %s %s: %s", id, job.Status, job.Code, job.Message)
}

// resolve tells cbq the truth, as a person who looked in the app would.
func (l *lane) resolve(job tasks.Job) rig.Result {
	l.redis.RLock()
	defer l.redis.RUnlock()
	sends, answered := l.App.Sends(), map[int]bool{}
	answers := answersOf(sends)
	for _, other := range allJobs(l.Ctx, l.Rig) {
		if send, whole := answers.of(other); whole {
			answered[send.Index] = true
		}
	}
	for _, send := range sends {
		if send.Prompt == job.Prompt && send.Ending == standin.Finished && !answered[send.Index] &&
			(send.ConversationID == job.ConversationID || job.ConversationID == "" && send.New) {
			if owner, _ := l.vouched.LoadOrStore(send.Index, job.ID); owner == job.ID { // twins in doubt may have one send between them
				return l.Run("resolve", job.ID, "--sent", "--conversation", send.ConversationID)
			}
		}
	}
	return l.Run("resolve", job.ID, "--not-sent")
}

// batch is the jobs that go with one fault.
type batch struct {
	*lane
	ids      []string
	midRound bool
	fails    int // how often the model fails the last job

	temporary bool   // all its jobs but the first are in a temporary chat
	chat      string // that chat's alias
}

// seeThrough sees a job to its end. While research is away a later job may go first, and come to hold the lane.
func (b *batch) seeThrough(id string) error {
	at, see := slices.Index(b.ids, id), b.see
	if b.temporary && at > 0 {
		see = b.seeTemporary
	}
	err := see(id)
	if stuck, is := errors.AsType[*enqueue.NotDoneError](err); is && slices.Contains(b.ids[at+1:], stuck.Cause.ID) {
		return cmp.Or(b.seeThrough(stuck.Cause.ID), see(id))
	}
	return err
}

// queue fills the batch.
func (b *batch) queue() {
	for len(b.ids) < jobsPerFault {
		if b.temporary && len(b.ids) > 0 {
			b.ids = append(b.ids, b.produce(b.nextTemporary()))
			continue
		}
		climbs := len(b.ids) == jobsPerFault-1 && b.fails > 0
		order, args := b.next(climbs)
		if climbs && !order.First {
			order.Fails, order.Prompt = b.fails, fmt.Sprintf("Prompt %d of %s fails %d times", b.ordered, b.name, b.fails)
			args = append(args[:len(args)-1], "--auto-recover", order.Prompt)
		} else if len(b.ids) == jobsPerFault-1 {
			b.fails = 0
		}
		b.ids = append(b.ids, b.produce(order, args))
	}
}

// moment queues the batch, and returns at a random moment of its last job's round.
func (b *batch) moment() {
	step := pick(b.dice, "round_prepared", "round_dispatching", "round_dispatching", "round_accepted")
	jitter := time.Duration(b.dice.IntN(4)*b.dice.IntN(20)) * time.Millisecond
	since := fmt.Sprint(time.Now().UnixMilli())
	b.queue()
	if b.fails > 0 {
		step = fmt.Sprintf("recovery_stage%d_started", 1+b.dice.IntN(b.fails))
	}
	b.redis.RLock()
	defer b.redis.RUnlock()
	ctx, cancel := context.WithTimeout(b.Ctx, healLimit)
	defer cancel()
	for event, err := range b.Client.Journal(ctx, since, true) {
		if err != nil || event.JobID == b.ids[len(b.ids)-1] && event.Type == step {
			break
		}
	}
	time.Sleep(jitter) // the randomness of the moment is the point
	lane, _ := b.Client.Lane(b.Ctx, b.name)
	b.midRound = lane.Head != nil && lane.Head.OpenRound() != nil
	b.notef("striking %s after %s", jitter, step)
}
