package chatgpt

import (
	"fmt"
	"strings"
	"testing"

	"cbq/browser/internal/stream"
)

func node(id, parent, body string) string {
	return fmt.Sprintf(`%q:{"parent":%q,"message":%s}`, id, parent, body)
}

func list(rest string, bodies ...string) string {
	return `{"messages":[` + strings.Join(bodies, ",") + `],` + rest + `}`
}

var (
	again     = body("u2", "user", "more", "")
	wholeTree = `"mapping":{` + strings.Join([]string{node("root", "", "null"), node("u1", "root", prompt), node("a1", "u1", answer),
		node("b", "u1", body("b", "assistant", "Other.", ended)), node("u2", "b", again),
		node("x", "y", answer), node("y", "x", prompt), node("z", "gone", again)}, ",") + `}`
)

// A summary of "" is for a body that is no record.
var records = map[string]struct{ body, summary string }{
	"the current branch": {`{"current_node":"u2",` + wholeTree + `}`, `whole latest | u1 hi [b] "Other." finished | u2 more [] "" open`},
	"another branch":     {`{"current_node":"a1",` + wholeTree + `}`, `whole latest | u1 hi [a1] "Done." finished`},
	"a missing parent":   {`{"current_node":"z",` + wholeTree + `}`, `latest | u2 more [] "" open`},
	"a ring":             {`{"current_node":"x",` + wholeTree + `}`, ""},
	"no current node":    {`{` + wholeTree + `}`, ""},
	"the newest page": {list(`"current_node":"a1","page_info":{"has_previous_page":true}`, body("a0", "assistant", "Old.", ended), prompt, answer),
		`latest | u1 hi [a1] "Done." finished`},
	"an older page":           {list(`"page_info":{"has_previous_page":false}`, prompt, drawn), `whole | u1 hi [p] "" open`},
	"at work after drawing":   {list(`"current_node":"p","async_status":3`, prompt, drawn), `latest working | u1 hi [p] "" open`},
	"a hidden user's message": {list(`"current_node":"a1","async_status":4`, prompt, body("h", "user", "file", hidden), answer), `latest | u1 hi [a1] "Done." finished`},
	"an error":                {`{"detail":"Too many requests"}`, ""},
	"cut short":               {list(`"current_node":"a1"`, prompt, answer)[:99], ""},
}

func summary(record stream.Record) string {
	var words []string
	for i, set := range []bool{record.Whole, record.Latest, record.Working} {
		if set {
			words = append(words, []string{"whole", "latest", "working"}[i])
		}
	}
	for _, t := range record.Turns {
		words = append(words, fmt.Sprintf("| %s %s %v %q %v", t.MessageID, t.Prompt, t.AnswerIDs, t.Text, []string{"open", "finished", "cut", "failed"}[t.State.Ending]))
	}
	return strings.Join(words, " ")
}

func TestParseRecord(t *testing.T) {
	for name, c := range records {
		if record, ok := (Format{}).ParseRecord([]byte(c.body)); summary(record) != c.summary || ok != (c.summary != "") {
			t.Errorf("%s: got %s, %v", name, summary(record), ok)
		}
	}
	if _, ok := (Format{}).ParseRecord([]byte(records["another branch"].body + strings.Repeat(" ", stream.MaxRecordSize))); ok {
		t.Error("read a record past the limit")
	}
}

func FuzzParseRecord(f *testing.F) {
	for _, c := range records {
		f.Add(c.body)
	}
	for _, c := range savedTurns {
		f.Add(list(`"current_node":"a1"`, append([]string{prompt}, c.messages...)...))
	}
	f.Fuzz(func(t *testing.T, body string) {
		record, ok := Format{}.ParseRecord([]byte(body))
		for _, turn := range record.Turns {
			if s := turn.State; !ok || s.Ending == stream.Finished && (s.Damaged || s.Task != "" || !s.Ended) || s.Understood == s.Damaged {
				t.Errorf("got %+v, %v", turn, ok)
			}
		}
	})
}
