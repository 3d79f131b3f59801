package release

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"cbq/internal/standin"
	"cbq/internal/test/testkit/rig"
)

// A sample is a home folder as a release left it, with what that release printed of it.
const (
	sampleHome    = "home"
	samplePrinted = "printed.json"
)

// printed is what one command printed with --json.
type printed struct {
	Command []string
	Values  []any
}

func TestEveryStoredSampleOpensWhole(t *testing.T) {
	samples, _ := filepath.Glob("testdata/format-*")
	if len(samples) == 0 {
		t.Fatal("there is no sample")
	}
	for _, sample := range samples {
		t.Run(filepath.Base(sample), func(t *testing.T) {
			t.Parallel()
			r := rig.New(t, standin.Options{})
			r.Must(os.CopyFS(r.Home, os.DirFS(filepath.Join(sample, sampleHome))))
			r.Must(os.Chmod(filepath.Join(r.Home, "data"), 0o700))
			r.UsePrivateRedis()
			r.Env["CBQ_CONFIG"] = "config.toml"
			wantPrinted(r, filepath.Join(sample, samplePrinted))
			goOn(r)
		})
	}
}

func wantPrinted(r *rig.Rig, path string) {
	content, err := os.ReadFile(path)
	r.Must(err)
	var all []printed
	r.Must(json.Unmarshal(content, &all))
	for _, was := range all {
		if lost := missing(was.Values, values(r, r.OK(append(was.Command, "--json")...))); lost != "" {
			r.T.Errorf("cbq %s: %s", strings.Join(was.Command, " "), lost)
		}
	}
}

// missing names something of was that now lacks. New fields are allowed.
func missing(was, now any) string {
	switch old := was.(type) {
	case map[string]any:
		fields, _ := now.(map[string]any)
		for name, field := range old {
			if lost := missing(field, fields[name]); lost != "" {
				return "." + name + lost
			}
		}
	case []any:
		elements, _ := now.([]any)
		if len(elements) != len(old) {
			return fmt.Sprintf(" had %d elements, and has %d", len(old), len(elements))
		}
		for i := range old {
			if lost := missing(old[i], elements[i]); lost != "" {
				return fmt.Sprintf("[%d]%s", i, lost)
			}
		}
	default:
		if !reflect.DeepEqual(was, now) {
			return fmt.Sprintf(" was %v, and is %v", was, now)
		}
	}
	return ""
}

// goOn checks that the sample can be worked with, and that nothing in it is sent again.
func goOn(r *rig.Rig) {
	want := func(text, part string) {
		r.T.Helper()
		if !strings.Contains(text, part) {
			r.T.Errorf("want %q in %q", part, text)
		}
	}
	want(r.OK("enqueue", "--key", "first", "--alias", "tides", "--wait", "--show-artifacts", "about tides"), "==> ")
	want(r.Exits(0, "enqueue", "--file", "rows.csv").Stderr, "0 queued, 2 already there")
	want(r.Run("enqueue", "--key", "pruned", "long ago").Stderr, "pruned")
	want(r.Exits(2, "retry", r.Enqueue("--key", "doubt", "-c", "tides", "ignored")).Stderr, "resolve")

	r.OK("export", "--rebuild")
	if stale, _ := filepath.Glob(filepath.Join(r.Home, "transcripts", "*.stale-*")); len(stale) > 0 {
		r.T.Errorf("transcripts were not recognised: %q", stale)
	}
	r.OK("worker", "--drain", "--lane", "later")
	r.WantSends("still to be sent")
	if sent := r.App.Sends()[0].Attachments; len(sent) != 1 || sent[0].Size != int64(len("notes")) {
		r.T.Errorf("the attachments are %+v", sent)
	}
}
