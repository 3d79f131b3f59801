package site

import "testing"

func TestLesserModels(t *testing.T) {
	profile, err := Load("", "")
	if err != nil {
		t.Fatal(err)
	}
	for pair, want := range map[[2]string]bool{
		{"gpt-5-5-thinking", "gpt-5-5-thinking"}: false,
		{"gpt-5-mini", "gpt-5"}:                  true,
		{"gpt-5-t-mini", "gpt-5-thinking"}:       true,
		{"gpt-5-5-thinking", "gpt-5-5-pro"}:      true,
		{"gpt-5-5", "gpt-5-5-thinking"}:          true,
		{"gpt-5-5-pro", "gpt-5-6-pro"}:           true,
		{"gpt-4o", "gpt-5"}:                      true,
		{"gpt-6-pro", "gpt-5-6-thinking"}:        false,
		{"gpt-5-5", "gpt-5-5-instant"}:           false,
		{"gpt-5-5", "auto"}:                      false,
	} {
		if got := profile.Lesser(pair[0], pair[1]); got != want {
			t.Errorf("is %s less than %s: got %v", pair[0], pair[1], got)
		}
	}
}
