package e2e

import (
	"slices"
	"testing"

	"cbq/internal/standin"
	"cbq/internal/test/testkit"
	"cbq/internal/test/testkit/rig"
	"cbq/tasks"
)

func TestArchiveComesAfterTheLastQueuedJob(t *testing.T) {
	eachLayout(t, func(t *testing.T, layout standin.Layout) {
		r := rig.New(t, standin.Options{Layout: layout})
		theirs := r.App.Seed("Theirs", standin.Turn{Prompt: "old", Answer: "Old."})
		wantContains(t, r.Exits(2, "enqueue", "--archive", "-c", theirs, "no").Stderr, "only the conversations that it started")

		r.OK("ask", "--archive", "alone") // with no worker
		wantEqual(t, "the server's conversations", threads(r), "alone (archived), old")

		var meanwhile string
		r.App.Script(func(send standin.Send) standin.Reply {
			if send.Prompt == "b1" {
				meanwhile = threads(r)
			}
			return standin.Reply{Text: "Answered."}
		})
		r.Enqueue("--archive", "--alias", "a", "a1")
		start(r, "b", "b1")
		follow(r, "a", "a2")
		r.Renew()
		r.OK("worker", "--drain")
		wantEqual(t, "the server's conversations", threads(r), "a1+a2 (archived), alone (archived), b1, old")
		wantEqual(t, "the conversations between its jobs", meanwhile, "a1, alone (archived), old")

		// It can still be read, and a follow-up takes it out of the archive for as long as that needs.
		r.Renew()
		r.Worker()
		r.OK("sync", "-c", "a")
		r.Done(follow(r, "a", "a3"))
		testkit.Eventually(t, "the conversation to be archived again", func() bool { return threads(r) == "a1+a2+a3 (archived), alone (archived), b1, old" })
		wantEqual(t, "other clicks", len(r.App.Clicks()), 0)
	})
}

func TestArchiveThatFailsHoldsNothing(t *testing.T) {
	t.Parallel()
	r := rig.New(t, standin.Options{Remove: []standin.Control{standin.ControlArchive}})
	r.Profile("[timing]\nready = '1s'")
	wantContains(t, r.Exits(0, "ask", "--archive", "one").Stderr, "not archived", "page.archive.item")
	r.OK("ask", "two")
	wantEqual(t, "the server's conversations", threads(r), "one, two")
	wantEqual(t, "a click on Delete", slices.Contains(r.App.Clicks(), standin.ClickDelete), false)

	r.Profile("[page.archive]\nmenu = []")
	r.Worker()
	r.Held(r.Enqueue("--archive", "three"), tasks.CodeOptionUnavailable)
	r.WantSends("one", "two")
}
