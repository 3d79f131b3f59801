package e2e

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"cbq/enqueue"
	"cbq/internal/standin"
	"cbq/internal/testkit/rig"
)

func reportSpread(b *testing.B, samples []time.Duration) {
	slices.Sort(samples)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(samples[len(samples)/2].Seconds()*1000, "median-ms")
	b.ReportMetric(samples[len(samples)*95/100].Seconds()*1000, "p95-ms")
	b.ReportMetric(samples[len(samples)-1].Seconds()*1000, "max-ms")
}

// Overhead is the time from enqueueing until the server has the prompt, plus that from the server's last
// byte until the caller has the answer, with a warm worker and an open conversation.
func BenchmarkRoundOverhead(b *testing.B) {
	for _, layout := range []standin.Layout{standin.Classic, standin.September} {
		b.Run(string(layout), func(b *testing.B) {
			r := rig.New(b, standin.Options{Layout: layout})
			r.Worker()
			r.Done(start(r, "a", "warm up"))
			var samples []time.Duration
			for b.Loop() {
				began := time.Now()
				id := follow(r, "a", fmt.Sprint("prompt ", len(samples)))
				_, err := r.Client.Wait(r.Ctx, id, enqueue.WaitOptions{})
				answered := time.Now()
				r.Must(err)
				send := r.App.Sends()[len(samples)+1]
				samples = append(samples, send.Received.Sub(began)+answered.Sub(send.LastByte))
			}
			reportSpread(b, samples)
		})
	}
}

// Takeover is the time from a worker's death just after its click until a standby has the job done, with
// the default lease and steady window.
func BenchmarkTakeover(b *testing.B) {
	r := rig.New(b, standin.Options{})
	var samples []time.Duration
	for len(samples) < 5 {
		victim := r.Worker("CBQ_CRASH_AT=after:page-commit")
		standby := r.Worker()
		id := start(r, "", fmt.Sprint("prompt ", len(samples)))
		victim.Wait()
		died := time.Now()
		r.Done(id)
		samples = append(samples, time.Since(died))
		standby.Signal(sigterm)
		standby.Wait()
	}
	reportSpread(b, samples)
}
