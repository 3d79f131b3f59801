package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"cbq/enqueue"
	"cbq/internal/standin"
	"cbq/internal/test/testkit"
	"cbq/internal/test/testkit/rig"
	"cbq/tasks"
)

// promptly is a profile that looks at research often.
const promptly = quick + "look_again = '100ms'\n"

var hintOf = map[string]standin.Tool{tasks.ToolResearch: standin.ToolResearch, tasks.ToolSearch: standin.ToolSearch, tasks.ToolImage: standin.ToolImage}

func use(r *rig.Rig, tool, conversation, prompt string) string {
	r.T.Helper()
	return put(r, enqueue.Request{Tool: tool, Conversation: conversation, Prompt: prompt})
}

// wantTools checks each prompt that the server received, as "prompt" or "prompt+tool".
func wantTools(r *rig.Rig, want ...string) {
	r.T.Helper()
	var got []string
	for _, send := range r.App.Sends() {
		for tool, hint := range hintOf {
			if send.Tool == hint {
				send.Prompt += "+" + tool
			}
		}
		got = append(got, send.Prompt)
	}
	if !slices.Equal(got, want) {
		r.T.Fatalf("the server received %q, want %q", got, want)
	}
}

func sourceFor(prompt string) standin.Citation {
	return standin.Citation{Title: "On " + prompt, URL: "https://example.com/" + strings.ReplaceAll(prompt, " ", "?n=")}
}

func TestBatchOfToolsOutlivesTwoKilledWorkers(t *testing.T) {
	eachLayout(t, func(t *testing.T, layout standin.Layout) {
		r := rig.New(t, standin.Options{Layout: layout})
		r.Profile(promptly)
		reports, midAnswer := standin.NewGate(), standin.NewGate()
		pictureOf := func(prompt string) []byte { return append(standin.SampleImage(1), prompt...) }
		r.App.Script(func(send standin.Send) (reply standin.Reply) {
			switch send.Tool {
			case standin.ToolResearch:
				reply = standin.Research("# Report on "+send.Prompt+"\n\nA finding. "+standin.Cite(0), reports, sourceFor(send.Prompt))
				reply.Plan = []string{"Gather", "Compare", "Write"}
			case standin.ToolSearch:
				if reply = standin.Searched("Found "+send.Prompt+".", sourceFor(send.Prompt)); send.Prompt == "search 2" {
					reply.Hold = midAnswer
				}
			case standin.ToolImage:
				reply = standin.ImageLater(pictureOf(send.Prompt), nil)
			}
			return reply
		})
		rows, sent := "id,tool,prompt\n", []string{}
		for _, prompt := range []string{"research 1", "research 2", "search 1", "image 1", "search 2", "research 3", "search 3", "search 4", "image 2", "search 5"} {
			tool, n, _ := strings.Cut(prompt, " ")
			rows, sent = rows+fmt.Sprintf("%s/%s,%s,%s\n", tool, n, strings.ToUpper(tool), prompt), append(sent, prompt+"+"+tool)
		}
		r.OK("enqueue", "--file", r.WriteFile("night.csv", rows))
		ids := batchJobIDs(r, "night")

		worker := r.Worker()
		r.Reach(midAnswer)
		worker = replaceWorker(r, worker, midAnswer.Open)
		r.Renew()
		r.Done(ids[len(ids)-1])
		for _, id := range ids { // no report exists yet
			if job := r.Job(id); job.Tool != tasks.ToolResearch {
				wantEqual(t, job.Prompt, job.Status, tasks.StatusDone)
			}
		}
		r.Until(ids[0], "shown with its plan", func(job tasks.Job) bool {
			return job.Code == tasks.CodeResearching && strings.Contains(job.Message, `1 of 3 steps. Plan: "Gather" (done), "Compare" (now), "Write" (to come)`)
		})
		wantNone(t, r.OK("journal"), "Gather")
		replaceWorker(r, worker, reports.Open)
		r.Renew()

		wantContains(t, r.OK("results", "--batch", "night", "--wait", "--files", "out"), `"answer_sources":[{"title":"On search 5","url":"https://example.com/search?n=5"}]`)
		r.OK("results", "--batch", "night", "--files", "out")
		wantTools(r, sent...)
		for _, id := range ids {
			job := r.Job(id)
			read := func(name string) string {
				content, err := os.ReadFile(filepath.Join(r.Home, "out", strings.ReplaceAll(job.Prompt, " ", "_")+"-"+id, name))
				r.Must(err)
				return string(content)
			}
			if job.Tool == tasks.ToolImage {
				wantEqual(t, job.Prompt, read("image-1.png"), string(pictureOf(job.Prompt)))
				continue
			}
			source, opening := sourceFor(job.Prompt), "Found "+job.Prompt+"."
			if job.Tool == tasks.ToolResearch {
				opening = "# Report on " + job.Prompt + "\n\nA finding."
			}
			wantContains(t, read("answer.md"), opening, "["+source.Title+"]("+source.URL+")")
			var written []tasks.Source
			r.Must(json.Unmarshal([]byte(read("sources.json")), &written))
			if want := []tasks.Source{tasks.Source(source)}; !slices.Equal(job.Sources, want) || !slices.Equal(written, want) {
				t.Errorf("%s has the sources %v, and its file %v", job.Prompt, job.Sources, written)
			}
		}
	})
}

