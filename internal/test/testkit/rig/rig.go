// Package rig runs cbq as a user would: the built binary, against a Redis, a Chromium and a stand-in app
// that belong to one test.
package rig

import (
	"context"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"cbq/enqueue"
	"cbq/internal/keys"
	"cbq/internal/standin"
	"cbq/internal/test/testkit"
	"cbq/tasks"
)

// Rig is one user's whole set-up.
type Rig struct {
	T   testing.TB
	Ctx context.Context

	Redis   *testkit.RedisServer
	Client  *enqueue.Client
	App     *standin.App     // nil without a browser
	URL     string           // the app's
	Browser *testkit.Browser // likewise

	// Home is the working folder and home of every command, and holds its data directory.
	Home string
	// Env is the environment of every later command.
	Env map[string]string
	// Tags are the build tags of the binary.
	Tags []string
	// Program, if set, is the command line that stands for cbq in place of that binary.
	Program []string
}

// Bare returns a rig with a Redis only. Its browser and app are at ports on which nothing listens.
func Bare(t testing.TB, redisArgs ...string) *Rig {
	t.Helper()
	r := &Rig{T: t, Redis: testkit.Redis(t, redisArgs...), Home: t.TempDir(), Tags: []string{"crashpoints"}}
	testkit.Binary(t, r.Tags...) // the first build may take longer than a test's patience
	r.Ctx = testkit.Context(t)
	r.Env = map[string]string{
		"PATH": os.Getenv("PATH"), "HOME": r.Home, "TMPDIR": os.TempDir(), "CBQ_BROWSER": os.Getenv("CBQ_BROWSER"),
		"GOGC":            os.Getenv("GOGC"),
		"GORACE":          "atexit_sleep_ms=0",
		"CBQ_DATA_DIR":    filepath.Join(r.Home, "data"),
		"CBQ_REDIS_URL":   r.Redis.URL,
		"CHATBOT_CDP_URL": Nowhere(t),
		"CHATBOT_WEB_URL": Nowhere(t),
		"CBQ_HOLD_GRACE":  "0s",
		"CBQ_LISTEN":      "off",
		"CBQ_ALLOW_SLEEP": "true", // the machine's own power management is not a test's to use
	}
	var err error
	r.Client, err = enqueue.New(r.Ctx, r.Redis.Client())
	r.Must(err)
	t.Cleanup(r.keepWreckage)
	return r
}

// New returns a rig whose browser has one tab, on a stand-in app.
func New(t testing.TB, options standin.Options) *Rig {
	t.Helper()
	r := Bare(t)
	r.Serve(options)
	r.Use(testkit.LightChromium(t, r.URL))
	return r
}

// Serve starts the stand-in app.
func (r *Rig) Serve(options standin.Options) {
	r.App = standin.New(options)
	server := httptest.NewServer(r.App)
	r.T.Cleanup(func() {
		r.App.Close()
		server.CloseClientConnections()
		server.Close()
	})
	r.URL, r.Env["CHATBOT_WEB_URL"] = server.URL, server.URL
}

// Use makes a browser the one that commands reach.
func (r *Rig) Use(b *testkit.Browser) {
	r.Browser, r.Env["CHATBOT_CDP_URL"] = b, b.Endpoint
	r.T.Cleanup(r.keepScreenshots)
}

// UseRedis makes commands, and Client, reach the Redis at a URL.
func (r *Rig) UseRedis(url string) {
	r.T.Helper()
	client, err := enqueue.Open(r.Ctx, url)
	r.Must(err)
	r.T.Cleanup(func() { _ = client.Close() })
	r.Client, r.Env["CBQ_REDIS_URL"] = client, url
}

// UsePrivateRedis leaves commands to start a Redis of their own, which is stopped with the test.
func (r *Rig) UsePrivateRedis() {
	delete(r.Env, "CBQ_REDIS_URL")
	r.T.Cleanup(func() { r.Must(r.Command("stop", "--all").Run()) })
}

// Profile gives later commands a site profile file, such as one that shortens a wait.
func (r *Rig) Profile(toml string) {
	r.Env["CBQ_SITE"] = r.WriteFile("site.toml", toml)
}

// WriteFile writes a file in Home and returns its path.
func (r *Rig) WriteFile(name, content string) string {
	r.T.Helper()
	path := filepath.Join(r.Home, name)
	r.Must(os.WriteFile(path, []byte(content), 0o600))
	return path
}

