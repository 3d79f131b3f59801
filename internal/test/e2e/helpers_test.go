package e2e

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"sync"
	"testing"

	"cbq/enqueue"
	"cbq/internal/standin"
	"cbq/internal/test/testkit"
	"cbq/internal/test/testkit/mdequal"
	"cbq/internal/test/testkit/rig"
	"cbq/tasks"
)

// eachLayout runs a test on both layouts, side by side, or with -short on one.
func eachLayout(t *testing.T, test func(*testing.T, standin.Layout)) {
	t.Helper()
	t.Parallel()
	for _, layout := range testkit.Variants(t, standin.Classic, standin.September) {
		t.Run(string(layout), func(t *testing.T) {
			t.Parallel()
			test(t, layout)
		})
	}
}

// script gives each prompt that it names that reply, and any other the default answer. The returned function
// adds more.
func script(r *rig.Rig, replies map[string]standin.Reply) (add func(prompt string, reply standin.Reply)) {
	var known sync.Map
	for prompt, reply := range replies {
		known.Store(prompt, reply)
	}
	r.App.Script(func(send standin.Send) standin.Reply {
		if reply, ok := known.Load(send.Prompt); ok {
			return reply.(standin.Reply)
		}
		return standin.Reply{Text: standin.DefaultAnswer(send.Prompt)}
	})
	return func(prompt string, reply standin.Reply) { known.Store(prompt, reply) }
}

func wantAnswer(t *testing.T, job tasks.Job, answer string) {
	t.Helper()
	if job.Answer != answer {
		t.Fatalf("job %s has the answer %.300q, want %.300q", job.ID, job.Answer, answer)
	}
}

func wantContains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("want %q in:\n%s", part, text)
		}
	}
}

func wantEqual[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

// eachWitness runs a test with a response stream that cbq can read, and with one that it cannot.
func eachWitness(t *testing.T, test func(*testing.T, standin.Options, tasks.Proof)) {
	t.Helper()
	eachLayout(t, func(t *testing.T, layout standin.Layout) {
		for _, proof := range []tasks.Proof{tasks.ProofStream, tasks.ProofDOM} {
			t.Run(string(proof), func(t *testing.T) {
				t.Parallel()
				test(t, standin.Options{Layout: layout, OpaqueStream: proof == tasks.ProofDOM}, proof)
			})
		}
	})
}

// wantMarkdown checks an answer against its source: byte for byte with the server's proof, and equal when
// parsed without.
func wantMarkdown(t *testing.T, job tasks.Job, source string) {
	t.Helper()
	if job.Proof != tasks.ProofDOM {
		wantAnswer(t, job, source)
	} else if diff := mdequal.Diff(source, job.Answer); diff != "" {
		t.Fatalf("job %s: the answer differs from its source: %s\n%s", job.ID, diff, job.Answer)
	}
}

// put enqueues through the Go client, for tests in which the command itself is not the point.
func put(r *rig.Rig, request enqueue.Request) string {
	r.T.Helper()
	job, err := r.Client.Enqueue(r.Ctx, request)
	r.Must(err)
	return job.ID
}

// start enqueues the first prompt of a conversation, and follow a later one.
func start(r *rig.Rig, alias, prompt string) string {
	r.T.Helper()
	return put(r, enqueue.Request{Alias: alias, Prompt: prompt})
}

func follow(r *rig.Rig, conversation, prompt string) string {
	r.T.Helper()
	return put(r, enqueue.Request{Conversation: conversation, Prompt: prompt})
}

// halted is a reply that stops after its first ten bytes until the gate opens.
func halted(text string) (standin.Reply, *standin.Gate) {
	gate := standin.NewGate()
	return standin.Reply{Text: text, Hold: gate, HoldAfter: 10, ChunkSize: 10}, gate
}

// awaitPage waits until an expression is true in the app's tab.
func awaitPage(r *rig.Rig, expression string) {
	r.T.Helper()
	testkit.Eventually(r.T, expression, func() (is bool) {
		_ = r.Browser.Eval(r.Tab(), "Boolean("+expression+")", &is) // a loading page gives an error
		return is
	})
}

// quick is a profile for tests that must sit out the steady window.
const quick = "[timing]\nsteady = '400ms'\n"

func sha256Hex(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }
