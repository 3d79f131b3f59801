package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"cbq/enqueue"
	"cbq/internal/standin"
	"cbq/internal/test/testkit/rig"
	"cbq/tasks"
)

// The parts share two browsers. Each can be run alone.
func TestDashboardPages(t *testing.T) {
	t.Parallel()
	r := rig.New(t, standin.Options{})
	r.Profile(quick)
	w := &webTour{t: t, worker: listeningWorker(r), reply: script(r, nil)}
	w.visitor = signedInVisitor(r)
	w.resize(1280, 900)
	w.sees("#connection", "live")
	for _, part := range []struct {
		name string
		run  func()
	}{
		{"C54Formulas", w.formulas}, {"C57Search", w.searchAsTyped}, {"C56Conversation", w.conversation}, {"C55Approve", w.approveDuringABatch},
		{"C55SkipTwice", w.skipTwice}, {"C59LostReply", w.lostReply}, {"C59Amend", w.amendTooLate}, {"Form", w.form}, {"Batch", w.batch},
	} {
		t.Run(part.name, func(inner *testing.T) {
			w.t, r.T, w.sends = inner, inner, nil
			defer func() {
				if inner.Failed() {
					inner.Logf("the visitor sees:\n%s", pageValue[string](w.visitor, "document.body.innerText"))
				}
				w.t, r.T = t, t
			}()
			r.Renew()
			for _, send := range r.App.Sends() {
				w.sends = append(w.sends, send.Prompt)
			}
			w.lookAway()
			w.reload()
			part.run()
		})
	}
}

const answerWithFormulas = `The lunar tide repeats after

\[ T = 12.42\,h \]

and its height goes as \(a*b + c*d\), so that

\[
H
= \frac{3}{2} \sqrt{g'}
- \sum_{n=1}^{4} k_n
+ 7
\]

Neither \(\nosuch{x}_1 * y_2 * z\) nor \(50% + 3\) is TeX. The tables cost $5 or $6 at https://tides.test/tables.

` + "```python\ndef period(hours=12.42):\n    return f\"{hours} h\"  # semidiurnal\n```"

func (w *webTour) formulas() {
	const prompt = "How long is the tide's period? Show the formulas."
	w.reply(prompt, standin.Reply{Text: answerWithFormulas})
	w.showJob(w.r.Done(start(w.r, "", prompt)).ID)
	w.sees("math", "12.42")
	shown := pageValue[[]string](w.visitor, `[...document.querySelectorAll(".math")].map((e) => e.matches(":has(math)") ? e.textContent.replace(/[\s\u2061-\u2064]/g, "") : e.textContent)`)
	wantEqual(w.t, "the formulas", strings.Join(shown, " | "), `T=12.42h | a∗b+c∗d | H=32g′−∑n=14kn+7 | \(\nosuch{x}_1 * y_2 * z\) | \(50% + 3\)`)
	w.sees(".markdown p", "$5 or $6")
	w.sees(".markdown a[href='https://tides.test/tables']", "")
	w.sees(".hljs-keyword", "def")
	w.audit("job")

	w.r.Must(w.browser.Call("", "Browser.grantPermissions", map[string]any{"permissions": []string{"clipboardReadWrite", "clipboardSanitizedWrite"}}, nil))
	for button, want := range map[string]string{"the answer": answerWithFormulas, "the code": "def period(hours=12.42):\n    return f\"{hours} h\"  # semidiurnal"} {
		w.enter("[aria-label='Copy "+button+"']", "")
		w.sees("#toast", "Copied "+button)
		wantEqual(w.t, "the copy of "+button, pageValue[string](w.visitor, "navigator.clipboard.readText()"), want)
	}
}

func (w *webTour) searchAsTyped() {
	w.reply("to be found", standin.Reply{Text: "Spring tides are **much higher** than neaps.\n\n" + strings.Repeat("Water moves. ", 60) + "So ends the almanac"})
	w.r.Done(start(w.r, "", "to be found"))
	w.open(w.worker.url + "/#/")
	w.sees("#search", "")
	w.press("/")
	for _, typed := range []string{"almanac ", "are much higher than", `"higher than neaps"`, "spring almanac"} {
		w.replaceText("nowhere at all")
		w.sees("#extent", "0 jobs found")
		w.replaceText(typed)
		w.sees("#extent", "1 job found")
		w.sees("td a", "to be found")
	}
}

