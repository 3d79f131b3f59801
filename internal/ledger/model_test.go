package ledger_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"cbq/internal/ledger"
	"cbq/internal/ledger/admit"
	"cbq/internal/ledger/rounds"
	"cbq/internal/ledger/verbs"
	"cbq/internal/test/testkit"
	"cbq/tasks"
)

// The model is the design's rules for one lane, written without the ledger's code or its tables.
type model struct {
	jobs    []*modelJob
	threads []*modelThread
}

type modelJob struct {
	id, key string
	thread  *modelThread
	status  tasks.Status
	round   tasks.RoundState // of the open round; empty if there is none
	retries int
}

type modelThread struct {
	alias            string
	first            *modelJob
	bound, abandoned bool
}

func (j *modelJob) ended() bool {
	return j.status == "done" || j.status == "skipped" || j.status == "cancelled"
}

func (m *model) head() *modelJob {
	if i := slices.IndexFunc(m.jobs, func(j *modelJob) bool { return j.round != "" }); i >= 0 {
		return m.jobs[i]
	}
	if i := slices.IndexFunc(m.jobs, func(j *modelJob) bool { return !j.ended() }); i >= 0 {
		return m.jobs[i]
	}
	return nil
}

func (m *model) end(j *modelJob, status tasks.Status) {
	j.status, j.round = status, ""
	if j.thread.first != j || j.thread.bound {
		return
	}
	j.thread.abandoned = true
	for _, other := range m.jobs {
		if other.thread == j.thread && !other.ended() {
			other.status = "skipped"
		}
	}
}

// move is one thing that can be tried on a job: what the ledger does, when that must work, and its effect.
type move struct {
	name   string
	do     func(context.Context, *ledger.Ledger, *ledger.Record) error
	legal  func(*model, *modelJob) bool
	effect func(*model, *modelJob)
}

func inDoubt(j *modelJob) bool { return j.round == "uncertain" || j.round == "dispatching" }

func holding(h ledger.Hold) func(context.Context, *ledger.Ledger, *ledger.Record) error {
	return func(ctx context.Context, l *ledger.Ledger, r *ledger.Record) error { return rounds.Hold(ctx, l, r, h) }
}

var workerMoves = []move{
	{
		"prepare",
		func(ctx context.Context, l *ledger.Ledger, r *ledger.Record) error {
			return rounds.Prepare(ctx, l, r, ledger.Attempt{NewChat: r.ConversationID == ""})
		},
		func(m *model, j *modelJob) bool {
			return m.head() == j && j.round == "" && j.status != "failed" && (j.thread.bound || j.thread.first == j)
		},
		func(_ *model, j *modelJob) { j.status, j.round = "running", "prepared" },
	},
	{
		"dispatch",
		func(ctx context.Context, l *ledger.Ledger, r *ledger.Record) error {
			_, err := rounds.Dispatch(ctx, l, r)
			return err
		},
		func(_ *model, j *modelJob) bool { return j.round == "prepared" },
		func(_ *model, j *modelJob) { j.round = "dispatching" },
	},
	{
		"accept",
		func(ctx context.Context, l *ledger.Ledger, r *ledger.Record) error {
			return rounds.Accept(ctx, l, r, rounds.Sighting{Turn: ledger.Turn{MessageID: "m"}, ConversationID: "id of " + r.ConversationKey})
		},
		func(_ *model, j *modelJob) bool { return j.round != "" },
		func(_ *model, j *modelJob) {
			if j.round != "accepted" {
				j.status = "running"
			}
			j.round, j.thread.bound = "accepted", true
		},
	},
	{
		"abort",
		func(ctx context.Context, l *ledger.Ledger, r *ledger.Record) error {
			return rounds.Abort(ctx, l, r, "unsent")
		},
		func(_ *model, j *modelJob) bool { return j.round != "" && j.round != "accepted" },
		func(_ *model, j *modelJob) { j.status, j.round = "pending", "" },
	},
	{
		"finish",
		func(ctx context.Context, l *ledger.Ledger, r *ledger.Record) error {
			return rounds.Finish(ctx, l, r, rounds.Answer{Text: "answer to " + r.ID})
		},
		func(_ *model, j *modelJob) bool { return j.round == "accepted" },
		func(_ *model, j *modelJob) { j.status, j.round = "done", "" },
	},
	{
		"doubt",
		holding(ledger.Hold{Code: tasks.CodeSendUncertain, Uncertain: true}),
		func(_ *model, j *modelJob) bool { return !j.ended() && j.status != "failed" },
		func(_ *model, j *modelJob) {
			if j.status = "needs_recovery"; j.round != "" {
				j.round = "uncertain"
			}
		},
	},
	{
		"fail",
		holding(ledger.Hold{Code: tasks.CodeAppError}),
		func(_ *model, j *modelJob) bool { return !j.ended() },
		func(_ *model, j *modelJob) {
			// A job cannot fail, and so become free to retry, while its prompt may have been sent.
			if j.status = "needs_recovery"; j.round == "" || j.round == "accepted" {
				j.status, j.round = "failed", ""
			}
		},
	},
}

