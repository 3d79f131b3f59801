package e2e

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cbq/enqueue"
	"cbq/internal/privateredis"
	"cbq/internal/standin"
	"cbq/internal/test/testkit"
	"cbq/internal/test/testkit/rig"
	"cbq/tasks"
)

func TestBadInputIsRefusedWithNothingEnqueued(t *testing.T) {
	t.Parallel()
	r := rig.Bare(t)
	taken := r.Enqueue("--alias", "taken", "x")
	for _, c := range []struct {
		stdin, says string
		args        []string
	}{
		{"", "empty", []string{"enqueue", ""}},
		{" \n\t\n", "empty", []string{"enqueue"}},
		{strings.Repeat("x", enqueue.MaxPromptBytes+1), "limit of 2 MiB", []string{"enqueue", "-"}},
		{"caf\xe9", "not text", []string{"enqueue"}},
		{"a\x00b", "not text", []string{"ask"}},
		{"", "in quotes", []string{"enqueue", "two", "words"}},
		{"", `alias or id "nobody"`, []string{"enqueue", "--conversation", "nobody", "x"}},
		{"", "is empty", []string{"enqueue", "--conversation", "", "x"}},
		{"", "not the address of a conversation", []string{"enqueue", "--conversation", "https://chat.example/share/abc", "x"}},
		{"", "is taken", []string{"enqueue", "--alias", "taken", "x"}},
		{"", "cannot be used", []string{"enqueue", "--alias", "current", "x"}},
		{"", "new-conversation", []string{"enqueue", "--conversation", "taken", "--new-conversation", "x"}},
		{"", "needs --wait", []string{"enqueue", "--wait-timeout", "1s", "x"}},
		{"", "missing unit", []string{"enqueue", "--timeout", "30", "x"}},
		{"", "negative", []string{"enqueue", "--timeout", "-1s", "x"}},
		{"", "letters, digits", []string{"enqueue", "--lane", "a{b}", "x"}},
		{"", "unknown flag", []string{"enqueue", "--nope", "x"}},
		{"", "unknown command", []string{"enqueu"}},
		{"", "unknown command", []string{"recover", "nothing"}},
		{"", "no job has the id", []string{"wait", taken, "nope"}},
		{"", "no job has the id", []string{"result", "nope"}},
		{"", "no job has the id", []string{"job", "../nope"}},
		{"", "no job has the id", []string{"cancel", taken, "nope"}},
		{"", "it is pending", []string{"retry", taken}},
		{"", "at least one of", []string{"resolve", taken}},
		{"", "no status is called", []string{"jobs", "--status", "fialed"}},
		{"", "same browser", []string{"worker", "--lane", "a", "--lane", "b"}},
		{"", "NAME=CDP", []string{"worker", "--lane", "a=nonsense"}},
		{"", "site profile", []string{"worker", "--site", "absent.toml"}},
		{"", "unknown field", []string{"worker", "--site", r.WriteFile("typo.toml", "[timing]\nstedy = '1s'")}},
		{"", "no setting", []string{"jobs", "--config", r.WriteFile("config.toml", "reddis = 'x'")}},
		{"", "bad Redis URL", []string{"jobs", "--redis", "http://127.0.0.1:1"}},
	} {
		got := r.RunWith(c.stdin, c.args...)
		if got.Code != 2 || got.Stdout != "" || !strings.Contains(got.Stderr, c.says) {
			t.Errorf("cbq %q: %+v; want exit code 2 and %q", c.args, got, c.says)
		}
	}
	wantEqual(t, "jobs", strings.Count(r.OK("jobs", "--json"), "\n"), 1)
	wantEqual(t, "the one job", r.Job(taken).Status, tasks.StatusPending)
}

func TestPromptFilesAsEditorsSaveThem(t *testing.T) {
	t.Parallel()
	r := rig.Bare(t)
	for name, saved := range map[string]string{
		"clean": "é\nb", "CRLF": "é\r\nb", "CR": "é\rb", "BOM": "\xef\xbb\xbfé\nb", "UTF-16": "\xff\xfe\xe9\x00\r\x00\n\x00b\x00",
	} {
		wantEqual(t, name, r.Job(strings.TrimSpace(r.RunWith(saved, "enqueue").Stdout)).Prompt, "é\nb")
	}
}