// conversation goes by keyboard alone.
func (w *webTour) conversation() {
	r := w.r
	w.reply("Why are there two tides a day?", standin.Reply{Messages: standin.Tagged(
		"The Moon raises **two bulges**, and the Earth turns through both."+` <Cite refs={["turn0search0"]}/>`, "The Moon raises **two bulges**, and the Earth turns through both.",
		standin.Citation{Title: "Tides and water levels", URL: "https://ocean.test/tides"})})
	r.Done(start(r, "tides", "Why are there two tides a day?"))
	w.open(w.worker.url + "/#/")
	w.enter("nav a", "Conversations")
	w.sees("td", "Why are there two tides")
	w.audit("conversations")
	w.enter("td a", "tides")
	w.sees(".turn strong", "two bulges")
	w.sees(".sources a[href='https://ocean.test/tides']", "Tides and water levels")

	begin, middle, end := standin.NewGate(), standin.NewGate(), standin.NewGate()
	w.reply("And on the far side?", standin.Reply{BeforeFirstByte: begin, Steps: []standin.Step{
		standin.Say("There the pull is weakest, "), standin.Wait(middle), standin.Say("so the water lags "), standin.Wait(end), standin.Say("**behind**."),
	}})
	other := follow(r, "tides", "And on the far side?") // by somebody else
	w.sees("#live", "")
	begin.Open()
	w.sees("#live", "weakest")
	w.do(`getSelection().setBaseAndExtent(live.firstChild, 10, live.firstChild, 14)`)
	middle.Open()
	w.sees("#live", "lags")
	end.Open()
	r.Done(other)
	w.sees(".turn h2", "Turn 2")
	wantEqual(w.t, "the selection", pageValue[string](w.visitor, "String(getSelection())"), "pull")
	w.do("getSelection().empty()")
	w.sees(".turn strong", "behind")

	w.reply("Draw them", standin.Reply{Images: []standin.File{{Name: "bulges.png", Data: standin.SampleImage(1)}}})
	w.tabTo(".next textarea", "")
	w.write("Draw them")
	w.enter(".next button", "Enqueue")
	w.until(`document.querySelector(".turn .picture img")?.naturalWidth > 0`)
	put(r, enqueue.Request{Conversation: "tides", Prompt: "Now as a poem", NeedsApproval: true})
	follow(r, "tides", "And in French")
	w.sees(".turn p", "It is behind “Now as a poem” (awaiting approval)")
	wantEqual(w.t, "the turns", pageValue[string](w.visitor, `[...document.querySelectorAll(".asked")].map((e) => e.textContent).join("|")`),
		"Why are there two tides a day?|And on the far side?|Draw them|Now as a poem|And in French")
	w.audit("conversation")
	wantContains(w.t, w.downloads("Export Markdown", "tides.md"), "two bulges", "Draw them")
	wantContains(w.t, w.downloads("JSON", "tides.json"), `"Draw them"`)
	w.sent("Why are there two tides a day?", "And on the far side?", "Draw them")
	wantContains(w.t, history(r, r.Job(other).ConversationID), "Draw them")
}