func TestToolIsOnForItsJobAlone(t *testing.T) {
	t.Parallel()
	modules := testkit.NodeModules(t)
	variants := map[string]standin.Options{
		"classic, by the page alone": {OpaqueStream: true},
		"september in ProseMirror":   {Layout: standin.September, NodeModules: modules},
		"chips":                      {Layout: standin.September, Tools: standin.ToolOptions{Chips: true}},
	}
	for _, name := range testkit.Variants(t, slices.Sorted(maps.Keys(variants))...) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t, variants[name])
			r.Profile(promptly)
			r.Worker()
			const marked = "# A *b*\n\n  c_d"
			first := r.Done(use(r, tasks.ToolSearch, "", marked))
			wantEqual(t, "sources", fmt.Sprint(first.Sources), "[{Example Domain https://example.com/}]")
			chat := first.ConversationID
			wantEqual(t, "sources of a plain answer", len(r.Done(follow(r, chat, "plain")).Sources), 0)
			r.Done(use(r, tasks.ToolSearch, chat, "again"))
			saved := r.Run("ask", "-c", chat, "--tool", "image", "draw").Stderr
			_, dir, _ := strings.Cut(strings.TrimSpace(saved), " are in ")
			if _, err := os.Stat(filepath.Join(dir, "image-1.png")); err != nil {
				t.Fatalf("ask saved no picture: %s", saved)
			}
			wantTools(r, marked+"+search", "plain", "again+search", "draw+image")
		})
	}
}

func TestToolThatIsLackingOrFailsIsNamed(t *testing.T) {
	t.Parallel()
	r := rig.New(t, standin.Options{Tools: standin.ToolOptions{Lacking: []standin.Tool{standin.ToolResearch}}})
	r.Profile(promptly + "ready = '2s'\n[page.tools.kinds.search]\nlabel = ''\n")
	const question = "Which years should the report cover?"
	script(r, map[string]standin.Reply{
		"broken": standin.ImageFails(), "refused": {Text: "I cannot draw that."}, "dies": standin.ResearchFails(), "vague": {Text: question},
	})
	wantContains(t, r.Exits(2, "enqueue", "--tool", "reserch", "x").Stderr, `"reserch"`, "research, search, image")
	wantContains(t, r.Exits(2, "enqueue", "--tool", "research", "--temporary", "x").Stderr, "research", "temporary chat")
	r.Worker("--auto-recover")
	chat := seedOne(r)
	ends := func(id string, code tasks.Code, words ...string) tasks.Job {
		t.Helper()
		r.Renew()
		job := r.Held(id, code)
		wantContains(t, job.Message, words...)
		wantAnswer(t, job, "")
		r.OK("skip", id)
		return job
	}
	ends(use(r, tasks.ToolSearch, chat, "unsent"), tasks.CodeToolUnavailable, "profile", "search")
	ends(use(r, tasks.ToolResearch, chat, "unsent"), tasks.CodeToolUnavailable, "does not offer", "research")
	ends(use(r, tasks.ToolImage, chat, "broken"), tasks.CodeToolFailed, "mage generation failed")
	wantEqual(t, "the refusal", ends(use(r, tasks.ToolImage, chat, "refused"), tasks.CodeToolFailed, "no picture").PartialAnswer, "I cannot draw that.")

	tools := func(options standin.ToolOptions) { r.App.ConfigureLive(func(o *standin.Options) { o.Tools = options }) }
	tools(standin.ToolOptions{Forced: []standin.Tool{standin.ToolSearch}})
	ends(follow(r, chat, "stray"), tasks.CodeWrongTool, "no tool", "with search")
	tools(standin.ToolOptions{Chips: true, Forced: []standin.Tool{}})
	ends(use(r, tasks.ToolResearch, chat, "dropped"), tasks.CodeWrongTool, "for research", "with none")
	tools(standin.ToolOptions{})
	ends(use(r, tasks.ToolResearch, chat, "dies"), tasks.CodeToolFailed, "status failed")

	asked := r.Held(use(r, tasks.ToolResearch, chat, "vague"), tasks.CodeResearchQuestion)
	wantContains(t, asked.Message, question)
	wantAnswer(t, asked, "")
	r.Done(start(r, "", "elsewhere"))
	r.OK("resolve", asked.ID, "--sent")
	wantContains(t, r.Done(asked.ID).Note, "not the report")
	wantTools(r, "broken+image", "refused+image", "stray+search", "dropped", "dies+research", "vague+research", "elsewhere")
}

