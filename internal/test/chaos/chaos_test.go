package chaos

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"cbq/internal/standin"
	"cbq/internal/test/testkit/rig"
	"cbq/tasks"
)

var (
	seed     = flag.Uint64("seed", 1, "decides the jobs and the faults; their timing is the machine's")
	rounds   = flag.Int("rounds", 54, "how many jobs to run")
	lanes    = flag.Int("lanes", 2, "how many lanes share them")
	leaseTTL = flag.Duration("lease-ttl", 2*time.Second, "the workers' lease")
)

// world is one run: an app with one account, a Redis, and some lanes.
type world struct {
	*rig.Rig
	lanes []*lane
	redis sync.RWMutex // written while Redis restarts

	mu      sync.Mutex
	orders  []ordered
	tally   map[string]*count // by fault
	replies int
	twisted map[string]int // replies, by quirk

	temporaryHolds map[string]tasks.Code // by job, the latest that needed a person

	reportsDue atomic.Int32

	vouched sync.Map // by a send's index, the job whose send a person has said it is
}

type count struct{ fired, midRound, neededPerson int }

func TestChaos(t *testing.T) {
	w := &world{Rig: rig.Bare(t), tally: map[string]*count{}, twisted: map[string]int{}, temporaryHolds: map[string]tasks.Code{}}
	w.Ctx = t.Context()
	w.Serve(standin.Options{})
	w.Profile("[timing]\nsteady = '400ms'\naccept = '5s'\nstable_id = '5s'\nidle = '5s'\nlook_again = '500ms'")
	w.App.Script(w.reply)
	t.Logf("seed %d, %d rounds", *seed, *rounds)
	t.Cleanup(w.keepWreckage)

	for _, f := range faults {
		w.tally[f.name] = &count{}
	}
	for i := range *lanes {
		w.lanes = append(w.lanes, newLane(w, i))
	}
	began := time.Now()
	t.Run("lanes", func(t *testing.T) {
		var driven sync.WaitGroup
		for _, l := range w.lanes {
			driven.Go(func() { l.drive(t, *rounds/len(w.lanes)) })
		}
		driven.Wait()
	})

	jobs := allJobs(w.Ctx, w.Rig)
	v := judge(w.orders, w.App.Sends(), w.App.Branches(), jobs)
	t.Log(w.report(jobs, v, time.Since(began)))
	for kind, found := range v {
		t.Errorf("%s: %s", kind, strings.Join(found[:min(len(found), 10)], "; "))
	}
	var mustHeal count
	for _, f := range faults {
		c := w.tally[f.name]
		if c.fired == 0 {
			t.Errorf("the fault %q never fired", f.name)
		}
		if f.mustHeal {
			mustHeal.fired, mustHeal.neededPerson = mustHeal.fired+c.fired, mustHeal.neededPerson+c.neededPerson
		}
	}
	if len(w.twisted) <= len(quirks)+len(hintOf) {
		t.Errorf("of the quirks, the tools and temporary chats, only these were played: %v", w.twisted)
	}
	if 100*mustHeal.neededPerson > mustHeal.fired {
		t.Errorf("%d of %d worker, socket and Redis faults needed a person", mustHeal.neededPerson, mustHeal.fired)
	}
}

// reply streams each answer for long enough to be struck, by one of the app's transports, and changes the
// layout and the readability of the stream and the record for later page loads.
func (w *world) reply(send standin.Send) standin.Reply {
	dice := rand.New(rand.NewPCG(*seed, uint64(send.Index)))
	w.App.Configure(func(o *standin.Options) {
		o.Layout, o.TreeRecord = pick(dice, standin.Classic, standin.September), dice.IntN(3) == 0
		o.Tools.Chips = dice.IntN(4) == 0
		hidden, mayHideRecord := dice.IntN(10), w.reportsDue.Load() == 0
		o.OpaqueStream, o.HideRecord, o.HideStream = hidden < 2 && mayHideRecord, hidden == 2 && mayHideRecord, hidden == 3
	})
	if w.fails(send) {
		return standin.Reply{Error: "Something went wrong"}
	}
	return w.twist(standin.Reply{
		Text: answerTo(send), Delay: time.Duration(10+dice.IntN(40)) * time.Millisecond,
		Transport: pick(dice, standin.Direct, standin.Direct, standin.WebSocketHandoff, standin.ResumeHandoff),
	}, send)
}