func (w *webTour) approveDuringABatch() {
	r := w.r
	gated := map[string]string{}
	for i := range 4 {
		prompt := fmt.Sprint("gated ", i)
		gated[prompt] = put(r, enqueue.Request{Prompt: prompt, NeedsApproval: true})
	}
	w.open(w.worker.url + "/#/?")
	at := w.point("[data-key='"+gated["gated 1"]+"'] button", "Approve")
	// Meanwhile rows come above it, and the lane's card grows and shrinks.
	reply, gate := halted("A slow answer.")
	w.reply("row 2", reply)
	r.OK("enqueue", "--file", r.WriteFile("busy.csv", "prompt\nrow 1\nrow 2\nrow 3\n"))
	w.sees(".active", "row 2")
	w.sees("td", "row 3")
	w.clickAt(at, 1)
	w.sees("#toast", "Approved “gated 1”")
	gate.Open()
	r.Done(start(r, "", "last"))
	w.sees(".lane .pill", "idle")
	w.clickAt(at, 1) // nothing has taken the button's place

	// A finger is not seen coming. It lands where "gated 2" was, just as a new row has put "gated 3" there.
	w.lookAway()
	w.do(fmt.Sprintf(`{
		scrollTo(0, 0);
		const meant = document.querySelector("[data-key='%s'] button"), {x, y} = meant.getBoundingClientRect();
		new MutationObserver((_, observer) => {
			const hit = document.elementFromPoint(x + 9, y + 9).closest("button");
			if (!hit || hit === meant) return;
			observer.disconnect();
			hit.dispatchEvent(new MouseEvent("click", {detail: 1, clientX: x + 9, clientY: y + 9}));
		}).observe(page, {childList: true, subtree: true});
	}`, gated["gated 2"]))
	put(r, enqueue.Request{Prompt: "gated 4", NeedsApproval: true})
	w.sees("#toast", "The page moved as you pressed")
	w.until(`[...document.querySelectorAll("td button")].filter((e) => e.closest("tr").textContent.includes("gated")).length === 4`)
	w.sent("row 1", "row 2", "gated 1", "row 3", "last")
}

func (w *webTour) skipTwice() {
	r := w.r
	var ids []string
	for _, prompt := range []string{"fails first", "fails second"} {
		w.reply(prompt, standin.Reply{Error: "Something went wrong"})
		ids = append(ids, start(r, "", prompt))
	}
	w.open(w.worker.url + "/#/")
	w.sees(".active", "APP_ERROR")
	w.sees(".active .pill", "needs you")
	w.until(`document.title.startsWith("Held")`)
	w.audit("jobs")
	at := w.point(".active button", "Skip")
	w.clickAt(at, 1)
	w.sees("#toast", "Skipped “fails first”")
	w.sees(".active.red", "fails second")
	w.sees(".active.red:not(.gone) button", "Skip")
	w.clickAt(at, 1)
	w.until(`!document.querySelector("[aria-busy]")`)
	wantEqual(w.t, "the second job", r.Job(ids[1]).Status, tasks.StatusFailed)

	w.lookAway()
	w.enter("button", "Skip failed")
	w.sees("#failures li", "2 dealt with")
	w.until(`!document.querySelector("#page .red") && !document.title.startsWith("Held")`)
	w.sent("fails first", "fails second")
}

// lostReply reaches the listener through a proxy, at which the browser has yet to sign in.
func (w *webTour) lostReply() {
	r := w.r
	var lose atomic.Bool
	listener, err := url.Parse(w.worker.url)
	r.Must(err)
	forward := httputil.NewSingleHostReverseProxy(listener)
	forward.ModifyResponse = func(response *http.Response) error {
		if lose.Load() && response.Request.Method == http.MethodPost {
			return errors.New("lost")
		}
		return nil
	}
	forward.ErrorHandler = func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }
	proxy := httptest.NewServer(forward)
	defer proxy.Close()
	defer proxy.CloseClientConnections()
	defer func() {
		w.open(w.worker.url)
		w.until(fmt.Sprintf(`location.origin === %q && document.querySelector("[data-ready]")`, w.worker.url))
	}()

	w.open(proxy.URL + "/signin?pass=1.00")
	w.sees("#why", "That link has expired")
	w.open(proxy.URL + "/#/batches")
	w.sees("#why", "not signed in")
	for _, step := range [][3]string{{"a wrong token", "#why", "not this worker's token"}, {w.worker.token, "h1", "Batches"}} {
		w.audit("signin")
		w.tabTo("input[name=token]", "")
		w.write(step[0])
		w.press("Enter")
		w.sees(step[1], step[2])
	}

	r.OK("pause")
	lose.Store(true)
	w.press("n")
	w.write("the first wording")
	w.enter("dialog button", "Enqueue")
	w.sees(".problem", "may or may not have been done")
	lose.Store(false)
	w.tabTo("textarea[name=prompt]", "")
	w.replaceText("the second wording")
	w.enter("dialog button", "Enqueue")
	w.sees(".problem", "Your earlier press did arrive: “the first wording”")
	w.audit("lost-reply")
	w.enter(".problem button", "Replace its text with this")
	w.sees("[aria-label=Prompt] .text", "the second wording")
	r.OK("resume")
	r.Done(start(r, "", "after it"))
	w.sent("the second wording", "after it")
}

