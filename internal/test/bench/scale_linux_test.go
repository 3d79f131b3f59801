package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"cbq/enqueue"
	"cbq/internal/standin"
	"cbq/internal/test/testkit"
	"cbq/internal/test/testkit/rig"
)

// costs reports rounds with the processor time that the worker spent on each.
func costs(b *testing.B, r *rig.Rig, worker *rig.Process, rounds func() samples) {
	before := processorTime(r, worker.PID())
	taken := rounds()
	taken.report(b, "cbq")
	report(b, "worker-cpu-ms", milliseconds(processorTime(r, worker.PID())-before)/float64(len(taken)))
}

// The page mounts every turn, or as the real site does only those near the view.
func BenchmarkLongThread(b *testing.B) {
	for _, mounted := range []int{0, 10} {
		for _, turns := range []int{10, 1000} {
			b.Run(fmt.Sprintf("mounted=%d/turns=%d", mounted, turns), func(b *testing.B) {
				r := withBrowser(b, standin.Options{Layout: standin.September})
				id := seed(r, turns)
				worker := r.Worker()
				r.OK("sync", "--conversation", id)
				r.App.Configure(func(o *standin.Options) { o.Mounted = mounted })
				load(r, "/c/"+seed(r, turns))
				alone, driven := profile{}, profile{}
				alone.during(r, func() { floor(r, 40, "prompt").report(b, "floor") })
				alone.report(b, "floor", 40)
				followUps(r, id, 1)
				driven.during(r, func() { costs(b, r, worker, func() samples { return followUps(r, id, 40) }) })
				driven.report(b, "cbq", 40)
			})
		}
	}
}

// The measured jobs are queued ahead of the others, so a round is timed from the end of the one before.
func BenchmarkBacklog(b *testing.B) {
	for _, others := range []struct {
		count int
		state string
	}{{10, "queued"}, {100_000, "queued"}, {100_000, "finished"}} {
		b.Run(fmt.Sprint(others.count, "-", others.state), func(b *testing.B) {
			const rounds = 100
			r := withBrowser(b, standin.Options{})
			id := seed(r, 1)
			r.OK("enqueue", "--file", batchFile(r, "measured", rounds+2), "--conversation", id)
			r.OK("enqueue", "--file", batchFile(r, "others", others.count))
			if others.state == "finished" {
				r.OK("cancel", "--batch", "others")
			}
			worker := r.Worker()
			_, err := r.App.WaitSends(r.Ctx, 2)
			r.Must(err)
			costs(b, r, worker, func() samples {
				sends, err := r.App.WaitSends(r.Ctx, rounds+2)
				r.Must(err)
				return sample(rounds, func(i int) time.Duration { return sends[i+2].Received.Sub(sends[i+1].LastByte) })
			})
		})
	}
}

// lines is a text in lines of 40 bytes.
func lines(size int, end string) string {
	var text strings.Builder
	for text.Len() < size {
		fmt.Fprintf(&text, "%-*s%s", 40-len(end), fmt.Sprintf("Line %07d of a text that runs on ...", text.Len()), end)
	}
	return strings.TrimSpace(text.String())
}

func BenchmarkLargePrompt(b *testing.B) {
	eachLayout(b, func(b *testing.B, layout standin.Layout) {
		for _, size := range []int{100_000, 1_000_000} {
			b.Run(fmt.Sprint(size), func(b *testing.B) {
				r := withBrowser(b, standin.Options{Layout: layout, NodeModules: testkit.NodeModules(b)})
				var untilSent samples
				alone, driven := profile{}, profile{}
				sample(5, func(int) (took time.Duration) {
					load(r, "/c/"+seed(r, 1))
					alone.during(r, func() { took = floor(r, 1, lines(size, "\n"))[0] })
					return took
				}).report(b, "floor")
				alone.report(b, "floor", 5)
				large(b, r, lines(size, "\n"), func(request enqueue.Request) (took time.Duration) {
					var began time.Time
					driven.during(r, func() {
						began = time.Now()
						took = ask(r, request)
					})
					sends := r.App.Sends()
					if sends[len(sends)-1].Prompt != request.Prompt {
						b.Fatal("the server got another prompt")
					}
					untilSent = append(untilSent, sends[len(sends)-1].Received.Sub(began))
					return took
				})
				untilSent.report(b, "sent")
				driven.report(b, "cbq", 5)
			})
		}
	})
}

func BenchmarkLargeAnswer(b *testing.B) {
	for _, size := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			r := withBrowser(b, standin.Options{})
			answer := lines(size, "\n\n")
			r.App.Script(func(send standin.Send) standin.Reply {
				if send.Prompt == "long" {
					return standin.Reply{Text: answer}
				}
				return standin.Reply{Text: "short"}
			})
			large(b, r, "long", func(request enqueue.Request) time.Duration { return ask(r, request) })
		})
	}
}

// large runs five rounds, each the second of its conversation, and reports how far the worker's peak memory rose.
func large(b *testing.B, r *rig.Rig, prompt string, round func(enqueue.Request) time.Duration) {
	worker := r.Worker()
	ask(r, enqueue.Request{Prompt: "warm up"})
	before := megabytes(r, worker.PID(), "VmHWM")
	var busy time.Duration
	taken := sample(5, func(i int) time.Duration {
		alias := fmt.Sprint("thread", i)
		ask(r, enqueue.Request{Alias: alias, Prompt: "warm up"})
		busy -= processorTime(r, worker.PID())
		defer func() { busy += processorTime(r, worker.PID()) }()
		return round(enqueue.Request{Conversation: alias, Prompt: prompt})
	})
	taken.report(b, "cbq")
	report(b, "worker-cpu-ms", milliseconds(busy)/float64(len(taken)))
	report(b, "added-MB", megabytes(r, worker.PID(), "VmHWM")-before)
}
