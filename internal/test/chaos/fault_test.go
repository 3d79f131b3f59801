package chaos

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"time"

	"cbq/internal/keys"
	"cbq/internal/test/testkit"
	"cbq/internal/test/testkit/rig"
)

// fault is one way to hurt a lane. play reports whether it took effect.
type fault struct {
	name     string
	mustHeal bool // it is a fault of a worker, a socket or Redis
	play     func(*batch) bool
}

var faults = []fault{
	{"worker killed", true, func(b *batch) bool { return b.signal(syscall.SIGKILL).Wait().Code == -1 }},
	{"worker terminated", true, func(b *batch) bool { return b.signal(syscall.SIGTERM).Wait().Code == 0 }},
	{"worker frozen", true, func(b *batch) bool { return b.thaw(b.signal(syscall.SIGSTOP)) }},
	{"worker killed at a point", true, func(b *batch) bool { return b.atPoint("CBQ_CRASH_AT", "crashpoint: killed").Wait().Code == -1 }},
	{"worker frozen at a point", true, func(b *batch) bool { return b.thaw(b.atPoint("CBQ_FREEZE_AT", "crashpoint: frozen")) }},
	{"producer killed", true, (*batch).killProducer},
	{"CDP socket cut", true, func(b *batch) bool { b.moment(); return b.toBrowser.Cut() > 0 }},
	{"Redis restarted", true, (*batch).restartRedis},
	{"Redis unreachable", true, (*batch).isolateFromRedis},
	{"Redis reply lost", true, (*batch).loseReply},
	{"tab reloaded", false, func(b *batch) bool { return b.asPerson("reload") }},
	{"tab navigated", false, func(b *batch) bool { return b.asPerson("navigate") }},
	{"tab closed", false, (*batch).closeTab},
	{"tab crashed", false, (*batch).crashTab},
	{"browser restarted", false, func(b *batch) bool { b.moment(); b.browser.Restart(); return true }},
	{"person types", false, func(b *batch) bool { return b.asPerson("type") }},
	{"person sends", false, func(b *batch) bool { return b.asPerson("send") }},
}

func (b *batch) signal(signal syscall.Signal) *rig.Process {
	b.moment()
	worker := b.serving()
	worker.Signal(signal)
	return worker
}

// thaw wakes a frozen worker at a random moment after its standby has taken over.
func (b *batch) thaw(frozen *rig.Process) bool {
	testkit.Eventually(b.T, "the standby to take over", func() bool { return b.serving() != frozen })
	time.Sleep(time.Duration(b.dice.IntN(200)) * time.Millisecond)
	frozen.Signal(syscall.SIGCONT)
	return true
}

// atPoint gives the lane to a worker that will die, or freeze, at a random point of its first round.
func (b *batch) atPoint(variable, announcement string) *rig.Process {
	point := pick(b.dice, "before:", "after:") + pick(b.dice, "prepare", "page-type", "dispatch", "page-commit", "page-commit", "accept", "finish")
	b.notef("%s=%s", variable, point)
	for _, worker := range b.workers {
		worker.Signal(syscall.SIGTERM)
		worker.Wait()
	}
	victim := b.hire(variable + "=" + point)
	b.serving()
	b.staff()
	b.queue()
	victim.Await(victim.Stderr, announcement)
	b.midRound = point != "before:prepare" && point != "after:finish"
	return victim
}

func (b *batch) killProducer() bool {
	order, args := b.next(false)
	b.redis.RLock()
	died := b.Run(append([]string{"CBQ_CRASH_AT=" + pick(b.dice, "after:add", "before:issue")}, args...)...).Code == -1
	b.redis.RUnlock()
	b.ids = append(b.ids, b.produce(order, args))
	return died
}

func (b *batch) restartRedis() bool {
	b.moment()
	b.redis.Lock()
	defer b.redis.Unlock()
	b.Redis.Restart()
	return true
}

// isolateFromRedis cuts the lane's workers off until their lease has run out.
func (b *batch) isolateFromRedis() bool {
	b.moment()
	b.toRedis.Blackhole(true)
	defer b.toRedis.Blackhole(false)
	testkit.Eventually(b.T, "the lease to run out", func() bool {
		lane, err := b.Client.Lane(b.Ctx, b.name)
		return err == nil && lane.Worker == ""
	})
	return true
}

func (b *batch) loseReply() bool {
	dropped := b.toRedis.DropReply([]byte(keys.Step(pick(b.dice, "prepare", "dispatch", "accept", "finish"))))
	b.queue()
	select {
	case <-dropped:
		b.midRound = true
	case <-time.After(testkit.Patience):
	}
	return b.midRound
}

// tab waits for the moment, and returns the tab in which the lane works.
func (b *batch) tab() (id string) {
	b.moment()
	tabs, _ := b.browser.Tabs()
	if i := slices.IndexFunc(tabs, func(tab testkit.Tab) bool { return strings.HasPrefix(tab.URL, b.URL) }); i >= 0 {
		return tabs[i].ID
	}
	return "none"
}

func (b *batch) closeTab() bool {
	// A browser ends with its last tab.
	if tabs, _ := b.browser.Tabs(); !slices.ContainsFunc(tabs, func(tab testkit.Tab) bool { return tab.URL == "about:blank#spare" }) {
		if err := b.browser.Call("", "Target.createTarget", map[string]any{"url": "about:blank#spare", "background": true}, nil); err != nil {
			return false
		}
	}
	return b.browser.CloseTab(b.tab()) == nil
}

func (b *batch) crashTab() bool { return b.browser.CrashTab(b.tab()) == nil }

//go:embed person.js
var personScript string

func (b *batch) asPerson(act string) (acted bool) {
	tab := b.tab()
	words := fmt.Sprintf("%s something near prompt %d of %s", personSays, b.ordered, b.name)
	err := b.browser.Eval(tab, fmt.Sprintf("(%s)(%q, %q)", personScript, act, words), &acted)
	b.notef("a person would %s: %v, %v", act, acted, err)
	return acted
}
