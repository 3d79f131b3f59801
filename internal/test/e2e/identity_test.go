package e2e

import (
	"fmt"
	"strings"
	"testing"

	"cbq/internal/standin"
	"cbq/internal/test/testkit"
	"cbq/internal/test/testkit/rig"
	"cbq/tasks"
)

func TestC06BackgroundTabGivesTheNewAnswer(t *testing.T) {
	t.Parallel()
	r := rig.Bare(t)
	r.Serve(standin.Options{OpaqueStream: true})
	r.Use(testkit.Chromium(t, r.URL))
	r.Profile(quick)
	script(r, map[string]standin.Reply{"say 115": {Text: "115"}, "say 119": {Text: "119"}})
	chat := r.Tab()
	_, err := r.Browser.NewTab("about:blank")
	r.Must(err)
	var visibility string
	r.Must(r.Browser.Eval(chat, "document.visibilityState", &visibility))
	wantEqual(t, "the chat tab before the worker", visibility, "hidden")

	r.Worker()
	wantAnswer(t, r.Done(start(r, "a", "say 115")), "115")
	wantAnswer(t, r.Done(follow(r, "a", "say 119")), "119")
}

func TestC07NewChatWaitsForItsStableID(t *testing.T) {
	eachLayout(t, func(t *testing.T, layout standin.Layout) {
		gate := standin.NewGate()
		r := rig.New(t, standin.Options{Layout: layout, IDGate: gate})
		r.Profile("[timing]\nstable_id = '500ms'")
		r.Worker()
		id, next := start(r, "a", "one"), follow(r, "a", "two")

		job := r.Held(id, tasks.CodeNewSessionIDUncertain)
		wantEqual(t, "conversation while provisional", job.ConversationID, "")
		wantContains(t, r.Exits(4, "wait", next).Stderr, "stuck behind job "+id)
		for _, verb := range []string{"retry", "skip", "cancel"} {
			wantContains(t, r.Exits(2, verb, id).Stderr, "cbq resolve "+id)
		}
		wantEqual(t, "page loads", r.App.Loads(), 1)

		gate.Open()
		wantEqual(t, "conversation", r.Done(id).ConversationID, r.App.Sends()[0].ConversationID)
		r.Done(next)
		r.WantSends("one", "two")
		wantEqual(t, "page loads", r.App.Loads(), 1)
	})
}

func TestC09VirtualisedThreadWithFoldedPrompts(t *testing.T) {
	eachWitness(t, func(t *testing.T, options standin.Options, _ tasks.Proof) {
		options.Mounted, options.FoldAt = 6, 80
		r := rig.New(t, options)
		r.Profile(quick)
		long := strings.Repeat("A long prompt that folds. ", 20)
		turns := make([]standin.Turn, 100)
		for i := range turns {
			turns[i] = standin.Turn{Prompt: long, Answer: fmt.Sprint("Old answer ", i)}
		}
		conversation := r.App.Seed("long", turns...)
		r.App.Script(func(send standin.Send) standin.Reply {
			return standin.Reply{Text: fmt.Sprint("New answer ", send.Index)}
		})
		r.Worker()
		wantAnswer(t, r.Done(follow(r, conversation, long)), "New answer 0")
		wantAnswer(t, r.Done(follow(r, conversation, long)), "New answer 1")
	})
}

func TestTwinsAreToldApartWithoutMessageIDs(t *testing.T) {
	t.Parallel()
	r := rig.New(t, standin.Options{NoMessageIDs: true, OpaqueStream: true})
	r.Profile(quick)
	r.App.Script(func(send standin.Send) standin.Reply { return standin.Reply{Text: fmt.Sprint("Answer ", send.Index)} })
	r.Worker()
	ids := []string{start(r, "a", "continue"), follow(r, "a", "continue"), start(r, "b", "continue"), follow(r, "a", "continue")}
	for i, id := range ids {
		job := r.Done(id)
		wantAnswer(t, job, fmt.Sprint("Answer ", i))
		wantEqual(t, "conversation", job.ConversationID, r.App.Sends()[i].ConversationID)
		wantEqual(t, "message id", job.Rounds[0].MessageID, "")
	}
}

