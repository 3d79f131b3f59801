package e2e

import (
	"fmt"
	"slices"
	"testing"

	"cbq/internal/test/testkit"
	"cbq/internal/test/testkit/llama"
	"cbq/internal/test/testkit/rig"
	"cbq/tasks"
)

// This app was written by others, so it shows that the driver does not merely agree with the stand-in.
func TestLlamaCppWebUI(t *testing.T) {
	t.Parallel()
	const code = "Here:\n\n```go\nif a < b {\n\n\treturn\n}\n```\n\nand \\(x^2\\), **bold**.\n\n- one\n- two"
	pause, answered := make(chan struct{}), 0
	app := llama.Start(t, func(prompt string) llama.Reply {
		answered++
		switch prompt {
		case "outlive the worker":
			return llama.Reply{Text: code, Pause: pause}
		case "run out":
			return llama.Reply{Text: "Cut short", FinishReason: "length"}
		}
		return llama.Reply{Text: fmt.Sprintf("Answer %d. %s", answered, code)}
	})
	r := rig.Bare(t)
	r.URL, r.Env["CHATBOT_WEB_URL"], r.Env["CBQ_SITE"] = app.URL, app.URL, "llamacpp"
	r.Use(testkit.Chromium(t, app.URL))
	worker := r.Worker("--lease-ttl", "2s")

	const awkward = "line one\n\n\tline `three` </script>"
	ids := []string{start(r, "a", "continue"), follow(r, "a", "continue"), start(r, "b", "continue"), follow(r, "a", awkward)}
	for i, id := range ids {
		wantMarkdown(t, r.Done(id), fmt.Sprintf("Answer %d. %s", i+1, code))
	}
	wantEqual(t, "the older conversation", r.Job(ids[3]).ConversationID, r.Job(ids[0]).ConversationID)

	id := follow(r, "a", "outlive the worker")
	r.Accepted(id)
	worker.Kill()
	r.Worker()
	close(pause)
	// Its page shows an answer that was cut for length like any other, and only the dead worker had the stream.
	r.Held(id, tasks.CodeAnswerInterrupted)
	r.OK("resolve", id, "--sent")
	job := r.Done(id)
	wantEqual(t, "proof", job.Proof, tasks.ProofDOM)
	wantMarkdown(t, job, code)
	wantEqual(t, "text so far", r.Held(follow(r, "b", "run out"), tasks.CodeAnswerInterrupted).PartialAnswer, "Cut short")

	var threads [][]string
	for _, request := range app.Requests() {
		var prompts []string
		for _, message := range request.Messages {
			if message.Role == "user" {
				prompts = append(prompts, message.Content)
			}
		}
		threads = append(threads, prompts)
	}
	want := [][]string{
		{"continue"}, {"continue", "continue"}, {"continue"}, {"continue", "continue", awkward},
		{"continue", "continue", awkward, "outlive the worker"}, {"continue", "run out"},
	}
	if !slices.EqualFunc(threads, want, slices.Equal) {
		t.Fatalf("the model received %q, want %q", threads, want)
	}
}
