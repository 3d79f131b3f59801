package e2e

import (
	"archive/zip"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cbq/internal/standin"
	"cbq/internal/test/testkit/rig"
)

// wantFindings runs the doctor, and checks its exit code and verdicts, each given as "VERDICT CHECK".
func wantFindings(r *rig.Rig, code int, args []string, wants ...string) {
	r.T.Helper()
	var report struct {
		Findings []struct{ Check, Verdict, Cure string }
	}
	said := r.Exits(code, append([]string{"doctor", "--json"}, args...)...).Stdout
	r.Must(json.Unmarshal([]byte(said), &report))
	got := map[string]bool{}
	for _, finding := range report.Findings {
		got[finding.Verdict+" "+finding.Check] = true
		if (finding.Verdict == "fail" || finding.Verdict == "warn") && finding.Cure == "" {
			r.T.Errorf("%s has no cure", finding.Check)
		}
	}
	for _, want := range wants {
		if !got[want] {
			r.T.Fatalf("want the finding %q in %s", want, said)
		}
	}
}

func TestDoctorWithoutABrowser(t *testing.T) {
	t.Parallel()
	r := rig.Bare(t, "--appendonly", "no", "--maxmemory", "1gb", "--maxmemory-policy", "allkeys-lru")
	wantFindings(r, 1, nil, "ok data directory", "ok redis", "warn redis settings", "fail browser")
	wantContains(t, r.Exits(1, "doctor").Stdout, "cure: Set `maxmemory-policy noeviction`", "cure: Set `appendonly yes`", "cure: Run: cbq browser")
	wantFindings(r, 1, []string{"--data-dir", r.WriteFile("file", ""), "--redis", strings.TrimPrefix(rig.Nowhere(t), "http://")}, "fail data directory", "fail redis")
	r.Exits(2, "doctor", "stray")
	r.Exits(2, "doctor", "--bundle", "file")

	delete(r.Env, "CBQ_REDIS_URL")
	wantFindings(r, 1, nil, "ok redis")
	wantContains(t, r.Exits(1, "PATH=", "doctor").Stdout, "cure: Install Redis")
	if _, err := os.Stat(r.Env["CBQ_DATA_DIR"]); err == nil || r.Redis.Client().DBSize(r.Ctx).Val() != 0 {
		t.Error("the doctor left something behind")
	}
}

func TestDoctorReadsThePageAndChangesNothing(t *testing.T) {
	eachLayout(t, func(t *testing.T, layout standin.Layout) {
		r := rig.New(t, standin.Options{Layout: layout})
		wantFindings(r, 0, nil, "ok redis settings", "ok tab", "ok sign-in", "ok page.composers", "unseen page.controls.stop", "unseen page.thread.turn")
		wantFindings(r, 0, []string{"--web-url", rig.Nowhere(t)}, "ok browser", "warn tab")

		chat := r.App.Seed("PRIVATE title", standin.Turn{Prompt: "PRIVATE prompt", Answer: "# PRIVATE\n\n[PRIVATE](https://example.com/PRIVATE \"PRIVATE\") $PRIVATE$\n\n```PRIVATE\nPRIVATE\n```"})
		r.Must(r.Browser.Eval(r.Tab(), "location.href = '/c/"+chat+"'", nil))
		awaitPage(r, `document.body.innerText.includes('PRIVATE prompt')`)
		r.Must(r.App.Person(chat).Type(r.Ctx, "PRIVATE draft"))
		r.Must(r.Browser.Eval(r.Tab(), `document.body.dataset.token = 'PRIVATE'; window.before = document.body.outerHTML`, nil))
		wantFindings(r, 0, []string{"--bundle", "report.zip"}, "ok page.controls.send", "ok page.thread.user", "ok page.thread.answer", "ok page.thread.finished")
		var same bool
		r.Must(r.Browser.Eval(r.Tab(), `window.before === document.body.outerHTML`, &same))
		wantEqual(t, "the page is as it was", same, true)

		bundle, err := zip.OpenReader(filepath.Join(r.Home, "report.zip"))
		r.Must(err)
		defer bundle.Close()
		for name, want := range map[string]string{"report.json": "page.composers", "default/profile.json": "composers", "default/page.html.txt": `contenteditable="true"`} {
			content, err := fs.ReadFile(bundle, name)
			r.Must(err)
			wantContains(t, string(content), want)
			for line := range strings.Lines(string(content)) {
				if strings.Contains(strings.ToUpper(line), "PRIVATE") || strings.Contains(line, chat) {
					t.Errorf("%s has the line %s", name, line)
				}
			}
		}

		site := func(toml string) []string { return []string{"--site", r.WriteFile("site.toml", toml)} }
		wantFindings(r, 0, site("[page.controls]\nextra = [{css = '#none'}]\nfixture = [{css = '#none'}]\n[shown]\nfixture = 'always'"), "unseen page.controls.extra", "warn page.controls.fixture")
		wantFindings(r, 1, site("[page.controls]\nsend = [{css = '#none'}]"), "fail page.controls.send")
		wantFindings(r, 1, site("[page.controls]\nsend = [{css = 'button'}]"), "fail page.controls.send")
		wantFindings(r, 1, site("[page.controls]\nstop = [{css = 'button['}]"), "fail page.controls.stop")
		wantFindings(r, 1, site("[page.thread]\nturn = '#none'\n[timing]\nload = '1s'"), "fail page.thread.turn")
		r.App.ShowDialog(standin.DialogSubscriptionFailure)
		wantFindings(r, 0, nil, "warn blocker")
		r.App.ShowDialog(standin.DialogSignIn)
		wantFindings(r, 1, nil, "fail sign-in")
		wantEqual(t, "sends and clicks", len(r.App.Sends())+len(r.App.Clicks()), 0)
	})
}
