package e2e

import (
	"fmt"
	"net"
	"os"
	"strings"
	"syscall"
	"testing"

	"cbq/internal/launch"
	"cbq/internal/standin"
	"cbq/internal/test/testkit"
	"cbq/internal/test/testkit/rig"
	"cbq/tasks"
)

// midAnswer runs one job in a conversation, or a new one, and strikes when a tenth of its answer has come.
func midAnswer(r *rig.Rig, add func(string, standin.Reply), conversation, prompt string, strike func(jobID string)) tasks.Job {
	r.T.Helper()
	r.Renew()
	reply, gate := halted(strings.Repeat("Ten bytes ", 9) + "at the end")
	add(prompt, reply)
	id := follow(r, conversation, prompt)
	r.Reach(gate)
	r.Accepted(id)
	strike(id)
	gate.Open()
	wantSentOnce(r, id)
	return r.Job(id)
}

func TestAnswerSurvivesWhateverHappensToTheBrowser(t *testing.T) {
	r, add := crashRig(t, standin.Options{Layout: standin.September})
	proxy := testkit.Proxy(t, strings.TrimPrefix(r.Browser.Endpoint, "http://"))
	r.Worker("--cdp", "http://"+proxy.Addr)
	conversation := seedOne(r)
	strike := func(name string, strike func(id string)) { midAnswer(r, add, conversation, name, strike) }

	strike("C25 cut socket", func(string) { proxy.Cut() })
	strike("silent socket", func(id string) {
		proxy.Blackhole(true)
		proxy.Refuse(true)
		r.Held(id, tasks.CodeBrowserUnreachable)
		proxy.Refuse(false)
		proxy.Blackhole(false)
	})
	strike("reload", func(string) { r.Must(r.App.Person(conversation).Reload(r.Ctx)) })
	strike("crash", func(string) {
		r.Must(r.Browser.CrashTab(r.Tab()))
	})
	strike("another site", func(string) {
		r.Must(r.Browser.Eval(r.Tab(), fmt.Sprintf("location.href = %q", strings.Replace(r.URL, "127.0.0.1", "localhost", 1)+"/api/auth/session"), nil))
	})
	strike("C05 closed tab", func(string) { r.Must(r.Browser.CloseTab(r.Tab())) })
	strike("restart", func(id string) {
		r.Browser.Kill()
		r.Held(id, tasks.CodeBrowserUnreachable)
		r.Browser.Restart()
	})
}

func TestTabThatCrashedBeforeTheWorkerCame(t *testing.T) {
	r, _ := crashRig(t, standin.Options{})
	r.Must(r.Browser.CrashTab(r.Tab()))
	r.Worker()
	wantSentOnce(r, start(r, "", "after a crash"))
}

func TestBrowserAwayLosesNothing(t *testing.T) {
	r, _ := crashRig(t, standin.Options{})
	r.Browser.Kill()
	r.Worker()
	first, second := start(r, "a", "one"), follow(r, "a", "two")
	wantContains(t, r.Held(first, tasks.CodeBrowserUnreachable).Next, "cbq browser")
	r.Exits(5, "wait", second, "--wait-timeout", "50ms")
	r.Browser.Restart()
	r.Done(second)
	r.WantSends("one", "two")
}

func TestC26OnlyAPrivateWindow(t *testing.T) {
	t.Parallel()
	r := rig.Bare(t)
	r.Serve(standin.Options{})
	r.Use(testkit.Chromium(t, r.URL, "--incognito"))
	r.Profile(quick)
	add, tab := script(r, nil), r.Tab()
	r.Must(r.Browser.Eval(tab, `localStorage.setItem('private', 'yes')`, nil))
	r.Worker()
	r.Done(start(r, "", "private"))
	tabs, err := r.Browser.Tabs()
	r.Must(err)
	wantEqual(t, "tabs", len(tabs), 1)

	// A second look must be made in the same window, since only that one is signed in.
	midAnswer(r, add, seedOne(r), "looked for in a second tab", func(string) {
		r.Must(r.App.Person("").Open(r.Ctx, ""))
		testkit.Eventually(t, "a second tab in the private window", func() (private bool) {
			tabs, _ := r.Browser.Tabs()
			for _, other := range tabs {
				if other.ID != tab && strings.Contains(other.URL, "/c/") {
					_ = r.Browser.Eval(other.ID, `localStorage.getItem('private') === 'yes'`, &private)
				}
			}
			return private
		})
	})
}

