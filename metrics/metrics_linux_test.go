package metrics_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hibiken/asynq"
	"github.com/redis/go-redis/v9"

	"cbq/enqueue"
	"cbq/internal/keys"
	"cbq/internal/ledger"
	"cbq/internal/ledger/lanes"
	"cbq/internal/ledger/rounds"
	"cbq/internal/ledger/verbs"
	"cbq/internal/test/testkit"
	"cbq/metrics"
	"cbq/tasks"
)

type fixture struct {
	*testing.T
	*ledger.Ledger
	ctx    context.Context
	server *testkit.RedisServer
	client *enqueue.Client
}

func newFixture(t *testing.T) (f fixture) {
	t.Parallel()
	f.T, f.ctx, f.server = t, testkit.Context(t), testkit.Redis(t)
	var err error
	f.Ledger, err = ledger.Open(f.ctx, f.server.Client())
	f.must(err)
	f.client, err = enqueue.New(f.ctx, f.Redis)
	f.must(err)
	return f
}

func (f fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f fixture) add() *ledger.Record {
	job, err := f.client.Enqueue(f.ctx, enqueue.Request{Prompt: "a secret"})
	f.must(err)
	r, err := f.Job(f.ctx, job.ID)
	f.must(err)
	return r
}

func (f fixture) dispatch(r *ledger.Record) {
	f.must(rounds.Prepare(f.ctx, f.Ledger, r, ledger.Attempt{NewChat: true}))
	_, err := rounds.Dispatch(f.ctx, f.Ledger, r)
	f.must(err)
}

func (f fixture) scrape() *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	metrics.Handler(f.Ledger).ServeHTTP(response, httptest.NewRequestWithContext(f.ctx, http.MethodGet, "/metrics", http.NoBody))
	return response
}

// want scrapes, and looks for lines in which $L stands for the lane's label.
func (f fixture) want(lines ...string) string {
	f.Helper()
	text := f.scrape().Body.String()
	for _, line := range lines {
		if line = strings.Replace(line, "$L", `lane="default"`, 1); !strings.Contains(text, "\n"+line+"\n") {
			f.Errorf("no line %s", line)
		}
	}
	return text
}

func TestEveryNumberComesFromTheLedger(t *testing.T) {
	f := newFixture(t)
	for range 2 {
		f.must(lanes.Announce(f.ctx, f.Ledger, "default", ledger.Setup{Host: "here", CDP: "there"}))
	}
	answered, failed, doubted := f.add(), f.add(), f.add()
	f.add()

	f.dispatch(answered)
	f.must(rounds.Abort(f.ctx, f.Ledger, answered, "unsent"))
	f.dispatch(answered)
	f.must(rounds.Accept(f.ctx, f.Ledger, answered, rounds.Sighting{ConversationID: "chat-1"}))
	f.must(rounds.Finish(f.ctx, f.Ledger, answered, rounds.Answer{Text: "a secret", Proof: tasks.ProofDOM}))
	f.must(rounds.Hold(f.ctx, f.Ledger, failed, ledger.Hold{Code: tasks.CodeAppError, AutoSkip: true}))
	f.dispatch(doubted)
	for _, message := range []string{"first look", "second look"} {
		f.must(rounds.Hold(f.ctx, f.Ledger, doubted, ledger.Hold{Code: tasks.CodeSendUncertain, Message: message, Uncertain: true}))
	}

	f.server.Restart()
	text := f.want(
		`cbq_jobs{$L,status="pending"} 1`, `cbq_jobs{$L,status="done"} 1`, `cbq_jobs{$L,status="skipped"} 1`, `cbq_jobs{$L,status="parked"} 0`,
		`cbq_uncertain_rounds{$L} 1`, `cbq_held_jobs{code="SEND_UNCERTAIN",$L} 1`, `cbq_held_jobs{code="APP_ERROR",$L} 0`,
		`cbq_holds_total{code="SEND_UNCERTAIN",$L} 1`, `cbq_holds_total{code="APP_ERROR",$L} 1`,
		`cbq_rounds_total{$L,outcome="accepted"} 1`, `cbq_rounds_total{$L,outcome="aborted_precommit"} 1`,
		`cbq_rounds_total{$L,outcome="uncertain"} 1`, `cbq_rounds_total{$L,outcome="rejected"} 0`,
		`cbq_answers_total{$L,proof="dom"} 1`, `cbq_answers_total{$L,proof="stream"} 0`, `cbq_lease_takeovers_total{$L} 1`,
		`cbq_queue_wait_seconds_count{$L} 2`, `cbq_overhead_seconds_count{$L} 1`, `cbq_answer_seconds_bucket{$L,le="3600"} 1`,
		`cbq_worker_present{$L} 0`, `cbq_browser_present{$L} 0`, `cbq_lane_paused{$L} 0`,
		`asynq_tasks_enqueued_total{queue="default",state="pending"} 4`,
	)
	for _, unwanted := range []string{"secret", "chat-1", doubted.ID, "age_seconds{lane=\"default\"} 0\n"} {
		if strings.Contains(text, unwanted) {
			t.Errorf("the scrape has %q", unwanted)
		}
	}
	lint := exec.Command("promtool", "check", "metrics")
	lint.Stdin = strings.NewReader(text)
	if said, err := lint.CombinedOutput(); err != nil {
		t.Errorf("promtool: %v\n%s", err, said)
	}

	f.must(verbs.Abandon(f.ctx, f.Ledger, doubted.ID))
	f.want(`cbq_uncertain_rounds{$L} 0`, `cbq_oldest_hold_age_seconds{$L} 0`, `cbq_rounds_total{$L,outcome="uncertain"} 1`)
	f.server.Kill()
	if code := f.scrape().Code; code != http.StatusServiceUnavailable {
		t.Errorf("without Redis a scrape gives %d", code)
	}
}

