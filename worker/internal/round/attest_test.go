package round

import (
	"slices"
	"strings"
	"testing"

	"cbq/browser"
	"cbq/internal/ledger"
)

// thread builds a view from turns written as "messageID/turnID/text".
func thread(turns ...string) *browser.Snapshot {
	view := &browser.Snapshot{Whole: true}
	for _, turn := range turns {
		view.Exchanges = append(view.Exchanges, browser.Exchange{Turn: browser.Turn(named(turn)), Prompt: named(turn).Digest})
	}
	return view
}

func named(turn string) ledger.Turn {
	parts := strings.Split(turn, "/")
	return ledger.Turn{MessageID: parts[0], TurnID: parts[1], Digest: parts[2]}
}

func TestAttest(t *testing.T) {
	after := func(baseline string) ledger.Attempt { return ledger.Attempt{Baseline: named(baseline)} }
	for name, c := range map[string]struct {
		view    *browser.Snapshot
		attempt ledger.Attempt
		index   int
		tier    string
	}{
		"by id among twins":           {thread("a//go", "b//go", "c//go"), ledger.Attempt{Turn: named("b//")}, 1, byMessageID},
		"a twin is not the named one": {thread("a//go", "c//go"), ledger.Attempt{Baseline: named("a//go"), Turn: named("b//")}, -1, ""},
		"by turn id and text":         {thread("/1/go", "/3/go"), ledger.Attempt{Turn: named("/1/go")}, 0, byTurnID},
		"renumbered turn":             {thread("/1/other", "/3/go"), ledger.Attempt{Turn: named("/1/go")}, -1, ""},
		"the baseline is its twin":    {thread("a//go"), after("a//go"), -1, ""},
		"next after the baseline":     {thread("a//go", "b//go", "c//go"), after("a//go"), 1, byUniqueText},
		"after a person's turn":       {thread("a//x", "b//y", "c//go"), after("a//x"), 2, byUniqueText},
		"two after a person's turn":   {thread("a//x", "b//y", "c//go", "d//go"), after("a//x"), -1, ""},
		"baseline out of view":        {thread("c//go"), after("a//x"), -1, ""},
		"a page that shows no ids":    {thread("/1/x", "/3/go"), ledger.Attempt{Baseline: named("/1/x"), Turn: named("b//")}, 1, byUniqueText},
		"a new chat's first turn":     {thread("a//go"), ledger.Attempt{NewChat: true}, 0, byUniqueText},
		"later in some other chat":    {thread("a//x", "b//go"), ledger.Attempt{NewChat: true}, -1, ""},
	} {
		if index, tier := attest(c.view, c.attempt, browser.NewPrompt("go")); index != c.index || tier != c.tier {
			t.Errorf("%s: %d by %q, want %d by %q", name, index, tier, c.index, c.tier)
		}
	}
}

func TestOnlyChatsAboveAKnownOneAreNew(t *testing.T) {
	got := NewSince(strings.Fields("n1 b n2 a old"), strings.Fields("a b c"))
	if !slices.Equal(got, []string{"n1", "n2"}) || NewSince([]string{"x"}, nil) != nil {
		t.Fatal(got)
	}
}

func TestATurnOfPastedTextProvesNothing(t *testing.T) {
	prompt, baseline := browser.NewPrompt(strings.Repeat("long ", 500)), browser.Turn{MessageID: "a", Digest: "a"}
	view := &browser.Snapshot{Exchanges: []browser.Exchange{{Turn: baseline}, {Turn: browser.Turn{MessageID: "b", Digest: "b"}, Pasted: true}}}
	attempt := ledger.Attempt{Baseline: ledger.Turn(baseline)}
	if index, _ := attest(view, attempt, prompt); index >= 0 || absent(view, attempt, prompt) {
		t.Errorf("it is taken for turn %d, or for proof that none was sent", index)
	}
}