var failureMark = regexp.MustCompile(`fails (\d)`)

// fails reports whether the model fails a send: a marked prompt fails that many times.
func (w *world) fails(send standin.Send) bool {
	mark := failureMark.FindStringSubmatch(send.Prompt)
	if mark == nil {
		return false
	}
	_, prompt, _ := strings.Cut(send.Prompt, "Prompt")
	prompt, tries := "Prompt"+strings.TrimRight(prompt, "."), 0
	for _, earlier := range w.App.Sends()[:send.Index] {
		if strings.Contains(earlier.Prompt, prompt) {
			tries++
		}
	}
	return tries < int(mark[1][0]-'0')
}

func pick[T any](dice *rand.Rand, choices ...T) T { return choices[dice.IntN(len(choices))] }

func (w *world) count(fault string, change func(*count)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change(w.tally[fault])
}

func (w *world) report(jobs map[string]tasks.Job, v verdict, took time.Duration) string {
	var text strings.Builder
	proofs, roundCount := map[tasks.Proof]int{}, 0
	for _, job := range jobs {
		proofs[job.Proof]++
		roundCount += len(job.Rounds)
	}
	fmt.Fprintf(&text, "\nseed %d: %d jobs, %d rounds, %d sends, proofs %v, in %s\n", *seed, len(jobs), roundCount, len(w.App.Sends()), proofs, took.Round(time.Second))
	ladders := map[int]int{}
	for _, order := range w.orders {
		ladders[order.Fails]++
	}
	fmt.Fprintf(&text, "failed turns rescued by an edit: %d, a resend: %d, a branch: %d\n", ladders[1], ladders[2], ladders[3])
	fmt.Fprintf(&text, "%-28s %6s %10s %16s\n", "fault", "fired", "mid-round", "needed a person")
	var all count
	for _, name := range slices.Sorted(maps.Keys(w.tally)) {
		c := w.tally[name]
		all = count{all.fired + c.fired, all.midRound + c.midRound, all.neededPerson + c.neededPerson}
		fmt.Fprintf(&text, "%-28s %6d %10d %16d\n", name, c.fired, c.midRound, c.neededPerson)
	}
	fmt.Fprintf(&text, "%-28s %6d %10d %16d\n", "all", all.fired, all.midRound, all.neededPerson)
	for _, name := range slices.Sorted(maps.Keys(w.twisted)) {
		fmt.Fprintf(&text, "%-28s %6d\n", name, w.twisted[name])
	}
	fmt.Fprintf(&text, "besides, jobs in temporary chats that needed a person: %v\n", slices.Sorted(maps.Values(w.temporaryHolds)))
	for _, kind := range []string{duplicate, misdirected, disordered, wrongAnswer, wrongTool, lostJob} {
		fmt.Fprintf(&text, "%s: %d\n", kind, len(v[kind]))
	}
	return text.String()
}

// keepWreckage adds to the journal and the server's log, which the rig keeps.
func (w *world) keepWreckage() {
	if !w.T.Failed() {
		return
	}
	dir := w.Wreckage()
	_ = os.WriteFile(filepath.Join(dir, "rerun.txt"), fmt.Appendf(nil, "make chaos SEED=%d ROUNDS=%d\n", *seed, *rounds), 0o600)
	_ = os.RemoveAll(filepath.Join(dir, "redis"))
	_ = os.CopyFS(filepath.Join(dir, "redis"), os.DirFS(w.Redis.Dir))
	for _, l := range w.lanes {
		_ = os.WriteFile(filepath.Join(dir, l.name+".log"), []byte(l.log.String()), 0o600)
	}
}
