package bench

import (
	"fmt"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"cbq/enqueue"
)

// The real worker runs dependent jobs on a scripted page. In a chain each needs the one before, in a fan all need the
// first, and with then one needs them all.
func BenchmarkDependentJobs(b *testing.B) {
	for _, shape := range []string{"chain", "fan", "then"} {
		for _, jobs := range []int{1000, 10_000} {
			b.Run(fmt.Sprint(shape, "/", jobs), func(b *testing.B) {
				r := bare(b)
				r.Profile("[timing]\nsteady = '1us'\n[answers]\ndie_with_page = true") // so that no answer is checked in a second tab
				var sends atomic.Int64
				page := httptest.NewServer(&scriptedPage{site: r.Env["CHATBOT_WEB_URL"], sends: &sends})
				b.Cleanup(page.Close)
				batch := enqueue.Batch{Name: shape, Rows: []enqueue.Row{{ID: "0", Request: enqueue.Request{Alias: "chat", Prompt: "first"}}}}
				for i := 1; i < jobs; i++ {
					request := enqueue.Request{Conversation: "chat", Prompt: "alone"}
					if need, needy := map[string]int{"chain": i - 1, "fan": 0}[shape]; needy {
						request.Prompt, request.Needs = fmt.Sprintf("after {{%d.answer}}", need), []string{fmt.Sprint(need)}
					}
					if shape == "then" && i == jobs-1 {
						request.Prompt, batch.Then = "{{answers}}", &request
					} else {
						batch.Rows = append(batch.Rows, enqueue.Row{ID: fmt.Sprint(i), Request: request})
					}
				}
				measure := func(name string, work func()) {
					commands := redisInfo(r, "total_commands_processed")
					report(b, name+"-ms/job", milliseconds(timed(work))/float64(jobs))
					report(b, name+"-commands/job", (redisInfo(r, "total_commands_processed")-commands)/float64(jobs))
				}
				measure("enqueue", func() {
					_, err := r.Client.RunBatch(r.Ctx, batch)
					r.Must(err)
				})
				measure("run", func() { r.OK("worker", "--drain", "--lane", "default="+page.URL) })
				if sends.Load() != int64(jobs) {
					b.Fatalf("%d sends for %d jobs", sends.Load(), jobs)
				}
			})
		}
	}
}
