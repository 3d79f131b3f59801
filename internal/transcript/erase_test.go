package transcript

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"cbq/internal/ledger"
	"cbq/internal/ledger/admit"
	"cbq/internal/ledger/forget"
	"cbq/internal/ledger/lanes"
	"cbq/internal/ledger/rounds"
	"cbq/internal/test/testkit"
	"cbq/tasks"
)

// The folder here is never told: it stands for that of a worker on another machine.
func TestAFolderFollowsWhatIsForgottenElsewhere(t *testing.T) {
	t.Parallel()
	ctx := testkit.Context(t)
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	l, err := ledger.Open(ctx, testkit.Redis(t).Client())
	check(err)
	add := func(target ledger.Target, prompt string) *ledger.Record {
		spec := ledger.Spec{Target: target}
		spec.ID, spec.Kind, spec.Prompt = ledger.NewID(), tasks.KindPrompt, prompt
		_, err := admit.Jobs(ctx, l, spec)
		check(err)
		r, err := l.Job(ctx, spec.ID)
		check(err)
		return r
	}
	answer := func(r *ledger.Record, id string) *ledger.Record {
		check(rounds.Prepare(ctx, l, r, ledger.Attempt{NewChat: r.ConversationKey == r.ID}))
		check(rounds.Accept(ctx, l, r, rounds.Sighting{ConversationID: id, Turn: ledger.Turn{MessageID: r.ID}}))
		check(rounds.Finish(ctx, l, r, rounds.Answer{Text: "re: " + r.Prompt}))
		return r
	}
	folder := Folder{Ledger: l, Dir: t.TempDir()}
	secret := answer(add(ledger.Target{New: true}, "secret"), "a")
	cut := time.Now()
	answer(add(ledger.Target{ID: "a"}, "harmless"), "a")
	other := answer(add(ledger.Target{New: true}, "other"), "b")
	saved, err := folder.Update(ctx, secret.ConversationKey)
	check(err)
	check(os.WriteFile(saved.File+".stale-1", []byte("secret"), 0o600))
	spared := []string{saved.File + ".stale-0", saved.File + ".mine"}
	for _, file := range spared {
		check(os.WriteFile(file, []byte("a person's notes"), 0o600))
	}
	check(os.Chtimes(spared[0], time.Time{}, cut.Add(-time.Hour)))
	check(os.Chtimes(saved.File, time.Time{}, cut.Add(time.Hour))) // as if it were edited before its folder catches up

	// Another job's hold has a copy of the page, and a round in doubt.
	held := add(ledger.Target{New: true}, "held")
	page, err := l.Put(ctx, "page.html.txt", strings.NewReader("<nav>secret</nav>"))
	check(err)
	check(rounds.Prepare(ctx, l, held, ledger.Attempt{NewChat: true}))
	check(rounds.KeepDraft(ctx, l, held, "a person's draft"))
	check(rounds.Hold(ctx, l, held, ledger.Hold{Code: tasks.CodeSendUncertain, Message: "In doubt.", Uncertain: true, Evidence: []tasks.File{page}}))
	if _, err := forget.Select(ctx, l, forget.Selection{Job: held.ID}); !errors.Is(err, ledger.ErrRefused) {
		t.Fatalf("a round in doubt: %v", err)
	}

	// Its job is pruned first, so only the transcript has the text. The journal is written to meanwhile.
	if pruned, err := forget.Prune(ctx, l, cut, false); err != nil || pruned.Jobs != 1 || pruned.Conversations != 0 {
		t.Fatalf("pruned %+v, %v", pruned, err)
	}
	const pauses = 100
	var others sync.WaitGroup
	others.Go(func() {
		for i := range pauses {
			if err := lanes.SetPaused(ctx, l, fmt.Sprint("lane", i), true); err != nil {
				t.Error(err)
			}
		}
	})
	others.Go(func() {
		if _, err := forget.Prune(ctx, l, cut, false); err != nil {
			t.Error(err)
		}
	})
	plan, err := forget.Select(ctx, l, forget.Selection{Job: secret.ID})
	if err == nil {
		_, err = forget.Erase(ctx, l, plan)
	}
	others.Wait()
	check(err)
	paused := 0
	for event, err := range l.Journal(ctx, "0", false) {
		if check(err); event.Type == "lane_paused" {
			paused++
		}
	}
	if paused != pauses {
		t.Errorf("the journal has %d of %d events", paused, pauses)
	}
	held, err = l.Job(ctx, held.ID)
	check(err)
	if len(held.Evidence) != 1 || !held.HasDraft() || !errors.Is(l.Get(ctx, page, &strings.Builder{}), ledger.ErrNotFound) {
		t.Errorf("the other job's evidence is %v, or its page is still stored", held.Evidence)
	}

	_, err = folder.Update(ctx, other.ConversationKey)
	check(err)
	content, err := os.ReadFile(saved.File)
	check(err)
	if _, err := os.Stat(saved.File + ".stale-1"); err == nil || strings.Contains(string(content), "secret") || !strings.Contains(string(content), "re: harmless") {
		t.Errorf("the stale file is left, or the transcript is:\n%s", content)
	}
	for _, file := range spared {
		_, err := os.Stat(file)
		check(err)
	}
}