func TestLargestPromptAndAnswer(t *testing.T) {
	testkit.Long(t)
	t.Parallel()
	r := rig.New(t, standin.Options{NodeModules: testkit.NodeModules(t)})
	line := strings.Repeat("word ", 204) + "end\n"
	prompt := strings.Repeat(line, enqueue.MaxPromptBytes/len(line))
	answer := strings.TrimSpace(strings.Repeat(line+"\n", 300))
	script(r, map[string]standin.Reply{prompt: {Text: answer}})
	r.Worker()
	got := r.RunWith(prompt, "enqueue", "--wait")
	wantEqual(t, "the whole answer came back", got.Stdout == answer+"\n", true)
	r.WantSends(prompt)
}

func TestRedisAway(t *testing.T) {
	t.Parallel()
	r := rig.Bare(t)
	silent := testkit.Proxy(t, r.Redis.Addr)
	silent.Blackhole(true)
	for _, url := range []string{"redis://:hunter2@" + silent.Addr, strings.Replace(rig.Nowhere(t), "http", "redis", 1)} {
		got := r.Exits(1, "enqueue", "--redis", url, "x")
		wantContains(t, got.Stderr, "cannot reach Redis")
		wantEqual(t, "stdout", got.Stdout, "")
		wantEqual(t, "the password is shown", strings.Contains(got.Stderr, "hunter2"), false)
	}
}

func TestPrivateRedisIsSharedAndNeverCreatedByAReader(t *testing.T) {
	t.Parallel()
	r := rig.Bare(t)
	delete(r.Env, "CBQ_REDIS_URL")
	dir := r.Env["CBQ_DATA_DIR"]
	t.Cleanup(func() { r.Must(privateredis.Stop(context.Background(), dir)) })
	wantEqual(t, "jobs", r.OK("jobs"), "")
	r.Exits(2, "result", "nope")
	r.Exits(2, "enqueue", "")
	_, err := os.Stat(dir)
	wantEqual(t, "the data directory is absent", os.IsNotExist(err), true)

	var racers []*rig.Process
	for range 6 {
		racers = append(racers, r.Start("enqueue", "--key", "k", "x"))
	}
	id := racers[0].Wait().Stdout
	for _, racer := range racers {
		got := racer.Wait()
		wantEqual(t, "exit code", got.Code, 0)
		wantEqual(t, "job", got.Stdout, id)
	}
	r.Must(privateredis.Stop(r.Ctx, dir))
	wantContains(t, r.OK("jobs"), strings.TrimSpace(id))
}

func TestFlagThenEnvironmentThenFile(t *testing.T) {
	t.Parallel()
	r := rig.Bare(t)
	nowhere := strings.Replace(rig.Nowhere(t), "http", "redis", 1)
	r.Must(os.MkdirAll(filepath.Join(r.Home, "settings"), 0o700))
	r.Env["CBQ_CONFIG"] = r.WriteFile("settings/config.toml", "redis = '"+nowhere+"'")
	id := r.Enqueue("x")
	r.Exits(1, "CBQ_REDIS_URL=", "jobs")
	wantContains(t, r.OK("CBQ_REDIS_URL="+nowhere, "jobs", "--redis", r.Redis.URL), id)
	wantContains(t, r.OK("version"), "cbq ")
}

func TestDemoRunsOutsideTheCheckoutAndTouchesNothing(t *testing.T) {
	t.Parallel()
	r := rig.Bare(t)
	got := r.Exits(0, "demo")
	wantContains(t, got.Stdout, "stand-in")
	wantContains(t, got.Stderr, "the app's server received")
	wantEqual(t, "keys in the user's Redis", r.Redis.Client().DBSize(r.Ctx).Val(), 0)
}
