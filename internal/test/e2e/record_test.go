package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"cbq/enqueue"
	"cbq/internal/standin"
	"cbq/internal/test/testkit"
	"cbq/internal/test/testkit/rig"
	"cbq/tasks"
)

// wantNoCredentials searches Redis, the home folder, each job's evidence and the workers' logs for the app's tokens.
// Redis must hold the known text, which shows that the search can see into it.
func wantNoCredentials(t *testing.T, r *rig.Rig, known string, workers ...*rig.Process) {
	t.Helper()
	places, rdb := map[string]string{}, r.Redis.Client()
	var stored strings.Builder
	for _, key := range rdb.Keys(r.Ctx, "*").Val() {
		read := map[string][]any{
			"string": {"GET", key}, "hash": {"HGETALL", key}, "set": {"SMEMBERS", key},
			"list": {"LRANGE", key, 0, -1}, "zset": {"ZRANGE", key, 0, -1}, "stream": {"XRANGE", key, "-", "+"},
		}[rdb.Type(r.Ctx, key).Val()]
		if read != nil { // it may have expired
			fmt.Fprintln(&stored, key, rdb.Do(r.Ctx, read...).Val())
		}
	}
	places["Redis"] = stored.String()
	wantEqual(t, "Redis holds the known text", strings.Contains(places["Redis"], known), true)
	for job, err := range r.Client.Jobs(r.Ctx, enqueue.Filter{}) {
		r.Must(err)
		for _, file := range r.Job(job.ID).Evidence {
			var content strings.Builder
			r.Must(r.Client.ReadFile(r.Ctx, file, &content))
			places[job.ID+"'s "+file.Name] = content.String()
		}
	}
	r.Must(filepath.WalkDir(r.Home, func(path string, _ fs.DirEntry, _ error) error {
		content, _ := os.ReadFile(path) // a folder has none
		places[path] = string(content)
		return nil
	}))
	for _, worker := range workers {
		places[fmt.Sprint("the log of process ", worker.PID())] = worker.Stderr.String() + worker.Stdout.String()
	}
	for place, content := range places {
		if strings.Contains(content, standin.AccessToken) || strings.Contains(content, standin.ResumeToken) {
			t.Errorf("%s holds a credential of the app", place)
		}
	}
}

func TestSyncAndLatestReadTheRecord(t *testing.T) {
	eachLayout(t, func(t *testing.T, layout standin.Layout) {
		r := rig.New(t, standin.Options{Layout: layout, PageSize: 10})
		r.Profile(eager)
		turns := make([]standin.Turn, 13) // more than the page loads at first
		for i := range turns {
			turns[i] = standin.Turn{Prompt: fmt.Sprint("Question ", i), Answer: fmt.Sprint(exactMarkdown, " ", i)}
		}
		id := r.App.Seed("Notes", turns...)
		reply, gate := halted("Ten bytes, and then a person stops it.")
		script(r, map[string]standin.Reply{"Stopped": reply, "Exact": {Steps: []standin.Step{standin.Remark("Let me think.")}, Text: exactMarkdown}})

		// A person uses the conversation while no worker listens.
		r.Must(r.App.Person("").Open(r.Ctx, id))
		person := r.App.Person(id)
		r.Must(person.Send(r.Ctx, "Stopped"))
		r.Reach(gate)
		r.Must(person.Stop(r.Ctx))
		awaitPage(r, `document.body.innerText.includes('Ten bytes') && !document.querySelector('form button[aria-label^=Stop]')`)
		wantEqual(t, "a stopped answer as the latest", r.Run("page", "latest").Stdout, "")
		r.Must(person.Send(r.Ctx, "Exact"))
		awaitPage(r, `document.body.innerText.includes('Let me think') && !document.querySelector('form button[aria-label^=Stop]')`)
		wantEqual(t, "the latest answer", r.OK("page", "latest"), exactMarkdown+"\n")

		worker := r.Worker()
		for _, tree := range []bool{false, true} {
			r.Renew()
			r.App.ConfigureLive(func(o *standin.Options) { o.TreeRecord = tree })
			syncNow(r, "-c", id)
			document, server := exported(r, id), r.App.Conversations()[0].Turns
			wantEqual(t, "turns", len(document.Turns), len(server))
			for i, turn := range server {
				wantEqual(t, turn.Prompt, document.Turns[i].Answer, turn.Answer)
				wantEqual(t, turn.Prompt+" is partial", document.Turns[i].Partial, turn.Ending == standin.Stopped)
			}
			r.App.Append(id, turns[0])
		}
		wantNoCredentials(t, r, "__underscores__", worker)
	})
}

