package transcript_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"

	"cbq/internal/keys"
	"cbq/internal/ledger"
	"cbq/internal/ledger/admit"
	"cbq/internal/ledger/rounds"
	"cbq/internal/ledger/transcripts"
	"cbq/internal/test/testkit"
	"cbq/internal/transcript"
	"cbq/tasks"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// accepted returns a job in conversation "c" whose prompt has become the turn with that id.
func accepted(ctx context.Context, t *testing.T, l *ledger.Ledger, prompt string) *ledger.Record {
	t.Helper()
	spec := ledger.Spec{Target: ledger.Target{Name: "c", ID: "c"}}
	spec.ID, spec.Kind, spec.Prompt = ledger.NewID(), tasks.KindPrompt, prompt
	_, err := admit.Jobs(ctx, l, spec)
	must(t, err)
	job, err := l.Job(ctx, spec.ID)
	must(t, err)
	must(t, rounds.Prepare(ctx, l, job, ledger.Attempt{}))
	must(t, rounds.Accept(ctx, l, job, rounds.Sighting{Turn: ledger.Turn{MessageID: prompt}}))
	return job
}

func TestFileFollowsTheLedger(t *testing.T) {
	ctx, rdb := testkit.Context(t), testkit.Redis(t).Client()
	l, err := ledger.Open(ctx, rdb)
	must(t, err)
	folder, job := transcript.Folder{Ledger: l, Dir: t.TempDir()}, accepted(ctx, t, l, "turn 998")
	update := func(stale bool, parts ...string) string {
		t.Helper()
		saved, err := folder.Update(ctx, job.ConversationKey)
		must(t, err)
		file, err := os.ReadFile(saved.File)
		must(t, err)
		for _, part := range parts {
			if strings.Count(string(file), part) != 1 {
				t.Fatalf("want %q once in a file that ends:\n%s", part, file[len(file)-300:])
			}
		}
		if (saved.Stale != "") != stale {
			t.Fatalf("the stale file is %q", saved.Stale)
		}
		return saved.File
	}

	// A sync copies a turn whose round is open, and the round then puts its own answer in that place.
	entries := make([]ledger.Entry, 1000)
	for i := range entries {
		name := fmt.Sprint("turn ", i)
		entries[i] = ledger.Entry{Turn: ledger.Turn{MessageID: name}, Prompt: name, Answer: "so far", Partial: i == 998}
	}
	was, err := l.Read(ctx, job.ConversationKey, 0)
	must(t, err)
	must(t, transcripts.Sync(ctx, l, job, transcripts.Synced{Was: was, Entries: entries}))
	update(false, "Incomplete")
	must(t, rounds.Finish(ctx, l, job, rounds.Answer{Text: "in full"}))
	path := update(false, "turn 998", "## Answer 999\n\nin full\n\n## Prompt 1000")

	file, err := os.ReadFile(path)
	must(t, err)
	must(t, os.WriteFile(path, []byte(strings.Replace(string(file), "turn 500", "my notes", 1)), 0o600))
	update(true, "turn 500")

	// Neither a round nor its file's update reads the earlier turns, or this one would fail them.
	must(t, rdb.LSet(ctx, keys.Transcript(job.ConversationKey), 997, "unreadable").Err())
	must(t, rounds.Finish(ctx, l, accepted(ctx, t, l, "a new turn"), rounds.Answer{Text: "a new answer"}))
	update(false, "turn 997", "## Answer 1001\n\na new answer")
}
