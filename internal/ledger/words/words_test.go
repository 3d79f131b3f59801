package words

import (
	"strings"
	"testing"
)

func TestAllWordsAreFoundInAnyOrder(t *testing.T) {
	prompt, answer := "Why are there two tides a day?", "The **Moon**’s pull, at the cafe\u0301 in İzmir. 潮の満ち引き"
	for typed, want := range map[string]bool{
		"moon TIDES": true, "tides ": true, "moon's pull": true, `"two tides"`: true, "caf\u00e9": true, "満ち\u3000潮": true,
		`"tides two`: true, `"tides two"`: false, "moon sun": false, "day?the": false,
	} {
		if got := Parse(typed).AllIn(prompt, answer); got != want {
			t.Errorf("%q: got %v", typed, got)
		}
	}
}

func TestContextShowsTheWordAsItWasWritten(t *testing.T) {
	long := strings.Repeat("İ**é** ", 500) + "Needle" + strings.Repeat(" hay", 500)
	got := Parse("needle").Context("nothing", "first line\n"+long)
	if !strings.Contains(got, " Needle hay") || !strings.HasPrefix(got, "…") || len([]rune(got)) > 92 {
		t.Errorf("got %q", got)
	}
}
