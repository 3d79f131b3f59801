package e2e

import (
	"fmt"
	"strings"
	"testing"

	"cbq/enqueue"
	"cbq/internal/standin"
	"cbq/internal/test/testkit"
	"cbq/internal/test/testkit/rig"
	"cbq/tasks"
)

func TestAliasIsUsableBeforeItsConversationExists(t *testing.T) {
	eachLayout(t, func(t *testing.T, layout standin.Layout) {
		r := rig.New(t, standin.Options{Layout: layout})
		first := r.Run("enqueue", "--new-conversation", "--alias", "a", "one")
		wantContains(t, first.Stderr, "no worker serves lane")
		waiter := r.Start("enqueue", "--conversation", "a", "--wait", "two")
		waiter.Await(waiter.Stderr, "no worker serves lane")
		r.Worker()

		wantEqual(t, "result", waiter.Wait(), rig.Result{Stdout: standin.DefaultAnswer("two") + "\n", Stderr: waiter.Stderr.String()})
		r.WantSends("one", "two")
		sends, job := r.App.Sends(), r.Job(strings.TrimSpace(first.Stdout))
		wantEqual(t, "conversation of the follow-up", sends[1].ConversationID, sends[0].ConversationID)
		wantEqual(t, "stored conversation", job.ConversationID, sends[0].ConversationID)
		wantEqual(t, "proof", job.Proof, tasks.ProofStream)
		wantEqual(t, "attestation", job.Rounds[0].AttestedBy, "message_id")
		wantContains(t, r.OK("conversations"), "a ", job.ConversationID)
	})
}

func TestPromptsArriveExactlyAsWritten(t *testing.T) {
	var long strings.Builder
	for line := range 2500 {
		fmt.Fprintf(&long, "%*sline %d of a long prompt\n", line%7, "", line)
	}
	prompts := []string{
		`"double" 'single' ` + "`tick` ${x} \\n \\",
		"</script><img src=x onerror=alert(1)> &amp; <br>",
		"\ttab\tin\t\n\n\nblank lines\n \n   leading and  double  spaces  ",
		"\nstarts and ends with a line end\n",
		"/help",
		"@someone",
		"👩‍👩‍👧 🏳️‍🌈 é e\u0301 \u00a0nbsp\u00a0",
		"שלום עולם, مرحبا بالعالم \u200f!",
		"# Title\n\n* a_b *c* [d](e)\n1. one\n\n```go\nif a < b {\n\treturn\n}\n```",
		"***",
		"\x1b[31mescape\f",
		long.String(),
	}
	eachLayout(t, func(t *testing.T, layout standin.Layout) {
		for editor, modules := range map[string]string{"plain": "", "prosemirror": testkit.NodeModules(t)} {
			t.Run(editor, func(t *testing.T) {
				r := rig.New(t, standin.Options{Layout: layout, NodeModules: modules})
				r.Worker()
				r.Enqueue("--alias", "a", "start")
				for _, prompt := range prompts {
					job, err := r.Client.Enqueue(r.Ctx, enqueue.Request{Conversation: "a", Prompt: prompt})
					r.Must(err)
					wantAnswer(t, r.Done(job.ID), standin.DefaultAnswer(prompt))
				}
				r.WantSends(append([]string{"start"}, prompts...)...)
			})
		}
	})
}
