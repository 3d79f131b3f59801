package pagetask

import (
	"strings"
	"testing"

	"cbq/browser"
	"cbq/internal/ledger"
)

// In these tests "a1" is the answer 1 to the prompt a. A leading ~ is a gap; a trailing ? is a partial
// turn, and ! a job's own.
func TestMergeThread(t *testing.T) {
	for _, test := range []struct {
		name, stored, page string
		whole              bool
		want, replaced     string
	}{
		{"nothing new", "a1! b1", "a1 b1", true, "a1! b1", ""},
		{"before, between and after", "~b1! ~d1!", "a1 b1 c1 d1 e1", true, "a1 b1! c1 d1! e1", ""},
		{"an edit", "a1! b1! c1!", "a1 x1", true, "a1! x1", "b1! c1!"},
		{"a regenerated answer", "a1! b1!", "a1 b2", true, "a1! b2", "b1!"},
		{"a whole turn outlasts a partial view", "a1", "a1?", true, "a1", ""},
		{"a stopped answer stays partial", "a1?", "a1", true, "a1?", ""},
		{"the record says that it was stopped", "a1!", "a1?", true, "a1?", ""},
		{"the record says that it was whole", "a1? b1!", "a1 b1", true, "a1 b1!", ""},
		{"the top was not reached", "a1! b1! c1", "b1 c1 d1", false, "a1! b1! c1 d1", ""},
		{"nor any known turn", "a1!", "c1 d1", false, "a1! ~c1 d1", ""},
		{"a gap that is partly filled", "a1! ~d1!", "c1 d1", false, "a1! ~c1 d1!", ""},
	} {
		var stored []ledger.Entry
		for word := range strings.FieldsSeq(test.stored) {
			stored = append(stored, parseEntry(word))
		}
		view := &browser.Snapshot{Whole: test.whole}
		for word := range strings.FieldsSeq(test.page) {
			e := parseEntry(word)
			view.Exchanges = append(view.Exchanges, browser.Exchange{Turn: browser.Turn(e.Turn), AnswerIDs: []string{e.AnswerID}, Short: word})
		}
		m := mergeThread(stored, view, func(i int) (ledger.Entry, bool) {
			return parseEntry(view.Exchanges[i].Short), strings.HasPrefix(test.name, "the record")
		})
		if got, replaced := spell(m.entries), spell(m.replaced); got != test.want || replaced != test.replaced {
			t.Errorf("%s: got %q and replaced %q, want %q and %q", test.name, got, replaced, test.want, test.replaced)
		}
	}
}

func parseEntry(word string) ledger.Entry {
	name := strings.Trim(word, "~?!")
	e := ledger.Entry{Turn: ledger.Turn{MessageID: name[:1]}, AnswerID: name, Prompt: name[:1], Answer: name, Gap: word[0] == '~', Partial: strings.HasSuffix(word, "?")}
	if strings.HasSuffix(word, "!") {
		e.JobID = "!"
	}
	return e
}

func spell(entries []ledger.Entry) string {
	var words []string
	for _, e := range entries {
		words = append(words, map[bool]string{true: "~"}[e.Gap]+e.Answer+map[bool]string{true: "?"}[e.Partial]+e.JobID)
	}
	return strings.Join(words, " ")
}
