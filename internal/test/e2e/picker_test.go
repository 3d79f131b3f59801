package e2e

import (
	"fmt"
	"testing"
	"time"

	"cbq/internal/standin"
	"cbq/internal/test/testkit"
	"cbq/internal/test/testkit/rig"
	"cbq/tasks"
)

func TestLimitedEffortWaitsAndLatestIsTheNewest(t *testing.T) {
	t.Parallel()
	r := rig.New(t, standin.Options{Layout: standin.September, Models: []string{"6.2", "6", "GPT-5.6 Sol"}, Model: "6", Limited: []string{"Medium", "High"}})
	r.Profile("[timing]\nlimit_backoff = '300ms'")
	r.Worker()
	r.Done(r.Enqueue("--model", "5.6 Instant", "quick"))
	wantEqual(t, "the model", lastSend(r).Model, "gpt-5-6-sol-instant")

	id := r.Enqueue("--model", "Latest High", "hard")
	wantContains(t, r.Held(id, tasks.CodeModelLimited).Message, "High")
	r.WantSends("quick")
	r.Renew()
	r.App.Configure(func(o *standin.Options) { o.Limited = nil })
	r.Done(id)
	wantEqual(t, "the choice", lastSend(r).ModelLabel+" "+lastSend(r).Effort, "6.2 High")
}

func TestUploadWhoseMarkIsLate(t *testing.T) {
	t.Parallel()
	onlyMark := standin.Options{Layout: standin.Classic, OpaqueStream: true, UploadMarkAfter: 1500 * time.Millisecond}
	onlyRequests := standin.Options{Layout: standin.September, UploadMarkAfter: time.Hour}
	for _, options := range testkit.Variants(t, onlyMark, onlyRequests) {
		t.Run(string(options.Layout), func(t *testing.T) {
			t.Parallel()
			slow := standin.NewGate()
			options.UploadGates = map[string]*standin.Gate{"slow.txt": slow}
			r := rig.New(t, options)
			r.Worker()
			id := r.Enqueue("--attach", r.WriteFile("slow.txt", "x"), "read it")
			r.Reach(slow)
			time.AfterFunc(4*time.Second, slow.Open) // past the time in which a mark is due
			r.Done(id)
			wantEqual(t, "files", attached(lastSend(r)), "slow.txt "+sha256Hex("x"))
			wantEqual(t, "ignored clicks", fmt.Sprint(r.App.Clicks()), "[]")
		})
	}
}