func (w *webTour) amendTooLate() {
	r := w.r
	r.OK("pause")
	id := start(r, "late", "as it was")
	w.showJob(id)
	w.enter("button", "Amend")
	w.sees("textarea", "as it was")
	w.replaceText("my wording")
	r.OK("amend", id, "their wording")
	w.enter("dialog button", "Save")
	w.sees(".problem", "Press Save to save it anyway")
	w.sees(".problem details", "their wording")
	r.OK("resume")
	r.Done(id)
	w.enter("dialog button", "Save")
	w.enter(".problem button", "Use my text in a new prompt")
	w.sees("dialog h2", "New prompt")
	w.reload()
	w.press("n")
	w.until(`document.querySelector("dialog [name=conversation]").value === "late"`)
	w.sent("their wording")
	w.enter("dialog button", "Enqueue")
	w.sees("[aria-label=Prompt]", "my wording")
	w.sees(".heading .pill", "done")
	w.sent("my wording")
}

func (w *webTour) form() {
	r := w.r
	const prompt = "What do these notes say about the harbour?"
	notes := r.WriteFile("notes.txt", "The harbour closes at six.")
	fill := func(name, text string) {
		w.tabTo("dialog [name="+name+"]", "")
		w.replaceText(text)
	}
	kept := func() {
		w.until(fmt.Sprintf(`((form) => form.prompt.value === %q && form.fields.value === "closes" && form.tool.value === "search")(document.querySelector("dialog[open] form"))`, prompt))
	}
	w.open(w.worker.url + "/#/")
	w.sees("#search", "")
	w.enter("button", "New prompt")
	w.write(prompt)
	fill("conversation", "no such alias")
	w.tabTo("dialog [name=tool]", "")
	w.press("s")
	fill("fields", "closes")
	w.do(`{ const later = document.querySelector("[name=not_before]"); later.value = "2999-01-02T03:04"; later.dispatchEvent(new Event("input")) }`)
	w.drop(notes, "dialog textarea")
	w.sees(".attached li", "notes.txt · 26 B")
	w.enter("dialog button", "Enqueue")
	w.sees(".problem", "no such alias")
	w.press("Escape")
	w.until(`!document.querySelector("dialog").open`)
	w.enter("button", "New prompt")
	kept()
	w.sees(".attached li", "26 B")
	w.drop(r.WriteFile("large.txt", strings.Repeat("a", 3<<20)), "dialog textarea")
	w.sees(".attached", "large.txt")
	w.reload()
	w.press("n")
	kept()
	w.do(`document.querySelector("[name=conversation]").select(), document.querySelector("[name=conversation]").focus(), document.execCommand("delete")`)
	w.enter("dialog button", "Enqueue")
	w.sees(".problem", "since large.txt was attached. Choose it again")
	w.enter("[aria-label='Remove large.txt']", "")
	w.enter("dialog summary", "More options")
	w.sees("textarea[name=schema]", "")
	w.audit("form")
	w.do(`document.querySelector("[name=fields]").select(), document.querySelector("[name=fields]").focus(), document.execCommand("delete")`)
	fill("schema", `{"type": "object", "required": ["hour"]}`)
	w.enter("dialog button", "Enqueue")
	w.sees(".notice", "It is not sent before")
	job := r.Job(pageValue[string](w.visitor, `location.hash.split("/").at(-1)`))
	wantEqual(w.t, "the job", fmt.Sprint(job.Prompt, job.Tool, job.NotBefore.Year(), job.Attachments[0].SHA256), fmt.Sprint(prompt, "search", 2999, sha256Hex("The harbour closes at six.")))
	wantContains(w.t, string(job.Schema), `"required"`, `"hour"`)
	w.until("sessionStorage.length === 0")
	w.sent()
}

