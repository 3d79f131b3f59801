package bench

import (
	"fmt"
	"testing"
	"time"

	"cbq/enqueue"
	"cbq/internal/standin"
	"cbq/internal/test/testkit/rig"
)

func BenchmarkIdleWorker(b *testing.B) {
	const watched = 20 * time.Second
	r := withBrowser(b, standin.Options{})
	worker := r.Worker("--listen", "127.0.0.1:0")
	ask(r, enqueue.Request{Prompt: "prompt"})
	before := processorTime(r, worker.PID())
	time.Sleep(watched)
	report(b, "core-%", 100*float64(processorTime(r, worker.PID())-before)/float64(watched))
	report(b, "resident-MB", megabytes(r, worker.PID(), "VmRSS"))
}

// Each conversation has 250 rounds in one document, and is looked at after the first and the last of them.
func BenchmarkFiveThousandRounds(b *testing.B) {
	const conversations, rounds = 20, 250
	r := withBrowser(b, standin.Options{Layout: standin.September, Mounted: 6})
	worker := r.Worker("--listen", "127.0.0.1:0")
	get := listener(r)
	for i := range conversations {
		alias := fmt.Sprint("thread", i)
		ask(r, enqueue.Request{Alias: alias, Prompt: "prompt"})
		fresh := pageListeners(r)
		followUps(r, alias, rounds-1)
		if done := (i + 1) * rounds; done == 500 || done == 2500 || done == 5000 {
			metrics := get("/metrics")
			report(b, fmt.Sprint("resident-MB@", done), megabytes(r, worker.PID(), "VmRSS"))
			report(b, fmt.Sprint("heap-MB@", done), find(r, metrics, `\ngo_gc_heap_live_bytes (\S+)`)/1e6)
			report(b, fmt.Sprint("goroutines@", done), find(r, metrics, `\ngo_goroutines (\S+)`))
			report(b, fmt.Sprint("added-listeners@", done), float64(pageListeners(r)-fresh))
		}
	}
}

// pageListeners counts those on the window and the document, the only targets to which cbq adds any.
func pageListeners(r *rig.Rig) (count int) {
	tab := r.Tab()
	for _, target := range []string{"window", "document"} {
		var object struct{ Result struct{ ObjectID string } }
		var found struct{ Listeners []any }
		r.Must(r.Browser.Call(tab, "Runtime.evaluate", map[string]any{"expression": target}, &object))
		r.Must(r.Browser.Call(tab, "DOMDebugger.getEventListeners", map[string]any{"objectId": object.Result.ObjectID}, &found))
		count += len(found.Listeners)
	}
	if count == 0 {
		r.T.Fatal("the page shows no listener, not even cbq's")
	}
	return count
}
