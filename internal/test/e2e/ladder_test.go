package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cbq/enqueue"
	"cbq/internal/standin"
	"cbq/internal/test/testkit"
	"cbq/internal/test/testkit/rig"
	"cbq/tasks"
)

// ladderRig fails a prompt that holds "fails N" on its first N tries in a conversation: plain, edited, resent.
func ladderRig(t *testing.T, options standin.Options) *rig.Rig {
	t.Helper()
	r := rig.New(t, options)
	r.Profile("[timing]\nsteady = '300ms'\nready = '2s'\naccept = '3s'")
	r.App.Script(func(send standin.Send) standin.Reply {
		tries, failures := 0, 0
		_, mark, _ := strings.Cut(send.Prompt, "fails ")
		_, _ = fmt.Sscanf(mark, "%d", &failures) // without the mark it is 0
		for _, earlier := range r.App.Sends()[:send.Index] {
			if earlier.ConversationID == send.ConversationID && strings.Contains(earlier.Prompt, strings.TrimSuffix(mark, ".")) {
				tries++
			}
		}
		if tries < failures && !isBranch(r, send.ConversationID) {
			return standin.Reply{Error: "Something went wrong"}
		}
		return standin.Reply{Text: fmt.Sprint("Answer ", send.Index)}
	})
	return r
}

func isBranch(r *rig.Rig, id string) bool {
	for _, branch := range r.App.Branches() {
		if branch.ChildID == id {
			return true
		}
	}
	return false
}

// history is what the server has been asked to do in a conversation.
func history(r *rig.Rig, conversation string) string {
	var acts []string
	for _, send := range r.App.Sends() {
		if send.ConversationID == conversation {
			acts = append(acts, strings.TrimSpace(string(send.Kind)+" "+send.Prompt))
		}
	}
	for _, branch := range r.App.Branches() {
		if branch.ParentID == conversation {
			acts = append(acts, "branch")
		}
	}
	return strings.Join(acts, " | ")
}

func climbed(job tasks.Job) string {
	return fmt.Sprintf("%s | edit %[1]s. | [Recovery Stage 2: %s] %[1]s | branch", job.Prompt, job.Incident.ID)
}

func TestTheWholeLadder(t *testing.T) {
	eachWitness(t, func(t *testing.T, options standin.Options, proof tasks.Proof) {
		options.BranchSubmenu, options.BranchNewTab = options.Layout == standin.September, options.Layout == standin.September
		options.BranchProvisional = proof == tasks.ProofDOM
		r := ladderRig(t, options)
		r.Worker("--auto-recover", "--skip-failed")

		edited := r.Done(start(r, "", "fails 1 at the start"))
		wantAnswer(t, edited, "Answer 1")
		wantEqual(t, "after an edit", edited.Incident.State+" "+edited.SentPrompt, "completed_stage1 fails 1 at the start.")

		resent := r.Done(put(r, enqueue.Request{Conversation: seedOne(r), Prompt: "fails 2 with a file", Model: "5.5 High", Attachments: []string{r.WriteFile("a.txt", "a")}}))
		wantAnswer(t, resent, "Answer 4")
		wantEqual(t, "after a resend", resent.Incident.State+" "+resent.SentPrompt, "completed_stage2 "+lastSend(r).Prompt)
		wantEqual(t, "the resend", lastSend(r).ModelLabel+attached(lastSend(r)), "GPT-5.5a.txt "+sha256Hex("a"))

		r.Renew()
		first := start(r, "", "fails 3 with nothing before it")
		stopped := r.Until(first, "skipped", func(job tasks.Job) bool { return job.Status == tasks.StatusSkipped })
		wantContains(t, stopped.Message, "stops after stage 2")
		wantEqual(t, "state", stopped.Incident.State, "stage2_failed")

		parent := r.Done(start(r, "a", "good")).ConversationID
		id, byAlias, byID := follow(r, "a", "fails 3 times"), follow(r, "a", "by alias"), follow(r, parent, "by id")
		held := r.Held(id, tasks.CodeBranched)
		child := r.App.Branches()[0].ChildID
		wantEqual(t, "the parent", history(r, parent), "good | "+climbed(held))
		wantEqual(t, "the incident", held.Incident.State+held.Incident.Branch.ChildID+held.Incident.Anchor, "completed_stage3_bound"+child+r.App.Branches()[0].MessageID)
		wantEqual(t, "the child", history(r, child), "")
		wantContains(t, r.OK("job", id), "stage 1, accepted APP_ERROR", "stage 3", child)

		r.Renew()
		r.OK("retry", id, "--in-branch")
		r.Done(byAlias)
		r.Done(byID)
		r.Done(follow(r, "a", "later"))
		wantEqual(t, "the child", history(r, child), "fails 3 times | by alias | later")
		wantEqual(t, "the conversation of the first round", r.Job(id).Rounds[0].ConversationID, parent)
		wantContains(t, strings.Join(strings.Fields(r.OK("conversations")), " "), "a "+child+" default 3")
		wantContains(t, r.OK("conversations", "--json"), `"parent_id":"`+parent)
		r.OK("sync", "-c", child)
		wantEqual(t, "the first turn of the child's transcript", exported(r, child).Turns[0].Prompt, "fails 3 times")
	})
}

