package e2e

import (
	"strings"
	"sync"
	"testing"

	"cbq/internal/standin"
	"cbq/internal/testkit/rig"
	"cbq/tasks"
)

// eachLayout runs a test on both layouts, side by side.
func eachLayout(t *testing.T, test func(*testing.T, standin.Layout)) {
	t.Helper()
	t.Parallel()
	for _, layout := range []standin.Layout{standin.Classic, standin.September} {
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