func TestBackgroundTasksAreWaitedFor(t *testing.T) {
	eachLayout(t, func(t *testing.T, layout standin.Layout) {
		r := rig.New(t, standin.Options{Layout: layout})
		r.Profile(eager)
		add, worker, chat := script(r, nil), r.Worker(), seedOne(r)

		add("picture", standin.ImageOnly(standin.SampleImage(1)))
		wantPicture(t, r, r.Done(follow(r, chat, "picture")), standin.SampleImage(1))

		ready := standin.NewGate()
		add("late picture", standin.ImageLater(standin.SampleImage(2), ready))
		id := follow(r, chat, "late picture")
		r.Reach(ready)
		awaitPage(r, "document.body.innerText.includes('Creating image')")
		wantEqual(t, "before the picture", r.Accepted(id).Status, tasks.StatusRunning)
		ready.Open()
		wantPicture(t, r, r.Done(id), standin.SampleImage(2))

		for _, prompt := range []string{"research", "research for a successor"} {
			r.Renew()
			ready = standin.NewGate()
			add(prompt, standin.Research("# Report\n\n* A __finding__. "+standin.Cite(0), ready, standin.Citation{Title: "Source", URL: "https://example.com/s"}))
			id = follow(r, chat, prompt)
			r.Reach(ready)
			reads := len(r.App.Reads())
			if prompt != "research" {
				r.Accepted(id)
				worker = replaceWorker(r, worker, func() {})
			}
			awaitRead(r, reads+1, id) // the page loads it once by itself
			r.Held(id, tasks.CodeResearching)
			ready.Open()
			job := r.Done(id)
			wantContains(t, job.Answer, "# Report\n\n* A __finding__.", "](https://example.com/s")
			wantNone(t, job.Answer, standin.Acknowledgement, "\ue200")
			wantEqual(t, "proof", job.Proof, tasks.ProofRecord)
		}
		r.WantSends("picture", "late picture", "research", "research for a successor")
	})
}

func TestTheFirstOfTwoPicturesIsNotTheAnswer(t *testing.T) {
	t.Parallel()
	r := rig.New(t, standin.Options{Layout: standin.September})
	r.Profile(eager + "stall = '3s'\n")
	first, second := standin.NewGate(), standin.NewGate()
	script(r, map[string]standin.Reply{"two": standin.ImageLater(standin.SampleImage(1), first, second)})
	sender := r.Tab()
	r.Worker()
	id := follow(r, seedOne(r), "two")
	r.Reach(first)
	testkit.Eventually(t, "the sending tab to show the work", func() (shows bool) {
		r.Must(r.Browser.Eval(sender, "document.querySelector('[data-talvt-turn-state=in_progress]') !== null", &shows))
		return shows
	})
	first.Open()
	r.Held(id, tasks.CodeAnswerStalled)
	second.Open()
	wantContains(t, fmt.Sprint(r.Done(id).Artifacts), "image-1.png", "image-2.png")
	r.WantSends("two")
}

func TestPageAloneTellsAnAnswerFromTheWorkOnIt(t *testing.T) {
	eachLayout(t, func(t *testing.T, layout standin.Layout) {
		r := rig.New(t, standin.Options{Layout: layout, OpaqueStream: true})
		r.Profile(eager + "stall = '2s'\nidle = '2s'\n")
		late := standin.ImageLater(standin.SampleImage(2), nil)
		late.TaskTime = 1500 * time.Millisecond // longer than the steady window
		script(r, map[string]standin.Reply{
			"think":    {Steps: []standin.Step{standin.Remark("I will look."), standin.Reasoning("Searched 5 websites")}, Text: "Found."},
			"picture":  late,
			"research": standin.Research("A report that the page does not have.", nil),
		})
		chat := seedOne(r)
		r.Worker()
		wantAnswer(t, r.Done(follow(r, chat, "think")), "Found.")
		wantPicture(t, r, r.Done(follow(r, chat, "picture")), standin.SampleImage(2))
		r.Until(follow(r, chat, "research"), "held", func(job tasks.Job) bool { return job.HeldAt != nil })
		r.WantSends("think", "picture", "research")
	})
}
