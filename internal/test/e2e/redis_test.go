package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"cbq/internal/keys"
	"cbq/internal/standin"
	"cbq/internal/test/testkit"
	"cbq/internal/test/testkit/rig"
	"cbq/tasks"
)

func TestC29AnswerOutlivesAnOutageOfRedis(t *testing.T) {
	r, add := crashRig(t, standin.Options{})
	proxy := testkit.Proxy(t, r.Redis.Addr)
	worker := r.Worker("--redis", "redis://"+proxy.Addr, "--lease-ttl", "2s")
	reply, gate := halted("Finished while Redis was away.")
	add("outage", reply)
	id := start(r, "a", "outage")
	r.Accepted(id)

	// The outage outlasts cbq's leases and, as one of 45 s would, asynq's.
	proxy.Blackhole(true)
	worker.Await(worker.Stderr, "lease lost")
	gate.Open()
	r.Must(r.Redis.Client().Do(r.Ctx, "ZADD", "asynq:{default}:lease", "XX", 1, id).Err())
	proxy.Blackhole(false)
	wantSentOnce(r, id)
	wantEqual(t, "proof", r.Job(id).Proof, tasks.ProofStream)

	var waiter *rig.Process
	job := midAnswer(r, add, "a", "restart", func(id string) {
		waiter = r.Start("wait", id)
		testkit.Eventually(t, "the waiter to subscribe", func() bool {
			return r.Redis.Client().PubSubNumSub(r.Ctx, "{cbq}:changed:default").Val()["{cbq}:changed:default"] == 2
		})
		r.Redis.Restart()
	})
	wantEqual(t, "what a waiter printed", waiter.Wait().Stdout, job.Answer+"\n")
}

func TestLostReplyDuplicatesNoJobAndRefusesNoStep(t *testing.T) {
	r, _ := crashRig(t, standin.Options{})
	proxy := testkit.Proxy(t, r.Redis.Addr)
	r.Env["CBQ_REDIS_URL"] = "redis://" + proxy.Addr
	worker := r.Worker()
	r.Done(r.Enqueue("--alias", "a", "start")) // Redis now knows the scripts
	events := []string{"job_enqueued", "round_prepared", "round_dispatching", "round_accepted", "job_done"}
	for _, step := range []string{"add", "prepare", "dispatch", "accept", "finish"} {
		dropped := proxy.DropReply([]byte(keys.Step(step)))
		id := r.Enqueue("--conversation", "a", "lose the reply to "+step)
		wantSentOnce(r, id)
		select {
		case <-dropped:
		case <-r.Ctx.Done():
			t.Fatalf("no reply to %s was dropped", step)
		}
		wantEqual(t, "journal", strings.Join(r.Events(id), " "), strings.Join(events, " "))
	}
	wantEqual(t, "jobs", strings.Count(r.OK("jobs", "--json"), "\n"), len(events)+1)
	wantEqual(t, "a step was refused", strings.Contains(worker.Stderr.String(), "looking again"), false)
}

func TestRestoredBackupCatchesUpAndResendsNothing(t *testing.T) {
	r, _ := crashRig(t, standin.Options{})
	known := start(r, "a", "before the backup")
	r.OK("worker", "--drain")
	ids := []string{follow(r, "a", "continue"), follow(r, "a", "continue"), start(r, "b", "new chat"), follow(r, "b", "in it")}
	backup := r.Redis.Backup()
	lost := follow(r, "a", "after the backup")
	r.OK("worker", "--drain")
	sent := r.App.Sends()

	r.Redis.Restore(backup)
	wantEqual(t, "restored", r.Job(ids[0]).Status, tasks.StatusPending)
	for _, point := range []string{"before:catch-up", "after:catch-up", "after:adopt"} {
		r.Exits(-1, "CBQ_CRASH_AT="+point, "worker", "--drain")
		r.ExpireLeases()
	}
	wantContains(t, r.OK("journal"), "ledger_caught_up", lost)
	r.OK("worker", "--drain")
	for i, id := range append([]string{known}, ids...) {
		job := r.Done(id)
		wantAnswer(t, job, sent[i].Answer)
		wantEqual(t, "conversation", job.ConversationID, sent[i].ConversationID)
	}
	wantEqual(t, "sends", len(r.App.Sends()), len(sent))
	r.Worker()
	wantSentOnce(r, follow(r, "a", "goes on"))
}

// attachReplica gives the rig's Redis a replica, and returns once that is online.
func attachReplica(r *rig.Rig) *testkit.RedisServer {
	r.T.Helper()
	rdb := r.Redis.Client()
	r.Must(rdb.ConfigSet(r.Ctx, "repl-diskless-sync-delay", "0").Err())
	replica := testkit.Redis(r.T, "--replicaof", strings.Replace(r.Redis.Addr, ":", " ", 1))
	testkit.Eventually(r.T, "the replica to attach", func() bool { return strings.Contains(rdb.Info(r.Ctx, "replication").Val(), "state=online") })
	return replica
}

func TestClickWaitsForAReplica(t *testing.T) {
	r, _ := crashRig(t, standin.Options{})
	replica := attachReplica(r)
	pid, err := strconv.Atoi(replica.Client().InfoMap(r.Ctx, "server").Item("Server", "process_id"))
	r.Must(err)
	process, err := os.FindProcess(pid)
	r.Must(err)

	r.Must(process.Signal(sigstop))
	r.Worker()
	id := start(r, "", "replicated")
	r.Held(id, tasks.CodeReplicaBehind)
	r.WantSends()
	r.Must(process.Signal(sigcont))
	wantSentOnce(r, id)
}

func TestWorkerWarnsOfARedisThatCanForget(t *testing.T) {
	t.Parallel()
	careless := rig.Bare(t, "--appendonly", "no", "--maxmemory", "100mb", "--maxmemory-policy", "allkeys-lru")
	wantContains(t, careless.Exits(0, "worker", "--drain").Stderr, "evict", "appendonly")
	wantEqual(t, "warnings of a sound Redis", strings.Contains(rig.Bare(t).Exits(0, "worker", "--drain").Stderr, `WARN msg="Redis`), false)
}

func TestRedisThatDeniesCommands(t *testing.T) {
	r, _ := crashRig(t, standin.Options{})
	rdb := r.Redis.Client()
	r.Must(rdb.Do(r.Ctx, "ACL", "SETUSER", "default", "-info").Err())
	worker := r.Worker()
	wantSentOnce(r, start(r, "a", "without INFO"))
	wantContains(t, worker.Stderr.String(), "waits for no replica")

	// A fault that comes back at each try holds the job, and opens no endless rounds.
	r.Must(rdb.Do(r.Ctx, "ACL", "SETUSER", "default", "+info", "-wait").Err())
	attachReplica(r)
	wantContains(t, r.Held(follow(r, "a", "without WAIT"), tasks.CodeReplicaBehind).Message, "refuses WAIT")
	r.WantSends("without INFO")
}

func TestBackupOfThePrivateRedis(t *testing.T) {
	t.Parallel()
	r := rig.Bare(t)
	r.UsePrivateRedis()
	kept := r.Enqueue("in the backup")
	r.OK("stop", "--all")
	data, backup := filepath.Join(r.Env["CBQ_DATA_DIR"], "redis"), filepath.Join(r.Home, "redis-backup")
	r.Must(exec.Command("cp", "-a", data, backup).Run())
	later := r.Enqueue("after it")
	r.OK("stop", "--all")
	r.Must(os.RemoveAll(data))
	r.Must(os.Rename(backup, data))
	wantContains(t, r.OK("job", kept), "in the backup")
	r.Exits(2, "job", later)
}
