package ledger_test

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hibiken/asynq"

	"cbq/internal/keys"
	"cbq/internal/ledger"
	"cbq/internal/ledger/admit"
	"cbq/internal/ledger/forget"
	"cbq/internal/ledger/lanes"
	"cbq/internal/ledger/rounds"
	"cbq/internal/ledger/verbs"
	"cbq/internal/test/testkit"
	"cbq/tasks"
)

func newChat(prompt string) ledger.Spec {
	spec := ledger.Spec{Target: ledger.Target{New: true}}
	spec.ID, spec.Kind, spec.Prompt = ledger.NewID(), tasks.KindPrompt, prompt
	return spec
}

func TestContentIsChunkedAndKeptWhileAJobNeedsIt(t *testing.T) {
	t.Parallel()
	ctx, rdb := testkit.Context(t), testkit.Redis(t).Client()
	l, err := ledger.Open(ctx, rdb)
	must(t, err)
	content := bytes.Repeat([]byte("\x00\xff\xfe any bytes"), 200_000)
	file, err := l.Put(ctx, "a.bin", bytes.NewReader(content))
	must(t, err)
	expires := func() bool { return rdb.TTL(ctx, keys.Blob(file.SHA256)).Val() > 0 }
	if !expires() || rdb.HStrLen(ctx, keys.Blob(file.SHA256), "0").Val() != 1<<20 {
		t.Fatal("content that no job names must expire, and come in chunks of 1 MiB")
	}

	specs := []ledger.Spec{newChat("one"), newChat("two")}
	for i := range specs {
		specs[i].Attachments = []tasks.File{file}
	}
	ids, err := admit.Jobs(ctx, l, specs...)
	must(t, err)
	_, err = l.Put(ctx, "again.bin", bytes.NewReader(content))
	must(t, err)
	for _, id := range ids {
		var read bytes.Buffer
		if must(t, l.Get(ctx, file, &read)); expires() || !bytes.Equal(read.Bytes(), content) {
			t.Fatalf("the content is not kept whole for job %s", id)
		}
		r, err := l.Job(ctx, id)
		must(t, err)
		must(t, rounds.Prepare(ctx, l, r, ledger.Attempt{NewChat: true}))
		must(t, rounds.Accept(ctx, l, r, rounds.Sighting{ConversationID: id}))
		must(t, rounds.Finish(ctx, l, r, rounds.Answer{}))
	}
	if !expires() {
		t.Fatal("the content outlives its last job")
	}
	must(t, rdb.HSet(ctx, keys.Blob(file.SHA256), "1", "damaged").Err())
	if err := l.Get(ctx, file, &bytes.Buffer{}); err == nil {
		t.Fatal("damaged content was read without an error")
	}
}

func TestRacingProducersGetOneJobForAKeyAndOneOwnerForAnAlias(t *testing.T) {
	t.Parallel()
	ctx := testkit.Context(t)
	l, err := ledger.Open(ctx, testkit.Redis(t).Client())
	must(t, err)
	var racers sync.WaitGroup
	for i := range 16 {
		racers.Go(func() {
			keyed, named := newChat("keyed"), newChat(fmt.Sprint("named ", i))
			keyed.Key, named.Target.Alias = "k", "a"
			_, _ = admit.Jobs(ctx, l, named) // all but one are refused
			if _, err := admit.Jobs(ctx, l, keyed); err != nil {
				t.Error(err)
			}
		})
	}
	racers.Wait()
	if n, err := l.Count(ctx, tasks.DefaultLane, tasks.StatusPending); n != 2 || err != nil {
		t.Fatalf("%d jobs, %v", n, err)
	}
}

func TestListingsMergeLanesInOrderAcrossPages(t *testing.T) {
	t.Parallel()
	ctx := testkit.Context(t)
	l, err := ledger.Open(ctx, testkit.Redis(t, "--appendonly", "no").Client())
	must(t, err)
	var specs []ledger.Spec
	for i := range 600 {
		specs = append(specs, newChat("p"))
		specs[i].Lane = fmt.Sprint("lane", i%7%2)
	}
	want, err := admit.Jobs(ctx, l, specs...)
	must(t, err)
	for _, newest := range []bool{false, true} {
		var got []string
		for r, err := range l.Jobs(ctx, ledger.Filter{Statuses: []tasks.Status{tasks.StatusPending}, Newest: newest}) {
			must(t, err)
			got = append(got, r.ID)
		}
		if !slices.Equal(got, want) {
			t.Fatalf("newest first %v: %d jobs, out of order or incomplete", newest, len(got))
		}
		slices.Reverse(want)
	}
}

func TestALongJournalOfAJobStaysWholeAndInOrder(t *testing.T) {
	t.Parallel()
	ctx := testkit.Context(t)
	l, err := ledger.Open(ctx, testkit.Redis(t, "--appendonly", "no").Client())
	must(t, err)
	ids, err := admit.Jobs(ctx, l, newChat("p"))
	must(t, err)
	want := []string{"job_enqueued"}
	for range 17 {
		must(t, errors.Join(verbs.Park(ctx, l, ids[0]), verbs.Unpark(ctx, l, ids[0])))
		want = append(want, "job_parked", "job_unparked")
		events, err := l.JobJournal(ctx, ids[0])
		if err != nil || !slices.EqualFunc(events, want, func(e tasks.Event, kind string) bool { return e.Type == kind && e.JobID == ids[0] }) {
			t.Fatalf("after %d events the journal is %v: %v", len(want), events, err)
		}
	}
}