func TestUsedUpToolStopsOnlyItsJobs(t *testing.T) {
	eachLayout(t, func(t *testing.T, layout standin.Layout) {
		r := rig.New(t, standin.Options{Layout: layout})
		r.Profile(promptly + "limit_backoff = '2m'\n")
		r.App.Script(func(send standin.Send) standin.Reply {
			switch send.Prompt {
			case "kept":
				return standin.Reply{Text: standin.ToolLimit(standin.ToolImage, 3*time.Second)}
			case "chat limit":
				return standin.Reply{Notice: "You've hit the Plus plan limit."}
			}
			return standin.DefaultReply(send)
		})
		waits := func(id string, want time.Duration) {
			t.Helper()
			job := r.Until(id, "waiting for the reset", func(job tasks.Job) bool {
				return job.Code == tasks.CodeToolLimited && strings.Contains(job.Message, "only its jobs wait")
			})
			wantEqual(t, "the wait", time.Until(*job.ResumeAt).Round(time.Hour), want)
		}
		r.Worker()

		// The stream tells of one tool, and only a refusal of the other.
		r.App.Allow(standin.ToolImage, 1, time.Now().Add(8*time.Hour))
		chat := r.Done(use(r, tasks.ToolImage, "", "last")).ConversationID
		r.App.Allow(standin.ToolResearch, 0, time.Now().Add(48*time.Hour))
		picture, report := use(r, tasks.ToolImage, "", "later"), use(r, tasks.ToolResearch, "", "refused")
		r.Done(follow(r, chat, "plain"))
		waits(picture, 8*time.Hour)
		waits(report, 48*time.Hour)
		wantContains(t, r.OK("status"), "image: 0 left as of", "research: 0 left as of", "resets at", "jobs that wait for it: 1")
		wantTools(r, "last+image", "refused+research", "plain")
		wantEqual(t, "the refused send", r.App.Sends()[1].Ending, standin.Refused)

		r.Renew()
		r.App.Allow(standin.ToolImage, 5, time.Now().Add(8*time.Hour))
		r.Done(follow(r, chat, "news"))
		r.Done(picture)
		testkit.Eventually(t, "status to show what remains", func() bool { return strings.Contains(r.OK("status"), "image: 4 left") })

		// The app keeps a prompt and answers it with the limit. The next job goes at the reset.
		r.Renew()
		r.App.Allow(standin.ToolImage, 1, time.Now().Add(4*time.Second))
		kept, next := use(r, tasks.ToolImage, "", "kept"), use(r, tasks.ToolImage, "", "next")
		wantContains(t, r.Held(kept, tasks.CodeAnswerMissing).Message, "not sent again unless you retry")
		r.Done(next)

		limited := r.Held(follow(r, chat, "chat limit"), tasks.CodeUsageLimit)
		wantEqual(t, "the chat's wait", limited.ResumeAt.Sub(*limited.HeldAt).Round(time.Minute), 2*time.Minute)
		wantTools(r, "last+image", "refused+research", "plain", "news", "later+image", "kept+image", "next+image", "chat limit")
	})
}

func TestAskCollectsAReportWithoutAWorker(t *testing.T) {
	t.Parallel()
	r := rig.New(t, standin.Options{})
	r.Profile(promptly)
	ready := standin.NewGate()
	script(r, map[string]standin.Reply{"tides": standin.Research("The report.", ready)})
	ask := r.Start("ask", "--tool", "research", "tides")
	ask.Await(ask.Stderr, "RESEARCHING", `"Read the sources" (now)`)
	ready.Open()
	wantEqual(t, "the output", ask.Wait().Stdout, "The report.\n")
	wantTools(r, "tides+research")
}

func TestRepairKeepsTheSourcesAndFilesAndSpendsNoTool(t *testing.T) {
	t.Parallel()
	r := rig.Bare(t)
	r.Serve(standin.Options{})
	r.Use(testkit.Chromium(t, r.URL)) // the headless shell does not download as a browser does
	r.App.Script(func(send standin.Send) standin.Reply {
		if !send.New {
			return standin.Reply{Text: `{"n": 1}`}
		}
		return standin.Reply{
			Text: "One. " + standin.Cite(0) + " " + standin.FileLink("answer.md"), Citations: []standin.Citation{sourceFor("tides")},
			Files: []standin.File{{Name: "answer.md", Data: []byte("offered")}},
		}
	})
	r.Worker()
	r.OK("enqueue", "--tool", "search", "--schema", r.WriteFile("n.json", `{"type": "object"}`), "--file", r.WriteFile("rows.csv", "prompt\ntides\n"))
	r.OK("results", "--batch", "rows", "--wait", "--files", "out")
	job, sends := r.Job(batchJobIDs(r, "rows")[0]), r.App.Sends()
	wantEqual(t, "the tools", fmt.Sprint(len(sends), sends[0].Tool, sends[1].Tool), "2search")
	wantEqual(t, "the sources", fmt.Sprint(job.Sources), "[{On tides https://example.com/tides}]")
	for name, want := range map[string]string{"answer.md": "offered", "answer-2.md": `{"n": 1}` + "\n"} {
		got, err := os.ReadFile(filepath.Join(r.Home, "out", "1-"+job.ID, name))
		r.Must(err)
		wantEqual(t, name, string(got), want)
	}
}
