package bench

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"cbq/enqueue"
	"cbq/internal/standin"
	"cbq/internal/test/testkit"
	"cbq/internal/test/testkit/rig"
	"cbq/tasks"
)

// bare is a rig with the binary that users get, and with no limit on its patience.
func bare(b *testing.B) *rig.Rig {
	r := rig.Bare(b)
	r.Tags, r.Ctx = nil, b.Context()
	testkit.Binary(b)
	return r
}

func withBrowser(b *testing.B, options standin.Options) *rig.Rig {
	r := bare(b)
	r.Serve(options)
	r.Use(testkit.Chromium(b, r.URL))
	return r
}

func eachLayout(b *testing.B, run func(*testing.B, standin.Layout)) {
	for _, layout := range []standin.Layout{standin.Classic, standin.September} {
		b.Run(string(layout), func(b *testing.B) { run(b, layout) })
	}
}

// overhead is how long round takes, less the time between the server's getting its one prompt and writing
// its last byte.
func overhead(r *rig.Rig, round func()) time.Duration {
	r.T.Helper()
	before := len(r.App.Sends())
	took := timed(round)
	sends := r.App.Sends()[before:]
	if len(sends) != 1 || sends[0].Ending != standin.Finished {
		r.T.Fatalf("a round made %d sends, or did not wait for its answer", len(sends))
	}
	return took - sends[0].LastByte.Sub(sends[0].Received)
}

// ask is the overhead of a round through the queue.
func ask(r *rig.Rig, request enqueue.Request) time.Duration {
	r.T.Helper()
	var job tasks.Job
	took := overhead(r, func() {
		var err error
		job, err = r.Client.Enqueue(r.Ctx, request)
		r.Must(err)
		job, err = r.Client.Wait(r.Ctx, job.ID, enqueue.WaitOptions{Deadline: time.Now().Add(testkit.Patience)})
		r.Must(err)
	})
	if job.Proof != tasks.ProofStream {
		r.T.Logf("job %s has the proof %q", job.ID, job.Proof)
	}
	return took
}

func followUps(r *rig.Rig, conversation string, n int) samples {
	return sample(n, func(i int) time.Duration {
		return ask(r, enqueue.Request{Conversation: conversation, Prompt: fmt.Sprint("prompt ", i)})
	})
}

//go:embed floor.js
var floorScript string

func callFloor(r *rig.Rig, tab, prompt string) {
	argument, err := json.Marshal(prompt)
	r.Must(err)
	r.Must(r.Browser.Eval(tab, fmt.Sprintf("(%s)(%s)", floorScript, argument), new(string)))
}

// floor is the overhead of rounds in the open conversation with no cbq at all.
func floor(r *rig.Rig, n int, prompt string) samples {
	tab := r.Tab()
	return sample(n, func(int) time.Duration { return overhead(r, func() { callFloor(r, tab, prompt) }) })
}

// load is how long the page takes to draw itself at a path.
func load(r *rig.Rig, path string) time.Duration {
	tab := r.Tab()
	return timed(func() {
		r.Must(r.Browser.Call(tab, "Page.navigate", map[string]any{"url": r.URL + path}, nil))
		callFloor(r, tab, "")
	})
}

func seed(r *rig.Rig, turns int) string {
	thread := make([]standin.Turn, turns)
	for i := range thread {
		prompt := fmt.Sprint("earlier prompt ", i)
		thread[i] = standin.Turn{Prompt: prompt, Answer: standin.DefaultAnswer(prompt)}
	}
	return r.App.Seed("A thread", thread...)
}

// batchFile writes a CSV file of prompts of about 100 bytes.
func batchFile(r *rig.Rig, name string, rows int) string {
	var file strings.Builder
	file.WriteString("id,prompt\n")
	for i := range rows {
		fmt.Fprintf(&file, "row%d,\"Summarise item %[1]d in one paragraph, and say plainly what a careful reader should still doubt about it.\"\n", i)
	}
	return r.WriteFile(name+".csv", file.String())
}
