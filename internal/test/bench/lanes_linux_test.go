package bench

import (
	"fmt"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"cbq/enqueue"
	"cbq/internal/keys"
	"cbq/internal/test/testkit/rig"
)

// One worker serves every lane, with a scripted page in place of each browser.
func BenchmarkLanes(b *testing.B) {
	const rounds = 4000
	for _, lanes := range []int{1, 20, 200} {
		b.Run(fmt.Sprint(lanes), func(b *testing.B) {
			r := bare(b)
			r.Profile("[timing]\nsteady = '1us'\n[answers]\ndie_with_page = true") // so that the page's word is taken with no fresh load
			var sends atomic.Int64
			var args []string
			batch := enqueue.Batch{Name: "rounds"}
			for i := range lanes {
				page := httptest.NewServer(&scriptedPage{site: r.Env["CHATBOT_WEB_URL"], sends: &sends})
				b.Cleanup(page.Close)
				lane := fmt.Sprint("lane", i)
				args = append(args, "--lane", lane+"="+page.URL)
				batch.Rows = append(batch.Rows, enqueue.Row{Request: enqueue.Request{Lane: lane, Alias: lane, Prompt: "prompt"}})
				for range rounds/lanes - 1 {
					batch.Rows = append(batch.Rows, enqueue.Row{Request: enqueue.Request{Conversation: lane, Prompt: "prompt"}})
				}
			}
			empty := redisInfo(r, "used_memory")
			receipts, err := r.Client.EnqueueBatch(r.Ctx, batch)
			r.Must(err)

			var worker *rig.Process
			before, reads := redisInfo(r, "total_commands_processed"), redisInfo(r, "total_reads_processed")
			took := watchLoad(b, r, "busy", func() int {
				worker = r.Worker(args...)
				for i := range lanes {
					_, err := r.Client.Wait(r.Ctx, receipts[(i+1)*rounds/lanes-1].JobID, enqueue.WaitOptions{})
					r.Must(err)
				}
				return worker.PID()
			}, 0)
			if sends.Load() != rounds {
				b.Fatalf("%d sends for %d jobs", sends.Load(), rounds)
			}
			report(b, "rounds/s", rounds/took.Seconds())
			report(b, "commands/round", (redisInfo(r, "total_commands_processed")-before)/rounds)
			report(b, "requests/round", (redisInfo(r, "total_reads_processed")-reads)/rounds)
			watchLoad(b, r, "idle", func() int {
				time.Sleep(30 * time.Second) // one turn of the slowest upkeep
				return worker.PID()
			}, processorTime(r, worker.PID()))
			// The marks of steps expire after ten minutes.
			rdb := r.Redis.Client()
			r.Must(rdb.Del(r.Ctx, rdb.Keys(r.Ctx, keys.Step("*")).Val()...).Err())
			report(b, "redis-bytes/job", (redisInfo(r, "used_memory")-empty)/rounds)
			report(b, "resident-MB", megabytes(r, worker.PID(), "VmRSS"))
		})
	}
}

// watchLoad reports how busy Redis and the worker were during work, which returns the worker's process id.
// spent is the processor time that the worker had used before.
func watchLoad(b *testing.B, r *rig.Rig, name string, work func() int, spent time.Duration) time.Duration {
	info := func(field string) float64 { return redisInfo(r, field) }
	redis := int(info("process_id"))
	commands, redisSpent := info("total_commands_processed"), processorTime(r, redis)
	var worker int
	took := timed(func() { worker = work() })
	report(b, name+"-commands/s", (info("total_commands_processed")-commands)/took.Seconds())
	report(b, name+"-redis-core-%", 100*float64(processorTime(r, redis)-redisSpent)/float64(took))
	report(b, name+"-worker-core-%", 100*float64(processorTime(r, worker)-spent)/float64(took))
	return took
}

func redisInfo(r *rig.Rig, field string) float64 {
	return find(r, r.Redis.Client().Info(r.Ctx).Val(), field+`:(\S+)`)
}