var personMoves = []move{
	{
		"skip",
		func(ctx context.Context, l *ledger.Ledger, r *ledger.Record) error { return verbs.Skip(ctx, l, r.ID) },
		func(_ *model, j *modelJob) bool { return !j.ended() && j.status != "running" && !inDoubt(j) },
		func(m *model, j *modelJob) { m.end(j, "skipped") },
	},
	{
		"cancel",
		func(ctx context.Context, l *ledger.Ledger, r *ledger.Record) error { return verbs.Cancel(ctx, l, r.ID) },
		func(_ *model, j *modelJob) bool { return !j.ended() && !inDoubt(j) },
		func(m *model, j *modelJob) { m.end(j, "cancelled") },
	},
	{
		"abandon",
		func(ctx context.Context, l *ledger.Ledger, r *ledger.Record) error {
			return verbs.Abandon(ctx, l, r.ID)
		},
		func(_ *model, j *modelJob) bool { return j.round != "" && j.status == "needs_recovery" },
		func(m *model, j *modelJob) { m.end(j, "skipped") },
	},
	{
		"retry",
		func(ctx context.Context, l *ledger.Ledger, r *ledger.Record) error { return verbs.Retry(ctx, l, r.ID) },
		func(_ *model, j *modelJob) bool {
			return j.status != "pending" && j.status != "running" && j.status != "done" &&
				(j.round == "" || j.round == "accepted") && (!j.thread.abandoned || j.thread.first == j)
		},
		func(_ *model, j *modelJob) {
			j.status, j.round, j.retries, j.thread.abandoned = "pending", "", j.retries+1, false
		},
	},
}

func TestLedgerAgreesWithAModel(t *testing.T) {
	t.Parallel()
	ctx, rdb := testkit.Context(t), testkit.Redis(t, "--appendonly", "no").Client()
	l, err := ledger.Open(ctx, rdb)
	must(t, err)
	stale := l.Fenced(func() map[string]string { return map[string]string{"{cbq}:lease:lane:default": "lost"} })
	taken := map[string]int{}

	for seed := range uint64(testkit.Size(30, 18)) {
		must(t, rdb.FlushAll(ctx).Err())
		dice, m := rand.New(rand.NewPCG(seed, 0)), &model{}
		for step := range 100 {
			what := fmt.Sprintf("seed %d, step %d", seed, step)
			if m.head() == nil || dice.IntN(8) == 0 {
				m.add(t, l, dice)
				m.compare(t, l, what+", add")
				continue
			}
			job, try := m.head(), workerMoves[dice.IntN(len(workerMoves))]
			if job.status != "needs_recovery" && dice.IntN(2) == 0 { // the next step of a sound round, so that runs get somewhere
				try = workerMoves[map[tasks.RoundState]int{"": 0, "prepared": 1, "dispatching": 2, "uncertain": 2, "accepted": 4}[job.round]]
			} else if dice.IntN(2) == 0 {
				try = personMoves[dice.IntN(len(personMoves))]
			}
			if dice.IntN(4) == 0 {
				job = m.jobs[dice.IntN(len(m.jobs))]
			}
			what += ", " + try.name + " on " + fmt.Sprintf("%+v", *job)
			record, err := l.Job(ctx, job.id)
			must(t, err)

			if dice.IntN(10) == 0 {
				_ = try.do(ctx, stale, record) // whatever it says, the comparison shows that it changed nothing
			} else if err := try.do(ctx, l, record); (err == nil) != try.legal(m, job) || err != nil && !errors.Is(err, ledger.ErrRefused) {
				t.Fatalf("%s: %v", what, err)
			} else if err == nil {
				try.effect(m, job)
				taken[try.name]++
			}
			m.compare(t, l, what)
		}
	}
	for _, move := range slices.Concat(workerMoves, personMoves) {
		if taken[move.name] < 5 {
			t.Errorf("%s was taken only %d times", move.name, taken[move.name])
		}
	}
}

