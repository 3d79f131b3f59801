package e2e

import (
	"testing"

	"cbq/internal/standin"
	"cbq/internal/test/testkit/rig"
	"cbq/tasks"
)

func TestJobsSetAsideWaitForAPerson(t *testing.T) {
	t.Parallel()
	r := rig.New(t, standin.Options{})
	gated := r.Enqueue("--needs-approval", "--alias", "g", "--key", "k", "a draft")
	behind, parked, free := follow(r, "g", "behind"), start(r, "", "parked"), start(r, "", "free")
	wantContains(t, r.OK("park", parked), "parked")
	r.Exits(2, "approve", parked)
	r.Exits(2, "amend", gated, " ")
	r.OK("amend", gated, "a second draft")
	wantEqual(t, "exit code", r.RunWith("gated\r\ntext", "amend", gated, "-").Code, 0)
	wantEqual(t, "the job of the first request", r.Enqueue("--alias", "g", "--key", "k", "a draft"), gated)

	refused := r.Enqueue("--needs-approval", "refused")
	r.OK("cancel", refused)
	wantContains(t, r.OK("retry", refused), "awaiting_approval")

	reply, gate := halted("An answer that outlasts a pause.")
	script(r, map[string]standin.Reply{"free": reply})
	worker := r.Start("worker", "--drain")
	r.Reach(gate)
	r.Exits(2, "amend", free, "too late")
	r.Exits(2, "park", free)
	r.Exits(2, "pause", "--lane", "misspelt")
	wantContains(t, r.OK("pause"), "default paused")
	r.OK("unpark", parked)
	r.OK("approve", gated)
	gate.Open()
	wantEqual(t, "the exit code of a drain that meets a pause", worker.Wait().Code, 5)
	wantAnswer(t, r.Job(free), reply.Text)
	r.WantSends("free")

	r.Worker()
	r.OK("resume", "--lane", "default")
	r.Done(parked)
	r.WantSends("free", "gated\ntext", "behind", "parked")
	job := r.Job(gated)
	wantEqual(t, "the follow-up's conversation", r.Job(behind).ConversationID, job.ConversationID)
	wantEqual(t, "the old texts", job.Amendments[0].OldPrompt+", "+job.Amendments[1].OldPrompt, "a draft, a second draft")
	wantEqual(t, "the hash", job.PromptSHA256, sha256Hex("gated\ntext"))
	wantEqual(t, "the job that nobody approved", r.Job(refused).Status, tasks.StatusAwaitingApproval)
}
