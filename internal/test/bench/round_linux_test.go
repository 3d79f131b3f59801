package bench

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"cbq/enqueue"
	"cbq/internal/standin"
	"cbq/internal/test/testkit/rig"
)

func BenchmarkFollowUp(b *testing.B) {
	eachLayout(b, func(b *testing.B, layout standin.Layout) {
		r := withBrowser(b, standin.Options{Layout: layout})
		load(r, "/c/"+seed(r, 1))
		floor(r, 100, "prompt").report(b, "floor")
		r.Worker()
		ask(r, enqueue.Request{Alias: "a", Prompt: "warm up"})
		followUps(r, "a", 100).report(b, "cbq")
	})
}

func BenchmarkOtherConversation(b *testing.B) {
	eachLayout(b, func(b *testing.B, layout standin.Layout) {
		r := withBrowser(b, standin.Options{Layout: layout})
		sample(40, func(int) time.Duration { return load(r, "/") }).report(b, "load-new")
		sample(40, func(int) time.Duration { return load(r, "/c/"+seed(r, 3)) }).report(b, "load-thread")
		r.Worker()
		sample(40, func(int) time.Duration { return ask(r, enqueue.Request{Prompt: "prompt"}) }).report(b, "new")
		sample(40, func(int) time.Duration {
			return ask(r, enqueue.Request{Conversation: seed(r, 3), Prompt: "prompt"})
		}).report(b, "switch")
	})
}

// A piece is timed from the opening of the gate behind which the server holds it.
func BenchmarkStreamedPiece(b *testing.B) {
	r := withBrowser(b, standin.Options{})
	gates := make([]*standin.Gate, 100)
	steps := []standin.Step{standin.Say("First. ")}
	for i := range gates {
		gates[i] = standin.NewGate()
		steps = append(steps, standin.Wait(gates[i]), standin.Say(fmt.Sprintf("Piece %d. ", i)))
	}
	r.App.Script(func(standin.Send) standin.Reply { return standin.Reply{Steps: steps, Text: "End."} })
	r.Worker()
	asking := r.Start("ask", "--stream", "prompt")
	asking.Await(asking.Stdout, "First.")
	sample(len(gates), func(i int) time.Duration {
		return timed(func() {
			gates[i].Open()
			asking.Await(asking.Stdout, fmt.Sprintf("Piece %d.", i))
		})
	}).report(b, "piece")
}

// A takeover lasts from a worker's death just after its click until a standby has the job done.
func BenchmarkTakeover(b *testing.B) {
	r := rig.New(b, standin.Options{})
	sample(5, func(int) time.Duration {
		victim := r.Worker("CBQ_CRASH_AT=after:page-commit")
		standby := r.Worker()
		defer standby.Wait()
		defer standby.Signal(syscall.SIGTERM)
		id := r.Enqueue("prompt")
		victim.Wait()
		return timed(func() { r.Done(id) })
	}).report(b, "takeover")
}