func TestC26OtherTabsThatDoNotRespond(t *testing.T) {
	r, _ := crashRig(t, standin.Options{})
	chat := r.Tab()
	elsewhere := strings.Replace(r.URL, "127.0.0.1", "localhost", 1)
	frozen, err := r.Browser.NewTab(elsewhere)
	r.Must(err)
	alerting, err := r.Browser.NewTab(elsewhere + "/api/auth/session")
	r.Must(err)
	r.Must(r.Browser.Call(frozen, "Page.setWebLifecycleState", map[string]string{"state": "frozen"}, nil))
	r.Must(r.Browser.Eval(alerting, `void setTimeout(() => alert('elsewhere'))`, nil))
	r.Must(r.Browser.Activate(chat))
	r.Worker()
	conversation := wantSentOnce(r, start(r, "", "one")).ConversationID

	// An alert in the chat tab itself is a dialog that cbq does not know, so it waits for a person.
	r.Must(r.Browser.Eval(chat, `void setTimeout(() => alert('here'))`, nil))
	id := follow(r, conversation, "two")
	r.Held(id, tasks.CodePageUnresponsive)
	r.Must(r.Browser.CloseTab(chat))
	wantSentOnce(r, id)
}

func TestC27VisibleBrowserKeepsItsFocus(t *testing.T) {
	t.Parallel()
	r := rig.Bare(t)
	r.Serve(standin.Options{})
	r.Use(testkit.VisibleChromium(t, r.URL))
	front, err := r.Browser.NewTab("about:blank")
	r.Must(err)
	r.Must(r.Browser.Eval(front, `document.addEventListener('visibilitychange', () => { window.lostFocus = true })`, nil))
	r.Worker()
	r.Done(start(r, "a", "one"))
	r.Done(start(r, "b", "two"))
	var undisturbed bool
	r.Must(r.Browser.Eval(front, `document.visibilityState === 'visible' && !window.lostFocus`, &undisturbed))
	wantEqual(t, "the front tab stayed in front", undisturbed, true)
	r.WantSends("one", "two")
}

func TestC28EndpointByHostName(t *testing.T) {
	name, err := os.Hostname()
	if err != nil {
		t.Fatal(err)
	}
	// Any name but localhost will do, provided that it leads to the browser's own address.
	for _, candidate := range []string{name, "localhost."} {
		if addresses, _ := net.LookupHost(candidate); len(addresses) > 0 && addresses[0] == "127.0.0.1" {
			r, _ := crashRig(t, standin.Options{})
			r.Worker("--cdp", strings.Replace(r.Browser.Endpoint, "127.0.0.1", candidate, 1))
			wantSentOnce(r, start(r, "", "by name"))
			return
		}
	}
	t.Skip("left out: this machine has no second name for 127.0.0.1")
}

func TestBrowserCommandOpensOneThatOutlivesIt(t *testing.T) {
	t.Parallel()
	r := rig.Bare(t)
	r.Serve(standin.Options{})
	useOfflineBrowser(r)
	var opened struct {
		Started bool
		PID     int
	}
	r.JSON(&opened, "browser", "--headless")
	wantEqual(t, "started", opened.Started && opened.PID > 1, true)
	t.Cleanup(func() {
		_ = syscall.Kill(-opened.PID, syscall.SIGKILL)
		testkit.Eventually(t, "the profile to be removed", func() bool { return os.RemoveAll(r.Env["CBQ_DATA_DIR"]) == nil })
	})
	wantContains(t, r.Exits(0, "browser").Stderr, "already open")
	wantEqual(t, "answer", r.OK("ask", "hello"), standin.DefaultAnswer("hello")+"\n")
}

// useOfflineBrowser has "cbq browser" start the real browser, kept to this machine.
func useOfflineBrowser(r *rig.Rig) {
	program, err := launch.Find()
	r.Must(err)
	r.Env["CBQ_BROWSER"] = r.WriteFile("offline-browser", fmt.Sprintf(
		"#!/bin/sh\nexec %q --disable-background-networking '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1' \"$@\"\n", program))
	r.Must(os.Chmod(r.Env["CBQ_BROWSER"], 0o700))
}
