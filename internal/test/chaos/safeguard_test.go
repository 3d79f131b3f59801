package chaos

import (
	"context"
	"strconv"
	"syscall"
	"testing"
	"time"

	"cbq/enqueue"
	"cbq/internal/standin"
	"cbq/internal/test/testkit"
	"cbq/internal/test/testkit/rig"
	"cbq/tasks"
)

func allJobs(ctx context.Context, r *rig.Rig) map[string]tasks.Job {
	jobs := map[string]tasks.Job{}
	testkit.Eventually(r.T, "Redis to give every job", func() bool { // after a restart, the client may give an old refusal again
		for listed, err := range r.Client.Jobs(ctx, enqueue.Filter{}) {
			if err == nil {
				jobs[listed.ID], err = r.Client.Job(ctx, listed.ID)
			}
			if err != nil {
				return false
			}
		}
		return true
	})
	return jobs
}

// Each fault is played twice on a follow-up: with every safeguard, when the judge must find nothing, and
// with one switched off, when it must find the violation that the safeguard is there to prevent.
func TestJudgeCatchesEachSafeguardSwitchedOff(t *testing.T) {
	t.Parallel()
	sabotaged := mutant(t)
	for _, c := range []struct {
		safeguard, violation string
		fault                func(r *rig.Rig, off string, order func() string)
	}{
		{"write-ahead", duplicate, func(r *rig.Rig, off string, order func() string) {
			victim := r.Worker(off, "CBQ_CRASH_AT=after:page-commit")
			id := order()
			victim.Wait()
			r.ExpireLeases()
			r.Worker(off)
			r.Done(id)
		}},
		{"fence", duplicate, func(r *rig.Rig, off string, order func() string) {
			frozen := r.Worker(off, "CBQ_FREEZE_AT=before:page-commit", "--lease-ttl", "1m")
			id := order()
			frozen.Await(frozen.Stderr, "crashpoint: frozen")
			r.ExpireLeases()
			r.Worker(off)
			r.Done(id)
			r.Must(r.App.Person("").Type(r.Ctx, "Only a draft"))
			frozen.Signal(syscall.SIGCONT)
			frozen.Await(frozen.Stderr, "standing by")
			r.Done(order()) // whatever the stale worker sent has arrived before this
		}},
		{"attestation", wrongAnswer, func(r *rig.Rig, off string, order func() string) {
			other := r.App.Seed("other", standin.Turn{Prompt: "other", Answer: "Another conversation's answer."})
			gate := standin.NewGate()
			r.App.Script(func(send standin.Send) standin.Reply {
				return standin.Reply{Text: answerTo(send), BeforeFirstByte: gate}
			})
			victim := r.Worker(off)
			id := order()
			r.Accepted(id)
			victim.Kill()
			r.Must(r.App.Person("").Open(r.Ctx, other))
			gate.Open()
			r.ExpireLeases()
			r.Worker(off)
			r.Done(id)
		}},
	} {
		for _, off := range []string{"", c.safeguard} {
			t.Run(c.safeguard+"/off="+off, func(t *testing.T) {
				t.Parallel()
				r := rig.New(t, standin.Options{})
				if off != "" {
					r.Program = []string{sabotaged}
				}
				r.Profile("[timing]\nsteady = '200ms'")
				r.App.Script(func(send standin.Send) standin.Reply { return standin.Reply{Text: answerTo(send)} })
				orders := []ordered{{ID: r.Enqueue("--alias", "a", "first"), Alias: "a", Prompt: "first", First: true}}
				r.OK("worker", "--drain")
				c.fault(r, "SAFEGUARD_OFF="+off, func() string {
					orders = append(orders, ordered{ID: r.Enqueue("--conversation", "a", "next"), Alias: "a", Prompt: "next"})
					return orders[len(orders)-1].ID
				})

				v := judge(orders, r.App.Sends(), r.App.Branches(), allJobs(r.Ctx, r))
				if off == "" && len(v) > 0 || off != "" && len(v[c.violation]) == 0 {
					t.Fatalf("the judge found %v", v)
				}
			})
		}
	}
}

