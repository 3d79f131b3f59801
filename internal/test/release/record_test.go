package release

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"cbq/enqueue"
	"cbq/internal/keys"
	"cbq/internal/ledger/server"
	"cbq/internal/standin"
	"cbq/internal/test/testkit"
	"cbq/internal/test/testkit/rig"
	"cbq/tasks"
)

var record = flag.String("record", "", "a new folder, such as testdata/format-2, in which to store a sample")

func TestRecordSample(t *testing.T) {
	if *record == "" {
		t.Skip("left out: it needs -record")
	}
	r := rig.New(t, standin.Options{})
	r.WriteFile("config.toml", "transcript-dir = 'transcripts'\nsite = 'site.toml'\nlease-ttl = '5s'\n")
	r.WriteFile("site.toml", "[timing]\nsteady = '300ms'\naccept = '2s'\n")
	r.WriteFile("rows.csv", "id,prompt,topic\nr1,first row,sea\nr2,second row,sky\n")
	r.Env["CBQ_CONFIG"] = "config.toml"
	useEverything(r)
	rdb := r.Redis.Client()
	for _, key := range append(rdb.Keys(r.Ctx, keys.Job("*")).Val(), keys.Lane(tasks.DefaultLane), keys.Batch("rows")) {
		r.EditRecord(key, func(record string) string { return strings.ReplaceAll(record, r.Home, "~") })
	}

	all := []printed{{Command: []string{"jobs"}}, {Command: []string{"conversations"}}, {Command: []string{"journal"}},
		{Command: []string{"results", "--batch", "rows"}}, {Command: []string{"export", "tides"}}}
	for job, err := range r.Client.Jobs(r.Ctx, enqueue.Filter{}) {
		r.Must(err)
		all = append(all, printed{Command: []string{"job", job.ID}})
	}
	for i := range all {
		all[i].Values = values(r, r.OK(append(all[i].Command, "--json")...))
		if job, is := all[i].Values[0].(map[string]any); is {
			maps.DeleteFunc(job, func(_ string, value any) bool { return strings.Contains(fmt.Sprint(value), r.Home) })
		}
	}
	content, err := json.MarshalIndent(all, "", " ")
	r.Must(err)

	// The log is rewritten as plain commands, which every Redis reads.
	r.Must(rdb.ConfigSet(r.Ctx, "aof-use-rdb-preamble", "no").Err())
	r.Must(server.RewriteFiles(r.Ctx, rdb))
	testkit.Eventually(t, "the earlier log to go", func() bool {
		files, _ := filepath.Glob(filepath.Join(r.Redis.Dir, "appendonlydir", "*.aof.[0-9]*"))
		return len(files) == 2
	})
	r.Must(os.RemoveAll(filepath.Join(r.Home, "data")))
	r.Must(os.CopyFS(filepath.Join(r.Home, "data", "redis"), os.DirFS(r.Redis.Dir)))
	r.Must(os.CopyFS(filepath.Join(*record, sampleHome), os.DirFS(r.Home)))
	r.Must(os.WriteFile(filepath.Join(*record, samplePrinted), content, 0o600))
}

// useEverything leaves one of each thing that cbq stores.
func useEverything(r *rig.Rig) {
	r.App.Script(func(send standin.Send) standin.Reply {
		if send.Prompt == "fails" {
			return standin.Reply{Error: "Something went wrong."}
		}
		if strings.HasPrefix(send.Prompt, "count") {
			return standin.Reply{Text: `{"tides": 2}`}
		}
		return standin.Reply{Text: standin.DefaultAnswer(send.Prompt)}
	})
	worker := r.Worker("--budget", "100/3h")
	r.OK("enqueue", "--key", "pruned", "--wait", "long ago")
	r.OK("prune", "--older-than", "1ms")
	r.Done(r.Enqueue("--key", "first", "--alias", "tides", "--download-artifacts", "about tides"))
	r.OK("enqueue", "--conversation", "tides", "--auto-recover", "--model", "High", "--wait", "fails")
	r.OK("enqueue", "--file", "rows.csv", "--wait")
	r.OK("enqueue", "--key", "count", "--fields", "tides int", "--archive", "--wait", "count them")
	r.OK("enqueue", "--needs", "count", "--tool", "search", "--wait", "why {{count.data.tides}}?")
	r.OK("enqueue", "--temporary", "--wait", "in passing")
	r.OK("sync", "--conversation", "tides")

	r.App.ConfigureLive(func(o *standin.Options) { o.IgnoreSend = true })
	r.Held(r.Enqueue("--key", "doubt", "-c", "tides", "ignored"), tasks.CodeSendUncertain)
	worker.Signal(syscall.SIGTERM)
	worker.Wait()
	r.OK("amend", r.Enqueue("--needs-approval", "draft"), "amended")
	r.OK("park", r.Enqueue("parked"))
	r.OK("cancel", r.Enqueue("cancelled"))
	r.Enqueue("--pool", "spare", "--at", "2100-01-01T00:00:00Z", "in a pool")
	r.Enqueue("--lane", "later", "--attach", r.WriteFile("notes.txt", "notes"), "still to be sent")
}
