package transcript

import (
	"fmt"
	"strings"
	"testing"
)

func TestSummarise(t *testing.T) {
	s := Summarise(Document{Whole: true, Turns: []Turn{
		{Prompt: "Some background.\n\n**Goal:** make the importer fast", Answer: strings.Join([]string{
			"I read `cmd/import/main.go:42` and Dockerfile; Node.js is not involved, e.g. in 1234567 rows.",
			"## Findings",
			"- Parsing takes 80% of the time.",
			"```sh", "# Recommendations", "you should not see this", "```",
			"## Other",
			"The root cause came with 9fceb02, see https://github.com/a/b/commit/0a1b2c3d4e.",
			"Request 6a3338bc-81a0-83ec-a28f-28a763a2bc1b was defaced.",
		}, "\n")},
		{Prompt: "And commit 7654321?", Answer: "I recommend a pool in cmd/import/main.go:42.\n\n**Next steps**\n1. Read [this](https://example.com/A_(b))."},
	}})
	for what, pair := range map[string][2]any{
		"mission":         {s.Mission, "make the importer fast"},
		"code":            {s.CodeReferences, "[{cmd/import/main.go:42 1} {Dockerfile 1}]"},
		"commits":         {s.Commits, "[{0a1b2c3d4e 1} {9fceb02 1} {7654321 2}]"},
		"urls":            {s.URLs, "[{https://github.com/a/b/commit/0a1b2c3d4e 1} {https://example.com/A_(b) 2}]"},
		"findings":        {s.Findings, "[{Parsing takes 80% of the time. 1} {The root cause came with 9fceb02, see https://github.com/a/b/commit/0a1b2c3d4e. 1}]"},
		"recommendations": {s.Recommendations, "[{I recommend a pool in cmd/import/main.go:42. 2} {Read [this](https://example.com/A_(b)). 2}]"},
	} {
		if got := fmt.Sprint(pair[0]); got != pair[1] {
			t.Errorf("%s: got %s, want %s", what, got, pair[1])
		}
	}
}

func TestSummaryKeepsTheLatestItems(t *testing.T) {
	var d Document
	for i := range maxItems + 5 {
		d.Turns = append(d.Turns, Turn{Prompt: fmt.Sprintf("See file%d.go", i)})
	}
	if s := Summarise(d); s.Omitted != 5 || s.CodeReferences[0] != (Item{"file5.go", 6}) || s.Mission != "See file0.go" {
		t.Errorf("omitted %d, first %v, mission %q", s.Omitted, s.CodeReferences[0], s.Mission)
	}
}
