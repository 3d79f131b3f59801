package bench

import (
	"fmt"
	"testing"

	"cbq/enqueue"
	"cbq/internal/ledger"
	"cbq/internal/ledger/needs"
	"cbq/internal/ledger/rounds"
	"cbq/internal/test/testkit/rig"
	"cbq/tasks"
)

// In a chain each job needs the one before, in a fan all need the first, and with then one needs them all. The
// benchmark takes a worker's steps in the ledger, with no browser, so all that it measures could grow with the needs.
func BenchmarkDependentJobs(b *testing.B) {
	for _, shape := range []string{"chain", "fan", "then"} {
		for _, jobs := range []int{1000, 10_000} {
			b.Run(fmt.Sprint(shape, "/", jobs), func(b *testing.B) {
				r := rig.Bare(b)
				r.Ctx = b.Context()
				redis := int(redisInfo(r, "process_id"))
				measure := func(name string, work func()) {
					commands, spent := redisInfo(r, "total_commands_processed"), processorTime(r, redis)
					report(b, name+"-ms/job", milliseconds(timed(work))/float64(jobs))
					report(b, name+"-redis-ms/job", milliseconds(processorTime(r, redis)-spent)/float64(jobs))
					report(b, name+"-commands/job", (redisInfo(r, "total_commands_processed")-commands)/float64(jobs))
				}
				measure("enqueue", func() {
					_, err := r.Client.RunBatch(r.Ctx, dependentBatch(shape, jobs))
					r.Must(err)
				})
				measure("run", func() {
					if done := answerAll(r); done != jobs {
						b.Fatalf("%d of %d jobs are done", done, jobs)
					}
				})
			})
		}
	}
}

func dependentBatch(shape string, jobs int) enqueue.Batch {
	batch := enqueue.Batch{Name: shape}
	for i := range jobs {
		request := enqueue.Request{Prompt: "alone"}
		if need, needy := map[string]int{"chain": i - 1, "fan": 0}[shape]; needy && i > 0 {
			request.Prompt, request.Needs = fmt.Sprintf("after {{%d.answer}}", need), []string{fmt.Sprint(need)}
		}
		if shape == "then" && i == jobs-1 {
			batch.Then = &enqueue.Request{Prompt: "{{answers}}"}
		} else {
			batch.Rows = append(batch.Rows, enqueue.Row{ID: fmt.Sprint(i), Request: request})
		}
	}
	return batch
}

func answerAll(r *rig.Rig) (done int) {
	l, err := ledger.Open(r.Ctx, r.Redis.Client())
	r.Must(err)
	for ; ; done++ {
		job, err := l.Head(r.Ctx, tasks.DefaultLane)
		if r.Must(err); job == nil {
			return done
		}
		_, err = needs.Fill(r.Ctx, l, job)
		r.Must(err)
		job, err = l.Job(r.Ctx, job.ID)
		r.Must(err)
		r.Must(rounds.Prepare(r.Ctx, l, job, ledger.Attempt{NewChat: true}))
		r.Must(rounds.Accept(r.Ctx, l, job, rounds.Sighting{ConversationID: job.ID}))
		r.Must(rounds.Finish(r.Ctx, l, job, rounds.Answer{Text: "An answer."}))
	}
}