func TestJudgeNamesEachKindOfViolation(t *testing.T) {
	orders := []ordered{{ID: "j0", Alias: "a", Prompt: "p", First: true}, {ID: "j1", Alias: "b", Prompt: "p", First: true}, {ID: "j2", Alias: "a", Prompt: "q"}}
	for want, spoil := range map[string]func([]standin.Send, map[string]tasks.Job) []standin.Send{
		"": func(s []standin.Send, _ map[string]tasks.Job) []standin.Send { return s },
		duplicate: func(s []standin.Send, _ map[string]tasks.Job) []standin.Send {
			return append(s, standin.Send{Index: 3, Prompt: "q"})
		},
		misdirected: func(s []standin.Send, _ map[string]tasks.Job) []standin.Send { s[2].ConversationID = "B"; return s },
		disordered:  func(s []standin.Send, _ map[string]tasks.Job) []standin.Send { s[1].Index, s[2].Index = 2, 1; return s },
		wrongAnswer: func(s []standin.Send, _ map[string]tasks.Job) []standin.Send { s[2].Answer += " and more"; return s },
		wrongTool: func(s []standin.Send, _ map[string]tasks.Job) []standin.Send {
			s[2].Tool = standin.ToolSearch
			return s
		},
		lostJob: func(s []standin.Send, jobs map[string]tasks.Job) []standin.Send { delete(jobs, "j2"); return s[:2] },
	} {
		var sends []standin.Send
		jobs := map[string]tasks.Job{}
		for i, order := range orders {
			send := standin.Send{Index: i, Prompt: order.Prompt, New: order.First, ConversationID: []string{"A", "B", "A"}[i], Ending: standin.Finished}
			send.Answer = answerTo(send)
			sends, jobs[order.ID] = append(sends, send), tasks.Job{Status: tasks.StatusDone, Answer: send.Answer, ConversationID: send.ConversationID}
		}
		if v := judge(orders, spoil(sends, jobs), nil, jobs); want == "" && len(v) > 0 || want != "" && len(v[want]) != 1 {
			t.Errorf("want %q, and the judge found %v", want, v)
		}
	}
}

func TestJudgeSeesAStageThatRanTwice(t *testing.T) {
	orders := []ordered{{ID: "1", Alias: "a", Prompt: "p", First: true}, {ID: "2", Alias: "a", Prompt: "q", Fails: 1}}
	sends := []standin.Send{
		{Index: 0, Prompt: "p", ConversationID: "c", New: true, Answer: "P", Ending: standin.Finished},
		{Index: 1, Prompt: "q", ConversationID: "c"},
		{Index: 2, Prompt: "q.", ConversationID: "c", Answer: "Q", Ending: standin.Finished},
		{Index: 3, Prompt: "q.", ConversationID: "c"},
	}
	jobs := map[string]tasks.Job{
		"1": {Status: tasks.StatusDone, ConversationID: "c", Answer: "P"},
		"2": {Status: tasks.StatusDone, ConversationID: "c", Answer: "Q", Incident: &tasks.Incident{}},
	}
	if v := judge(orders, sends[:3], nil, jobs); len(v) > 0 {
		t.Errorf("a clean edit: %v", v)
	}
	if v := judge(orders, sends, []standin.Branch{{ParentID: "c"}}, jobs); len(v[duplicate]) != 2 {
		t.Errorf("a second edit and a stray branch: %v", v)
	}
}

func TestJudgeLetsAJobPassOnlyAConversationThatWaitsForAReport(t *testing.T) {
	orders := []ordered{{ID: "0", Alias: "a", Prompt: researchMark, First: true}, {ID: "2", Alias: "a"}, {ID: "1", Alias: "b", First: true}}
	passedAt := time.Now()
	for reportAfter, want := range map[time.Duration]int{time.Second: 0, -time.Second: 1} {
		var sends []standin.Send
		jobs := map[string]tasks.Job{}
		for i, chat := range []string{"A", "B", "A"} {
			send := standin.Send{Index: i, Prompt: []string{researchMark, "", ""}[i], New: i < 2, ConversationID: chat, Ending: standin.Finished, Received: passedAt}
			send.Answer = answerTo(send)
			sends = append(sends, send)
			jobs[strconv.Itoa(i)] = tasks.Job{Status: tasks.StatusDone, Answer: send.Answer, ConversationID: chat, FinishedAt: new(passedAt.Add(reportAfter))}
		}
		if v := judge(orders, sends, nil, jobs); len(v) != want || len(v[disordered]) != want {
			t.Errorf("with the report %s later, the judge found %v", reportAfter, v)
		}
	}
}
