package site

import "testing"

func TestPageAgreesWithItsSource(t *testing.T) {
	for _, c := range []struct {
		name, source, page string
		agrees             bool
	}{
		{"other signs", "* one\n* two\n\n__bold__ &amp; more", "- one\n- two\n\n**bold** & more", true},
		{"a list numbered anew", "1. a\n1. b", "1. a\n2. b", true},
		{"raw HTML, dropped", "a <think>b</think> c", "a b c", true},
		{"raw HTML, shown", "a <think>b</think> c", `a \<think>b\</think> c`, true},
		{"a citation", "See ([A long title](https://a.example/x)).", "See [a.example](https://a.example/x).", true},
		{"a bare address", "At https://a.example/x now", "At <https://a.example/x> now", true},
		{"a lost paragraph", "One.\n\nTwo.", "One.", false},
		{"a button's label", "```go\nx\n```", "go Copy\n\n```\nx\n```", false},
		{"another answer", "Yellow.", "Green.", false},
	} {
		if fault := disagreement(c.source, c.page); (fault == "") != c.agrees {
			t.Errorf("%s: %q", c.name, fault)
		}
	}
}
