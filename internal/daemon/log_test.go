package daemon

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestLogRotatesWhileItIsWritten(t *testing.T) {
	home := Home(t.TempDir())
	log, err := home.OpenLog()
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	lines, padding := home.Rotating(log), strings.Repeat("x", logLimit/4)
	for i := range 10 {
		fmt.Fprintln(lines, i, padding)
	}
	fmt.Fprintln(log, "a crash") // as the runtime writes it, past the writer

	for suffix, want := range map[string]string{".1": "4 \n5 \n6 \n7 \n", "": "8 \n9 \na crash\n"} {
		content, err := os.ReadFile(home.LogFile() + suffix)
		if got := strings.ReplaceAll(string(content), padding, ""); err != nil || got != want {
			t.Errorf("daemon.log%s has %.60q, %v; want %q", suffix, got, err, want)
		}
	}
}