// Renew starts the test's patience afresh, between the parts of a long test.
func (r *Rig) Renew() { r.Ctx = testkit.Context(r.T) }

// Must fails the test on an error.
func (r *Rig) Must(err error) {
	r.T.Helper()
	if err != nil {
		r.T.Fatal(err)
	}
}

// Reach waits until the app has come to a gate.
func (r *Rig) Reach(gate *standin.Gate) {
	r.T.Helper()
	select {
	case <-gate.Reached():
	case <-r.Ctx.Done():
		r.T.Fatal("the app never reached the gate")
	}
}

// Tab returns the id of the browser's first tab on the app.
func (r *Rig) Tab() string {
	r.T.Helper()
	var tabs []testkit.Tab
	i := -1
	testkit.Eventually(r.T, "a tab to show the app", func() bool {
		var err error
		tabs, err = r.Browser.Tabs()
		r.Must(err)
		i = slices.IndexFunc(tabs, func(tab testkit.Tab) bool { return strings.HasPrefix(tab.URL, r.URL) })
		return i >= 0
	})
	return tabs[i].ID
}

// ExpireLeases spares a test the wait for a dead worker's leases to run out.
func (r *Rig) ExpireLeases() {
	rdb := r.Redis.Client()
	ctx := r.T.Context()
	if leases := rdb.Keys(ctx, strings.TrimSuffix(keys.LaneLease(""), "lane:")+"*").Val(); len(leases) > 0 {
		rdb.Del(ctx, leases...)
	}
}

// Job reads a job.
func (r *Rig) Job(id string) tasks.Job {
	r.T.Helper()
	job, err := r.Client.Job(r.Ctx, id)
	r.Must(err)
	return job
}

// Until waits, on the journal, until a job satisfies a condition.
func (r *Rig) Until(id, what string, satisfies func(tasks.Job) bool) tasks.Job {
	r.T.Helper()
	job := r.Job(id)
	for cursor := ""; !satisfies(job) && r.Ctx.Err() == nil; {
		for event, err := range r.Client.Journal(r.Ctx, cursor, true) {
			if err != nil {
				break // a test may be restarting Redis
			}
			if cursor = event.Cursor; event.JobID != id {
				continue
			}
			if now, err := r.Client.Job(r.Ctx, id); err == nil {
				job = now
			}
			if satisfies(job) {
				break
			}
			if job.Status == tasks.StatusDone {
				r.T.Fatalf("job %s is done, with the answer %q, and was never %s", id, job.Answer, what)
			}
		}
	}
	if !satisfies(job) {
		r.T.Fatalf("job %s never became %s; it is %s %s: %s", id, what, job.Status, job.Code, job.Message)
	}
	return job
}

// Done waits until a job is done.
func (r *Rig) Done(id string) tasks.Job {
	r.T.Helper()
	job := r.Until(id, "done", func(job tasks.Job) bool { return job.Status.Ended() || job.Status == tasks.StatusFailed })
	if job.Status != tasks.StatusDone {
		r.T.Fatalf("job %s is %s %s, not done: %s", id, job.Status, job.Code, job.Message)
	}
	return job
}

// Held waits until a job has a code, with the status that goes with it.
func (r *Rig) Held(id string, code tasks.Code) tasks.Job {
	r.T.Helper()
	return r.Until(id, string(code), func(job tasks.Job) bool { return job.Code == code && job.Status == code.Status() })
}

// Accepted waits until a job's prompt has become a turn in a conversation with an id.
func (r *Rig) Accepted(id string) tasks.Job {
	r.T.Helper()
	return r.Until(id, "accepted", func(job tasks.Job) bool {
		round := job.OpenRound()
		return round != nil && round.State == tasks.RoundAccepted && round.ConversationID != ""
	})
}

// Events lists the types of a job's events.
func (r *Rig) Events(id string) []string {
	r.T.Helper()
	events, err := r.Client.JobJournal(r.Ctx, id)
	r.Must(err)
	types := make([]string, len(events))
	for i, event := range events {
		types[i] = event.Type
	}
	return types
}

// WantSends fails the test unless the app's server has received exactly these prompts, in this order.
func (r *Rig) WantSends(prompts ...string) {
	r.T.Helper()
	var got []string
	for _, send := range r.App.Sends() {
		got = append(got, send.Prompt)
	}
	if !slices.Equal(got, prompts) {
		r.T.Fatalf("the server received %.200q, want %.200q", got, prompts)
	}
}