func (w *webTour) batch() {
	r := w.r
	file := "town,coast\n" + strings.Join([]string{"Brest", "Cardiff", "Dover", "Esbjerg", "Faro", "Galway", ""}, ",Atlantic\n")
	before := len(r.App.Sends())
	asked := func() (towns string) {
		for _, send := range r.App.Sends()[before:] {
			towns += strings.Fields(send.Prompt)[6]
		}
		return towns
	}
	var mended atomic.Bool
	r.App.Script(func(send standin.Send) standin.Reply {
		if strings.Contains(send.Prompt, "Cardiff") && !mended.Load() {
			return standin.Reply{Error: "Something went wrong"}
		} else if strings.Contains(send.Prompt, "Faro") {
			return standin.Reply{Notice: "You have reached your usage limit. Try again in 3 hours."}
		}
		return standin.Reply{Text: `{"range": "Over six metres at springs", "gauge": 12345678901234567891}`}
	})
	w.open(w.worker.url + "/#/batches")
	w.drop(r.WriteFile("ports.csv", file), ".drop")
	w.sees(".preview .notice", "prompt")
	w.tabTo("dialog [name=fields]", "")
	w.write("range, gauge number")
	w.tabTo("dialog [name=template]", "")
	w.write("How high is the tide at {{town}}?")
	w.sees(".preview li", "How high is the tide at Brest?")
	w.sees(".preview", "6 prompts will be queued")
	w.audit("upload")
	wantEqual(w.t, "the towns asked about", asked(), "")
	r.Renew()
	w.enter("dialog button", "Start the batch")

	w.sees("[aria-label=Progress]", "3 of 6 rows done")
	w.sees(".legend", "USAGE_LIMIT")
	w.sees(".legend", "APP_ERROR")
	w.until(`document.querySelector(".chart .band.amber").getBBox().width > 0`)
	w.sees("#estimate", "About 3 h")
	w.sees("th.result", "range")
	w.sees("td.result", "Over six metres")
	w.sees("td", "It is behind")
	w.audit("batch")
	wantContains(w.t, w.downloads("Download CSV", "ports-results.csv"), "Brest,Atlantic,Over six metres at springs,", "Cardiff,Atlantic,,,failed")
	wantContains(w.t, w.downloads("Excel", "ports-results.xlsx"), "xl/workbook.xml")
	wantContains(w.t, w.downloads("JSONL", "ports-results.jsonl"), `"gauge":12345678901234567891`)

	w.enter(".rows .counts a", "failed")
	w.sees("#extent", "1 row")
	w.enter(".active button", "Cancel")
	w.sees("[aria-label=Progress]", "4 of 6 rows done")
	mended.Store(true)
	w.enter("button", "Retry failed rows")
	w.enter("dialog button", "Retry failed rows")
	w.sees("[aria-label=Progress]", "5 of 6 rows done")
	wantEqual(w.t, "the towns asked about", asked(), "Brest?Cardiff?Dover?Esbjerg?Faro?Galway?Cardiff?")
	w.enter(".rows .counts a", "in all")
	w.enter("[aria-label='Row 1']", "")
	w.sees(".data dd", "12345678901234567891")
	w.audit("data")
	w.enter("dd a", "ports")
	w.enter("a", "← Batches")
	w.sees(".batches li", "5 of 6 done")
	w.audit("batches")

	r.OK("enqueue", "--needs-approval", "--file", r.WriteFile("häfen.csv", "prompt\nKiel\nEmden\n"))
	w.enter(".batches a", "fen")
	w.enter("button", "Cancel the rest")
	w.enter("dialog button", "Cancel the rest")
	w.sees("#toast", "Cancelled 2 rows")
	w.sees(".rows .counts a", "2 cancelled")
	wantContains(w.t, w.downloads("Download CSV", "häfen-results.csv"), "Emden,cancelled")
}
