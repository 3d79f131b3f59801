package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"cbq/enqueue"
	"cbq/internal/standin"
	"cbq/internal/test/testkit/rig"
	"cbq/tasks"
)

// webTour is one visit to the dashboard and asynqmon. Its parts share two browsers, and run in order.
type webTour struct {
	*visitor
	t      *testing.T
	worker *listening
	reply  func(prompt string, reply standin.Reply)
	sends  []string
}

func TestDashboardAndAsynqmon(t *testing.T) {
	t.Parallel()
	r := rig.New(t, standin.Options{})
	r.Profile(quick + "accept = '1s'")
	tour := &webTour{t: t, worker: listeningWorker(r), reply: script(r, nil)}
	tour.visitor = signedInVisitor(r)
	for _, part := range []func(){
		tour.enqueueAndWatch, tour.setAside, tour.failures, tour.uncertainRound, tour.browse,
		tour.asynqmonTasks, tour.asynqmonCancel, tour.anotherServer,
	} {
		r.Renew()
		part()
	}
	tour.open(tour.worker.url)
	tour.sees("#connection", "live")
	tour.worker.Kill()
	tour.sees("#connection", "offline")
	tour.sees("#trouble", "may be out of date")
}

// anotherServer visits another port of the dashboard's host, and then comes back signed out.
func (w *webTour) anotherServer() {
	other := httptest.NewServer(http.HandlerFunc(func(page http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(page, "<!doctype html><p>cookies: [%s]", r.Header.Get("Cookie"))
	}))
	defer other.Close()
	w.open(other.URL)
	w.sees("p", "cookies: []")
	w.until("localStorage.length === 0")

	w.open(w.worker.url)
	w.sees("#connection", "live")
	w.until("(localStorage.clear(), true)")
	w.open(w.worker.url + "/asynqmon/")
	w.click("input[name=token]", "")
	w.write(w.worker.token)
	w.press("Enter")
	w.sees("a", "cbq dashboard") // in asynqmon, which was asked for
}

// sent checks that the app has received these prompts since the last check, and no other.
func (w *webTour) sent(prompts ...string) {
	w.r.T.Helper()
	w.sends = append(w.sends, prompts...)
	w.r.WantSends(w.sends...)
}

func (w *webTour) showJob(id string) {
	w.open(w.worker.url + "/#/jobs/" + id)
	w.sees("h1", id)
}

func (w *webTour) enqueueAndWatch() {
	var loads atomic.Int32
	remote := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) {
		if !strings.HasPrefix(req.Referer(), w.r.URL) {
			loads.Add(1)
		}
	}))
	defer remote.Close()
	const prompt = `<img src=x onerror="window.ran = 1"> & "so on"`
	begin, middle := standin.NewGate(), standin.NewGate()
	w.reply(prompt, standin.Reply{BeforeFirstByte: begin, Steps: []standin.Step{
		standin.Say("Tides 🌊 rise"), standin.Wait(middle), standin.Say(" **twice** <script>window.ran = 1</script>"),
	}})
	w.sees("#jobs", "No jobs yet")
	w.click("button", "New prompt")
	w.write(prompt)
	w.click("input[name=alias]", "")
	w.write("<i>a</i>")
	w.doubleClick("button", "Enqueue")
	w.sees("h2", "Answer so far")
	begin.Open()
	w.sees("#live", "Tides 🌊 rise")
	middle.Open()
	w.sees(".markdown strong", "twice")
	w.sees(".markdown", "<script>window.ran = 1</script>")
	w.sees(".text", prompt)
	w.sees("dd", "<i>a</i>")
	w.sees(".timeline", "round accepted")
	w.until("!window.ran")
	w.sent(prompt)

	// The app's own page may load the picture. The dashboard must not.
	w.reply("draw", standin.Reply{Text: "![a cat](" + remote.URL + "/cat.png)\n\n```go\npackage main\n```"})
	id := w.r.Done(follow(w.r, "<i>a</i>", "draw")).ID
	w.showJob(id)
	w.sees(".markdown a", "Image: a cat")
	w.until(`!document.querySelector(".markdown img")`)
	w.r.Must(w.browser.Eval(w.tab, fmt.Sprintf(`new Promise((done) => Object.assign(new Image(), {onload: done, onerror: done, src: %q}))`, remote.URL+"/direct.png"), nil))
	wantEqual(w.t, "remote loads", loads.Load(), 0)
	w.sent("draw")
}