func TestAWorkerNeverActsOnWhatItOnlyRemembers(t *testing.T) {
	t.Parallel()
	ctx := testkit.Context(t)
	person, err := ledger.Open(ctx, testkit.Redis(t, "--appendonly", "no").Client())
	must(t, err)
	worker := person.Fenced(func() map[string]string { return nil })
	ids, err := admit.Jobs(ctx, person, newChat("p"))
	must(t, err)
	r, err := worker.Job(ctx, ids[0])
	must(t, err)
	for _, paused := range []bool{true, false} {
		_, err := worker.Lane(ctx, r.Lane)
		must(t, errors.Join(err, lanes.SetPaused(ctx, person, r.Lane, paused)))
		if err := rounds.Prepare(ctx, worker, r, ledger.Attempt{NewChat: true}); errors.Is(err, ledger.ErrRefused) != paused {
			t.Fatalf("with the lane paused %v since it was read: %v", paused, err)
		}
	}
	must(t, verbs.Cancel(ctx, person, r.ID))
	if _, err := rounds.Dispatch(ctx, worker, r); !errors.Is(err, ledger.ErrRefused) {
		t.Fatalf("a cancelled job was dispatched: %v", err)
	}
}

func TestARecordThatIsSpeltOtherwiseIsForgottenToo(t *testing.T) {
	t.Parallel()
	ctx, rdb := testkit.Context(t), testkit.Redis(t, "--appendonly", "no").Client()
	l, err := ledger.Open(ctx, rdb)
	must(t, err)
	ids, err := admit.Jobs(ctx, l, newChat("one"))
	must(t, err)
	must(t, verbs.Skip(ctx, l, ids[0]))
	records := []string{keys.Job(ids[0]), keys.Conversation(ids[0])}
	for _, key := range records {
		must(t, rdb.Set(ctx, key, strings.TrimSuffix(rdb.Get(ctx, key).Val(), "}")+`,"of_another_build":1}`, 0).Err())
	}
	plan, err := forget.Select(ctx, l, forget.Selection{Job: ids[0]})
	must(t, err)
	_, err = forget.Erase(ctx, l, plan)
	if must(t, err); rdb.Exists(ctx, records...).Val() > 0 {
		t.Errorf("the step that deleted the records wrote them back: %q", rdb.MGet(ctx, records...).Val())
	}
}

func TestLaterFormatIsRefused(t *testing.T) {
	t.Parallel()
	ctx, rdb := testkit.Context(t), testkit.Redis(t).Client()
	must(t, rdb.HSet(ctx, keys.Meta, "format", "99").Err())
	if _, err := ledger.Open(ctx, rdb); err == nil || !strings.Contains(err.Error(), "upgrade cbq") {
		t.Fatal(err)
	}
}

func TestCatchingUpPastTheBrowsersNotesDoubtsEveryEarlierJob(t *testing.T) {
	t.Parallel()
	ctx := testkit.Context(t)
	l, err := ledger.Open(ctx, testkit.Redis(t).Client())
	must(t, err)
	ids, err := admit.Jobs(ctx, l, newChat("forgotten by the browser"), newChat("noted"), newChat("not yet sent"))
	must(t, err)
	doubted, lost, err := rounds.CatchUp(ctx, l, tasks.DefaultLane, []ledger.Commit{{Count: 2, Job: ids[1], Round: "r2"}, {Count: 3, Job: "gone", Round: "r3"}})
	if err != nil || !slices.Equal(doubted, ids[:2]) || !slices.Equal(lost, []string{"gone"}) {
		t.Fatal(doubted, lost, err)
	}
}

func TestTasksKeepTheirOrderAndAreReissuedAPageAtATime(t *testing.T) {
	t.Parallel()
	ctx, rdb := testkit.Context(t), testkit.Redis(t).Client()
	l, err := ledger.Open(ctx, rdb)
	must(t, err)
	specs := make([]ledger.Spec, 300)
	for i := range specs {
		specs[i] = newChat("p")
		specs[i].Lane = "a"
	}
	ids, err := admit.Jobs(ctx, l, specs...)
	must(t, err)
	inspector := asynq.NewInspectorFromRedisClient(rdb)
	wantQueued := func(want []string) {
		t.Helper()
		queued, err := inspector.ListPendingTasks("a", asynq.PageSize(1000))
		must(t, err)
		if !slices.EqualFunc(queued, want, func(task *asynq.TaskInfo, id string) bool { return task.ID == id }) {
			t.Fatalf("the queue has %d tasks, and not these %d in their order", len(queued), len(want))
		}
	}
	wantQueued(ids)

	must(t, inspector.DeleteTask("a", ids[299]))
	var cursor int64
	for _, want := range [][]string{ids[:299], ids, ids} {
		_, err := lanes.Reissue(ctx, l, "a", &cursor)
		must(t, err)
		wantQueued(want)
	}
}

func TestQueueThatWasDeletedComesBack(t *testing.T) {
	t.Parallel()
	ctx, rdb := testkit.Context(t), testkit.Redis(t).Client()
	l, err := ledger.Open(ctx, rdb)
	must(t, err)
	_, err = admit.Jobs(ctx, l, newChat("p"))
	must(t, err)
	inspector := asynq.NewInspectorFromRedisClient(rdb)
	must(t, inspector.DeleteQueue(tasks.DefaultLane, true))
	for range 2 {
		_, err := lanes.Reissue(ctx, l, tasks.DefaultLane, new(int64))
		must(t, err)
	}
	if queued, err := inspector.ListPendingTasks(tasks.DefaultLane); len(queued) != 1 {
		t.Fatal(queued, err)
	}
}