// add enters a new conversation, a follow-up, or an earlier job's key again.
func (m *model) add(t *testing.T, l *ledger.Ledger, dice *rand.Rand) {
	job := &modelJob{id: ledger.NewID(), key: fmt.Sprint("key ", len(m.jobs)), status: "pending"}
	again := len(m.jobs) > 0 && dice.IntN(4) == 0
	switch {
	case again:
		job = m.jobs[dice.IntN(len(m.jobs))]
	case len(m.threads) == 0 || dice.IntN(3) == 0:
		job.thread = &modelThread{alias: fmt.Sprint("alias ", len(m.threads)), first: job}
		m.threads, m.jobs = append(m.threads, job.thread), append(m.jobs, job)
	default:
		if job.thread = m.threads[dice.IntN(len(m.threads))]; job.thread.abandoned {
			job.status = "skipped"
		}
		m.jobs = append(m.jobs, job)
	}
	spec := ledger.Spec{Target: ledger.Target{Name: job.thread.alias}}
	if job.thread.first == job {
		spec.Target = ledger.Target{New: true, Alias: job.thread.alias}
	}
	spec.ID, spec.Key, spec.Kind, spec.Prompt = job.id, job.key, tasks.KindPrompt, job.key
	if again {
		spec.ID = ledger.NewID()
	}
	ids, err := admit.Jobs(t.Context(), l, spec)
	if err != nil || ids[0] != job.id {
		t.Fatalf("add %+v: %v, %v", spec, ids, err)
	}
}

func (m *model) compare(t *testing.T, l *ledger.Ledger, what string) {
	t.Helper()
	var got, want []string
	for r, err := range l.Jobs(t.Context(), ledger.Filter{Lanes: []string{tasks.DefaultLane}}) {
		must(t, err)
		var round tasks.RoundState
		if open := r.OpenRound(); open != nil {
			round = open.State
		}
		sends := slices.DeleteFunc(slices.Clone(r.Rounds), func(round tasks.Round) bool { return round.State == "prepared" || round.State == "aborted_precommit" })
		if len(sends) > 1+m.jobs[len(got)].retries {
			t.Fatalf("%s: job %s was sent more often than a person asked: %+v", what, r.ID, r.Rounds)
		}
		got = append(got, fmt.Sprint(r.ID, " ", r.Status, " ", round, " ", r.ConversationID != ""))
	}
	for _, j := range m.jobs {
		want = append(want, fmt.Sprint(j.id, " ", j.status, " ", j.round, " ", j.thread.bound))
	}
	if !slices.Equal(got, want) {
		t.Fatalf("%s:\nledger %q\nmodel  %q", what, got, want)
	}
	head, err := l.Head(t.Context(), tasks.DefaultLane)
	must(t, err)
	if wanted := m.head(); (head == nil) != (wanted == nil) || head != nil && head.ID != wanted.id {
		t.Fatalf("%s: the head is %+v, want %+v", what, head, wanted)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
