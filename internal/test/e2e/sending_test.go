package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"cbq/internal/standin"
	"cbq/internal/test/testkit/rig"
	"cbq/tasks"
)

// evidence reads one file of a job's evidence from where "cbq job" puts it.
func evidence(r *rig.Rig, id, name string) string {
	r.T.Helper()
	var job struct {
		Dir string `json:"evidence_dir"`
	}
	r.JSON(&job, "job", id)
	path := filepath.Join(job.Dir, name)
	info, err := os.Stat(path)
	r.Must(err)
	if info.Mode().Perm() != 0o600 {
		r.T.Fatalf("%s has mode %v", path, info.Mode())
	}
	content, err := os.ReadFile(path)
	r.Must(err)
	return string(content)
}

func TestC10RestoredDraftIsKeptAndNotSent(t *testing.T) {
	eachLayout(t, func(t *testing.T, layout standin.Layout) {
		gate := standin.NewGate()
		r := rig.New(t, standin.Options{Layout: layout, RestoreDraft: "OLD", RestoreGate: gate})

		// The worst moment: after the read-back and before the click.
		worker := r.Worker("CBQ_FREEZE_AT=before:page-commit", "--lease-ttl", "1m")
		id := start(r, "", "hey")
		worker.Await(worker.Stderr, "crashpoint: frozen")
		gate.Open()
		awaitPage(r, `document.querySelector('.ProseMirror').textContent === 'OLD'`)
		worker.Signal(sigcont)
		r.Done(id)
		wantEqual(t, "the person's draft", evidence(r, id, "draft-1.txt"), "OLD")

		// As it happens on the site: 300 ms after a load, wherever the round has got to.
		r.App.Configure(func(o *standin.Options) { o.RestoreDraft, o.RestoreAfter = "OLDER", 300*time.Millisecond })
		reply, held := halted("An answer that outlasts the restore.")
		script(r, map[string]standin.Reply{"hey again": reply})
		id = start(r, "", "hey again")
		r.Until(id, "holding the draft", func(job tasks.Job) bool { return len(job.Evidence) > 0 })
		held.Open()
		r.Done(id)
		wantEqual(t, "the person's draft", evidence(r, id, "draft-1.txt"), "OLDER")
		r.WantSends("hey", "hey again")
	})
}

func TestC11IgnoredClickIsNotRepeated(t *testing.T) {
	t.Parallel()
	r := rig.New(t, standin.Options{})
	r.Profile(quick + "accept = '500ms'")
	r.Worker()
	r.Done(start(r, "a", "start"))
	r.App.ConfigureLive(func(o *standin.Options) { o.IgnoreSend = true })
	id := follow(r, "a", "ignored")
	job := r.Held(id, tasks.CodeSendUncertain)
	wantEqual(t, "round", job.Rounds[0].State, tasks.RoundUncertain)

	wantContains(t, r.OK("job", id), "may have been sent", "cbq resolve "+id, "screenshot.png", "round_uncertain")
	wantContains(t, evidence(r, id, "screenshot.png"), "PNG")
	wantContains(t, evidence(r, id, "page.html.txt"), "prompt-textarea", "ignored")
	wantContains(t, evidence(r, id, "url.txt"), job.ConversationID)
	wantContains(t, evidence(r, id, "journal.json"), "round_dispatching")
	wantContains(t, r.Exits(4, "recover", "queue").Stdout, "held by job "+id)
	wantContains(t, r.Run("skip-failed").Stderr, "held by job "+id, "SEND_UNCERTAIN")
	r.WantSends("start")
	wantEqual(t, "only one click", slices.Equal(r.App.Clicks(), []standin.Click{standin.ClickIgnoredSend}), true)

	r.App.ConfigureLive(func(o *standin.Options) { o.IgnoreSend = false })
	r.OK("resolve", id, "--not-sent")
	wantEqual(t, "evidence of a hold that is over", len(r.Done(id).Evidence), 0)
	r.WantSends("start", "ignored")
}

func TestC11LateTurnSettlesItself(t *testing.T) {
	t.Parallel()
	gate := standin.NewGate()
	ack := standin.NewGate()
	r := rig.New(t, standin.Options{Layout: standin.September})
	r.Profile(quick + "accept = '500ms'")
	script(r, map[string]standin.Reply{"late": {Text: "Worth the wait.", BeforeAck: ack}})
	r.Worker()
	r.Done(start(r, "a", "start"))
	r.App.ConfigureLive(func(o *standin.Options) { o.TurnGate = gate })
	id := follow(r, "a", "late")
	r.Held(id, tasks.CodeSendUncertain)

	// The page's request is still open, so a person who sees no turn is mistaken.
	wantContains(t, r.Exits(4, "resolve", id, "--not-sent").Stderr, "not sent again")
	ack.Open()
	gate.Open()
	wantAnswer(t, r.Done(id), "Worth the wait.")
	r.WantSends("start", "late")
}

func TestC12DraftCutShortIsNotSent(t *testing.T) {
	eachLayout(t, func(t *testing.T, layout standin.Layout) {
		r := rig.New(t, standin.Options{Layout: layout, DraftLimit: 10})
		r.Worker()
		job := r.Held(start(r, "", "a prompt of more than ten characters"), tasks.CodeDraftMismatch)
		for _, round := range job.Rounds {
			wantEqual(t, "round", round.State, tasks.RoundAborted)
		}
		awaitPage(r, `document.querySelector('.ProseMirror').textContent === ''`)
		r.WantSends()
	})
}

func TestMissingOrAmbiguousControlsSendNothing(t *testing.T) {
	t.Parallel()
	r := rig.New(t, standin.Options{})
	r.Profile("[timing]\nload = '3s'\nready = '300ms'")
	r.Worker()
	for code, change := range map[tasks.Code]standin.Options{
		tasks.CodeControlMissing:    {Remove: []standin.Control{standin.ControlSend}},
		tasks.CodeControlAmbiguous:  {Duplicate: []standin.Control{standin.ControlSend}},
		tasks.CodeSendDisabled:      {SendDisabled: true},
		tasks.CodePageNotRecognised: {Remove: []standin.Control{standin.ControlComposer}},
	} {
		r.App.Configure(func(o *standin.Options) { *o = change })
		id := follow(r, r.App.Seed("t", standin.Turn{Prompt: "p", Answer: "a"}), "never")
		r.Held(id, code)
		r.Must(r.Client.Cancel(r.Ctx, id))
	}
	r.WantSends()
}