func TestStagesOneAtATime(t *testing.T) {
	eachLayout(t, func(t *testing.T, layout standin.Layout) {
		r := ladderRig(t, standin.Options{Layout: layout, FoldAt: 60})
		long := "fails 9 " + strings.Repeat("and is folded ", 10) + "at the end"
		c := r.App.Seed("seeded", standin.Turn{Prompt: "one", Answer: "One."}, standin.Turn{Prompt: "two", Answer: "Two."})
		in := func(incident string, args ...string) []string {
			return append(append([]string{"recover"}, args...), "-c", c, "--incident", incident)
		}

		// No worker runs, so each command serves its own job.
		wantContains(t, r.Exits(3, in("a", "edit", "--suffix", " ")...).Stderr, "EDIT_MUTATION_NOT_DISTINCT")
		wantContains(t, r.Exits(3, in("a", "auto")...).Stderr, "RECOVERY_NOT_APPLICABLE")
		wantEqual(t, "an edit", r.OK(in("a", "edit")...), "Answer 0\n")
		wantEqual(t, "the same edit again", r.OK(in("a", "edit")...), "Answer 0\n")
		wantContains(t, r.Exits(2, in("a", "auto")...).Stderr, "has run already")
		wantEqual(t, "a second version", r.OK(in("b", "edit", "latest", "--suffix", "!")...), "Answer 1\n")
		wantEqual(t, "the transcript", strings.Count(r.OK("export", c), "two"), 1)
		wantEqual(t, "a resend", r.OK(in("a", "resend", "again")...), "Answer 2\n")
		r.Exits(2, append(in("c", "resend", "x"), "--new-conversation")...)
		child := strings.TrimSpace(r.OK(in("a", "branch", "prior-assistant")...))
		wantEqual(t, "the branch", r.App.Branches()[0], standin.Branch{ParentID: c, ChildID: child, MessageID: r.App.Sends()[1].AnswerID})
		wantEqual(t, "history", history(r, c), "edit two. | edit two.! | [Recovery Stage 2: a] again | branch")

		r.Renew()
		r.App.Append(c, standin.Turn{Prompt: long, Error: "Something went wrong"})
		wantContains(t, r.Exits(3, in("d", "edit")...).Stderr, "stage1_failed", "APP_ERROR")
		wantEqual(t, "the edit of a folded prompt", lastSend(r).Prompt, long+".")
		source, err := os.ReadFile(filepath.Join(r.Env["CBQ_DATA_DIR"], "outputs", "recovery", "d", "source-prompt.txt"))
		r.Must(err)
		wantEqual(t, "the frozen prompt", string(source), long)
		wantContains(t, r.Exits(3, in("d", "resend")...).Stderr, "stage2_failed")

		before := history(r, c)
		for control, stage := range map[standin.Control]string{standin.ControlEdit: "edit", standin.ControlEditSend: "edit", standin.ControlBranch: "branch"} {
			r.App.Configure(func(o *standin.Options) { o.Remove = []standin.Control{control} })
			wantContains(t, r.Exits(3, in("e", stage)...).Stderr, "RECOVERY_CONTROL_MISSING")
		}
		r.App.Configure(func(o *standin.Options) { o.Remove, o.EditorLimit = nil, 5 })
		wantContains(t, r.Exits(3, in("e", "edit")...).Stderr, "EDIT_EDITOR_MISMATCH")
		wantEqual(t, "history", history(r, c), before)
	})
}