func (w *webTour) setAside() {
	r := w.r
	w.click("a", "All jobs")
	at := w.point("button", "Pause")
	w.clickAt(at, 1)
	w.sees(".lane button", "Resume")
	w.clickAt(at, 2) // the second half of a slow double click
	parked, cancelled, skipped := start(r, "", "a draft"), start(r, "", "cancelled"), start(r, "", "skipped")
	gated := put(r, enqueue.Request{Prompt: "gated", NeedsApproval: true})
	w.sees(".counts", "3 pending")
	w.sees("td a", "gated") // the last row to arrive above the others

	w.click("td a", "a draft")
	w.sees(".notice", "Its lane is paused")
	w.doubleClick("button", "Park")
	w.sees(".heading .pill", "parked")
	w.click("button", "Amend")
	w.sees("textarea", "a draft")
	w.until(`document.querySelector("textarea").select() ?? true`)
	w.write("the final text")
	w.doubleClick("button", "Save")
	w.click("summary", "Before the amendment")
	w.sees("details pre", "a draft")
	for id, verb := range map[string][2]string{cancelled: {"Cancel", "cancelled"}, skipped: {"Skip", "skipped"}} {
		w.showJob(id)
		w.doubleClick("button", verb[0])
		w.sees(".heading .pill", verb[1])
	}
	w.sent()

	w.click("a", "All jobs")
	w.click("button", "Resume")
	w.doubleClick("td button", "Approve")
	r.Done(gated)
	w.sees(".lane .pill", "idle")
	w.doubleClick("td button", "Unpark")
	r.Done(parked)
	w.sent("gated", "the final text")
}

func (w *webTour) failures() {
	r := w.r
	w.sees("#failures .pill", "0")
	w.reply("doomed", standin.Reply{Error: "Something went wrong"})
	id := start(r, "", "doomed")
	w.sees(".active", "APP_ERROR")
	wantContains(w.t, r.Exits(2, "park", id).Stderr, "has reached the page")
	r.Exits(2, "amend", id, "too late")
	w.doubleClick(".active button", "Retry")
	w.sees("dialog", "sends it a second time")
	w.sent("doomed")
	w.doubleClick("button", "Send again")
	r.Until(id, "failed again", func(job tasks.Job) bool { return job.Status == tasks.StatusFailed && len(job.Rounds) == 2 })
	w.doubleClick("button", "Skip failed")
	w.sees(".lane .pill", "idle")
	w.click("#failures a", "APP_ERROR")
	w.sees("#extent", "1 job")
	w.sees("td", "doomed")
	w.sent("doomed")
}

func (w *webTour) uncertainRound() {
	r := w.r
	r.Done(start(r, "b", "start"))
	r.App.ConfigureLive(func(o *standin.Options) { o.IgnoreSend = true })
	id := follow(r, "b", "ignored")
	w.sees(".active", "SEND_UNCERTAIN")
	w.until(`document.querySelectorAll(".active button").length === 1`)
	r.App.ConfigureLive(func(o *standin.Options) { o.IgnoreSend = false })
	w.click(".active a", "ignored")
	w.until(`document.querySelector("[aria-label=Evidence] img")?.naturalWidth > 0`)
	evidence := r.Job(id).Evidence
	markup := evidence[slices.IndexFunc(evidence, func(f tasks.File) bool { return f.Name == "page.html.txt" })]
	_, header := w.worker.want(http.StatusOK, "GET /api/v1/jobs/"+id+"/files/"+markup.SHA256, "")
	wantContains(w.t, header.Get("Content-Type")+header.Get("Content-Security-Policy"), "text/plain", "sandbox")

	w.click("button", "Resolve")
	w.click("label", "The prompt is not there")
	w.doubleClick("dialog button", "Resolve")
	w.sees(".heading .pill", "done")
	w.until(`!document.querySelector("dialog").open`)
	w.sent("start", "ignored")
}

// browse pages and searches by keyboard, on a phone, in the dark.
func (w *webTour) browse() {
	for i := range 55 {
		put(w.r, enqueue.Request{Lane: "spare", Prompt: fmt.Sprintf("filler %d %s", i, strings.Repeat("w", 200))})
	}
	w.call("Emulation.setDeviceMetricsOverride", map[string]any{"width": 360, "height": 740, "deviceScaleFactor": 1, "mobile": false})
	w.click("nav a", "Jobs")
	w.sees("#extent", "Page 1: 50 of 64 jobs")
	w.until("document.documentElement.scrollWidth <= 360")
	w.click(".pager a", "Older")
	w.sees("#extent", "Page 2: 14 of 64 jobs")
	w.press("/")
	w.write("TWICE") // in an answer
	w.sees("#extent", "1 job found. The search has reached the end.")
	for range 3 {
		w.press("Tab")
	}
	w.press("Enter")
	w.sees(".markdown", "twice")
	w.until("document.documentElement.scrollWidth <= 360")
	w.click("#theme", "")
	w.until(`getComputedStyle(document.body).backgroundColor === "rgb(16, 19, 24)"`)
	w.call("Emulation.clearDeviceMetricsOverride", map[string]any{})
}