func TestPoolsDelaysAndPaceRaiseNoAlarm(t *testing.T) {
	f := newFixture(t)
	for _, request := range []enqueue.Request{{Prompt: "later", NotBefore: time.Now().Add(time.Hour)}, {Prompt: "anywhere", Pool: "p"}} {
		_, err := f.client.Enqueue(f.ctx, request)
		f.must(err)
	}
	f.must(rounds.Hold(f.ctx, f.Ledger, f.add(), ledger.Hold{Code: tasks.CodePaced}))
	text := f.want(`cbq_held_jobs{code="PACED",$L} 1`, `cbq_oldest_hold_age_seconds{$L} 0`, `cbq_oldest_pending_age_seconds{$L} 0`,
		`cbq_jobs{lane="pool:p",status="pending"} 1`, `cbq_worker_present{lane="pool:p"} 0`)
	if strings.Contains(text, `cbq_browser_present{lane="pool:p"}`) {
		t.Error("a pool has a browser")
	}
	f.add()
	if strings.Contains(f.want(), "cbq_oldest_pending_age_seconds{lane=\"default\"} 0\n") {
		t.Error("a job that is due has no age behind one that is not")
	}
}

func TestC33TaskWithoutItsHash(t *testing.T) {
	f := newFixture(t)
	archived, pending := f.add(), f.add()
	f.add()
	f.must(asynq.NewInspectorFromRedisClient(f.Redis).ArchiveTask("default", archived.ID))
	if gone := f.Redis.Del(f.ctx, "asynq:{default}:t:"+archived.ID, "asynq:{default}:t:"+pending.ID).Val(); gone != 2 {
		t.Fatalf("deleted %d hashes", gone)
	}
	f.want(`cbq_jobs{$L,status="pending"} 3`, `asynq_queue_size{queue="default"} 1`)
}

func TestScrapeCostsTheSameWithManyJobs(t *testing.T) {
	f := newFixture(t)
	f.add()
	cost := func() (commands, bytes int) {
		f.scrape() // loads the scripts
		f.must(f.Redis.ConfigResetStat(f.ctx).Err())
		f.scrape()
		stats := f.Redis.InfoMap(f.ctx, "stats")
		commands, _ = strconv.Atoi(stats.Item("Stats", "total_commands_processed"))
		bytes, _ = strconv.Atoi(stats.Item("Stats", "total_net_output_bytes"))
		return commands, bytes
	}
	fewCommands, fewBytes := cost()

	// The indexes of 100,000 jobs. To fetch either them or the jobs would show in the cost.
	many := make([]redis.Z, 50_000)
	for i := range many {
		many[i] = redis.Z{Score: float64(10 + i), Member: fmt.Sprint("job", i)}
	}
	for _, set := range []string{keys.Jobs, keys.LaneStatus("default", "pending"), keys.LaneStatus("default", "done")} {
		f.must(f.Redis.ZAdd(f.ctx, set, many...).Err())
	}
	f.want(`cbq_jobs{$L,status="pending"} 50001`, `cbq_jobs{$L,status="done"} 50000`)
	if commands, bytes := cost(); commands == 0 || commands != fewCommands || bytes > fewBytes+100 {
		t.Errorf("a scrape took %d commands and %d bytes, and with one job %d and %d", commands, bytes, fewCommands, fewBytes)
	}
}