func TestRecoveryInTheQueue(t *testing.T) {
	t.Parallel()
	r := ladderRig(t, standin.Options{})
	c := seedOne(r)
	failed, unsent := follow(r, c, "fails 1 and waits"), follow(r, c, "unsent")
	r.Worker()
	wantContains(t, r.Held(failed, tasks.CodeAppError).Next, "cbq recover auto "+failed)
	wantContains(t, r.Exits(2, "recover", "auto", unsent).Stderr, "never sent")
	wantEqual(t, "answer", r.OK("recover", "auto", failed), "Answer 1\n")
	wantEqual(t, "asked again", r.OK("recover", "auto", failed), "Answer 1\n")
	r.Done(unsent)
	wantEqual(t, "with nothing to recover", r.Done(r.Enqueue("--kind", "recovery", "-c", c)).Incident.State, "not_needed")

	overtaken := follow(r, c, "fails 1 and is overtaken")
	r.Held(overtaken, tasks.CodeAppError)
	r.App.Append(c, standin.Turn{Prompt: "a person's", Error: "Something went wrong"})
	wantContains(t, r.Exits(3, "recover", "auto", overtaken).Stderr, "no longer the conversation's last")
	queued := r.Enqueue("--kind", "recovery", "-c", c)
	r.OK("skip", overtaken)
	wantEqual(t, "in order", r.Done(queued).SentPrompt, "a person's.")
	wantEqual(t, "history", history(r, c), "fails 1 and waits | edit fails 1 and waits. | unsent | fails 1 and is overtaken | edit a person's.")
}

func TestDoubtStopsTheLadder(t *testing.T) {
	t.Parallel()
	r := ladderRig(t, standin.Options{Remove: []standin.Control{standin.ControlVersions}})
	r.Worker("--auto-recover")
	c := seedOne(r)
	id := follow(r, c, "fails 3 with no versions")
	wantEqual(t, "state", r.Held(id, tasks.CodeEditVersionUnverified).Incident.State, "stage1_needs_reconciliation")
	wantEqual(t, "history", history(r, c), "fails 3 with no versions | edit fails 3 with no versions.")

	r.App.Configure(func(o *standin.Options) { o.Remove = []standin.Control{standin.ControlDivider} })
	job := r.Held(id, tasks.CodeBranchUnverified) // the versions show again, and the ladder goes on by itself
	wantEqual(t, "state", job.Incident.State, "stage3_needs_reconciliation")
	r.Exits(2, "retry", id)
	r.Exits(4, "recover", "finish-branch", job.Incident.Branch.ID)
	r.App.Configure(func(o *standin.Options) { o.Remove = nil })
	wantContains(t, r.OK("recover", "finish-branch", job.Incident.Branch.ID, "--child", r.App.Branches()[0].ChildID), "bound", r.App.Branches()[0].ChildID)
	wantEqual(t, "history", history(r, c), climbed(job))
	r.OK("skip", id)

	r.App.Configure(func(o *standin.Options) { o.IgnoreSend = true })
	r.Exits(4, "recover", "resend", "-c", c, "--incident", "ignored", "--wait-timeout", "1m", "x")
}

func TestKillAtEveryPointOfTheLadder(t *testing.T) {
	testkit.Long(t)
	t.Parallel()
	r := ladderRig(t, standin.Options{})
	r.Env["CBQ_AUTO_RECOVER"] = "true"
	failedTurn := func() string {
		return r.App.Seed("seeded", standin.Turn{Prompt: "earlier", Answer: "Earlier."}, standin.Turn{Prompt: "broken", Error: "Something went wrong"})
	}
	recovery := func(stage tasks.Stage, want string) func(string) {
		return func(string) {
			c := failedTurn()
			job, err := r.Client.Recover(r.Ctx, enqueue.Recovery{Conversation: c, Stage: stage})
			r.Must(err)
			r.Done(job.ID)
			wantEqual(t, "history", history(r, c), want)
		}
	}
	killAtEveryPoint(r, []string{"freeze", "page-press", "page-arm", "dispatch", "page-commitRework", "finish"}, recovery(tasks.StageEdit, "edit broken."))
	killAtEveryPoint(r, []string{"page-commit"}, func(string) {
		c := failedTurn()
		job, err := r.Client.Recover(r.Ctx, enqueue.Recovery{Conversation: c, Stage: tasks.StageResend})
		r.Must(err)
		job = r.Done(job.ID)
		wantEqual(t, "history", history(r, c), "[Recovery Stage 2: "+job.Incident.ID+"] broken")
	})
	killAtEveryPoint(r, []string{"page-arm", "dispatch", "page-commitRework", "candidate", "bind-child"}, recovery(tasks.StageBranch, "branch"))
	killAtEveryPoint(r, []string{"hold"}, func(tag string) {
		c := seedOne(r)
		job := r.Held(follow(r, c, "fails 3 "+tag), tasks.CodeBranched)
		wantEqual(t, "history", history(r, c), climbed(job))
		r.Must(r.Client.Skip(r.Ctx, job.ID))
	})
}
