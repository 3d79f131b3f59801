package e2e

import (
	"flag"
	"fmt"
	"net/http"
	"net/url"
	"os/exec"
	"strings"
	"testing"

	"cbq/internal/standin"
	"cbq/internal/test/testkit"
	"cbq/internal/test/testkit/rig"
	"cbq/tasks"
)

var otherRedis = flag.String("other-redis", "valkey-server", "the program that TestCoreOnValkey runs")

// playCore goes once through each way in which cbq uses Redis: steps, leases, tasks, blobs, streamed text,
// batches, listings and metrics.
func playCore(r *rig.Rig, add func(string, standin.Reply)) {
	t := r.T.(*testing.T)
	first := listeningWorker(r, "--lease-ttl", "2s")
	r.Worker()
	first.want(http.StatusOK, "GET /asynqmon/api/queues", "")

	content := strings.Repeat("more than one chunk ", 60_000)
	withFile := []string{"--key", "k", "--alias", "a", "--attach", r.WriteFile("notes.txt", content), "with a file"}
	id := r.Enqueue(withFile...)
	wantEqual(t, "the attachment", wantSentOnce(r, id).Attachments[0].SHA256, sha256Hex(content))
	wantEqual(t, "the key's job", r.Enqueue(withFile...), id)
	scrape, _ := first.want(http.StatusOK, "GET /metrics", "")
	wantContains(t, scrape, `cbq_jobs{lane="default",status="done"} 1`, "asynq_queue_size")

	reply, gate := halted("Ten bytes and the rest")
	add("streamed", reply)
	asking := r.Start("ask", "--stream", "-c", "a", "streamed")
	asking.Await(asking.Stdout, "Ten bytes")
	first.Kill()
	gate.Open()
	wantEqual(t, "what ask printed", asking.Wait().Stdout, reply.Text+"\n")

	add("bad", standin.Reply{Error: "Something went wrong."})
	batch := []string{"enqueue", "--file", r.WriteFile("rows.csv", "prompt\nbad\ngood\n"), "-c", "a", "--wait"}
	failed := r.Exits(3, batch...)
	r.OK("skip", strings.Fields(strings.SplitAfter(failed.Stderr, "cbq: job ")[1])[0]) // a person lets the next step run
	wantEqual(t, "rows with an answer", strings.Count(r.Exits(6, batch...).Stdout, "The whole of answer"), 1)
	wantEqual(t, "done jobs", strings.Count(r.OK("jobs", "--status", "done", "--json"), "\n"), 3)
	wantContains(t, r.OK("export", "a"), "with a file", reply.Text)
	r.OK("prune", "--older-than", "1ms")
	wantEqual(t, "jobs after pruning", r.OK("jobs", "--json"), "")
	r.WantSends("with a file", "streamed", "bad", "good")
}

func TestCoreWithPasswordAndTLS(t *testing.T) {
	r, add := crashRig(t, standin.Options{})
	addr, cert := testkit.RedisWithTLS(t, "secret")
	r.UseRedis("rediss://:secret@" + addr + "?ca=" + url.QueryEscape(cert))
	playCore(r, add)
}

func TestCoreOnACluster(t *testing.T) {
	r, add := crashRig(t, standin.Options{})
	low, _ := testkit.Cluster(t)
	r.UseRedis("redis-cluster://" + low.Addr)
	playCore(r, add)
}

func TestCoreOnValkey(t *testing.T) {
	testkit.Long(t)
	if _, err := exec.LookPath(*otherRedis); err != nil {
		testkit.Lacks(t, *otherRedis)
	}
	r, add := crashRig(t, standin.Options{})
	r.UseRedis(testkit.RedisOf(t, *otherRedis).URL)
	playCore(r, add)
}

func TestCoreOnSentinelThroughAFailover(t *testing.T) {
	r, add := crashRig(t, standin.Options{})
	primary := testkit.Redis(t, "--repl-diskless-sync-delay", "0")
	replica := testkit.Redis(t, "--replicaof", "127.0.0.1 "+primary.Port())
	testkit.Eventually(t, "the replica to attach", func() bool {
		return strings.Contains(replica.Client().Info(r.Ctx, "replication").Val(), "master_link_status:up")
	})
	sentinel := testkit.Sentinel(t, "main", primary, "sentinel down-after-milliseconds main 2000")
	watcher := sentinel.Client()
	testkit.Eventually(t, "Sentinel to know the replica", func() bool {
		return strings.Contains(fmt.Sprint(watcher.Do(r.Ctx, "sentinel", "replicas", "main").Val()), "master-link-status:ok")
	})
	r.UseRedis("redis-sentinel://" + sentinel.Addr + "?master=main")
	playCore(r, add)

	r.Done(start(r, "a", "after the prune"))
	job := midAnswer(r, add, "a", "failover", func(string) {
		primary.Kill()
		testkit.Eventually(t, "the replica to be promoted", func() bool {
			_, err := r.Client.Lane(r.Ctx, tasks.DefaultLane)
			return err == nil
		})
	})
	wantEqual(t, "rounds", len(job.Rounds), 1)
	wantSentOnce(r, follow(r, "a", "after the failover"))
}