func TestStaleTabIsReloadedBeforeAFollowUp(t *testing.T) {
	t.Parallel()
	r := rig.New(t, standin.Options{})
	r.Worker()
	other := r.App.Seed("other", standin.Turn{Prompt: "elsewhere", Answer: "Elsewhere."})
	first := r.Done(start(r, "a", "one"))

	// The route says one conversation while the page, and its Send, are still those of another.
	r.Must(r.App.Person("").Open(r.Ctx, other))
	awaitPage(r, `document.body.innerText.includes('Elsewhere.')`)
	r.Must(r.Browser.Eval(r.Tab(), fmt.Sprintf(`history.pushState(null, '', '/c/%s')`, first.ConversationID), nil))
	r.Done(follow(r, "a", "two"))
	wantEqual(t, "conversation", r.App.Sends()[1].ConversationID, first.ConversationID)
}

func TestConversationByIDURLAndCurrent(t *testing.T) {
	t.Parallel()
	r := rig.New(t, standin.Options{Layout: standin.September})
	id := r.App.Seed("mine", standin.Turn{Prompt: "earlier", Answer: "Earlier."})
	wantContains(t, r.Exits(2, "enqueue", "--conversation", "current", "x").Stderr, "no tab")
	r.Worker()
	for i, name := range []string{strings.ToUpper(id), r.URL + "/c/" + id + "?src=share", "current"} {
		r.OK("enqueue", "--conversation", name, "--wait", fmt.Sprint(i))
		wantEqual(t, "conversation named "+name, r.App.Sends()[i].ConversationID, id)
	}
	r.OK("enqueue", "--wait", "unnamed")
	wantEqual(t, "a job that names none starts a new one", r.App.Sends()[3].New, true)

	r.App.Delete(id)
	wantContains(t, r.Exits(3, "enqueue", "--conversation", id, "--wait", "gone").Stderr, "CONVERSATION_NOT_FOUND")
	r.WantSends("0", "1", "2", "unnamed")
}

func TestC08TabMovesToAnotherConversationMidAnswer(t *testing.T) {
	eachLayout(t, func(t *testing.T, layout standin.Layout) {
		r := rig.New(t, standin.Options{Layout: layout})
		r.Profile(quick)
		reply, gate := halted("The job's own answer, whole.")
		script(r, map[string]standin.Reply{"same words": reply})
		other := r.App.Seed("other", standin.Turn{Prompt: "same words", Answer: "Another answer."})
		r.Worker()
		id := start(r, "", "same words")
		bound := r.Accepted(id).ConversationID
		chat := r.Tab()
		r.Must(r.App.Person(bound).Open(r.Ctx, other))
		_, err := r.Browser.NewTab(r.URL + "/c/" + other)
		r.Must(err)
		gate.Open()

		job := r.Done(id)
		wantAnswer(t, job, reply.Text)
		wantEqual(t, "conversation", job.ConversationID, bound)
		r.WantSends("same words")
		var path string
		r.Must(r.Browser.Eval(chat, "location.pathname", &path))
		wantEqual(t, "the person's tab", path, "/c/"+other)
	})
}

func TestParentsThreadIsNotTakenForItsNewBranch(t *testing.T) {
	r, _ := crashRig(t, standin.Options{})
	parent := r.App.Seed("parent", standin.Turn{Prompt: "one", Answer: "One."}, standin.Turn{Prompt: "two", Answer: "Two."})
	tab := r.Tab()
	r.Worker()
	child := strings.TrimSpace(r.OK("recover", "branch", "prior-assistant", "-c", parent))
	r.Must(r.Browser.Eval(tab, fmt.Sprintf(`location.href = '/c/%s'`, parent), nil))
	awaitPage(r, `document.body.innerText.includes('Two.')`)
	r.Must(r.Browser.Eval(tab, fmt.Sprintf(`history.pushState(null, '', '/c/%s')`, child), nil))
	wantEqual(t, "conversation", wantSentOnce(r, follow(r, child, "in the branch")).ConversationID, child)
}
