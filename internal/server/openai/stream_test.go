package openai

import (
	"strings"
	"testing"
)

func TestSteadyTextSurvivesWhatTheAppRewrites(t *testing.T) {
	for _, c := range []struct{ now, steady, later string }{
		{"The tide comes i", "The tide comes", "The tide comes in."},
		{"潮が満ちる。そして", "潮が満ちる", "潮が満ちる。そして引く。"},
		{"Run this now:\n\n```go\nx := f(\n```", "Run this now:\n\n```go\nx :=", "Run this now:\n\n```go\nx := f(1)\n```"},
		{"It is so.\n\nVery \\*\\*much so and", "It is", "It is so.\n\nVery **much so and more**"},
		{"See it below.\n\n\\| a \\|\n\\| -", "See it", "See it below.\n\n| a |\n| --- |"},
		{"It is so.\nSays [a](https://a.test).\n\nMore text\n\nand more", "It is", "It is so.\nSays ([A](https://a.test))."},
		{"", "", ""}, {"\n", "", "\n"},
	} {
		if got := steady(c.now); got != c.steady || !strings.HasPrefix(c.later, got) {
			t.Errorf("of %q, %q is taken as steady; want %q", c.now, got, c.steady)
		}
	}
}
