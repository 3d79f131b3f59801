// Package cbjs takes the flags of CB.js, and turns them into one of cbq's commands.
package cbjs

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"cbq/internal/cli/app"
)

// originalMode is one of the things that CB.js does, under the flag that asks for it.
type originalMode struct {
	flag    string
	command string
	takes   []string // the other flags that go with it
	events  string   // what --state-jsonl becomes
}

var (
	promptFlags  = []string{"conversation", "new-conversation", "alias", "new-tab", "model", "attach", "download-artifacts", "auto-recover", "timeout"}
	stageFlags   = []string{"conversation", "recovery-incident", "timeout"}
	threadFlag   = []string{"conversation"}
	sharedFlags  = []string{"cdp", "web-url", "site", "cdp-connect-timeout-ms", "lane", "redis", "data-dir", "config", "transcript-dir", "json"}
	valueFlags   = []string{"message", "search", "recover-branch", "conversation", "alias", "model", "attach", "timeout", "recovery-incident", "edit-suffix", "search-scrolls", "search-open"}
	renamedFlags = map[string]string{
		"deep-status": "deep", "search-scrolls": "scrolls", "search-all": "all", "search-open": "open",
		"recovery-incident": "incident", "edit-suffix": "suffix", "no-stream": "stream=false",
	}
)

// originalModes has first the flags that turn others into their options: --schedule --message is no send.
var originalModes = []originalMode{
	{"recovery-resend", "recover resend", append([]string{"message", "no-stream"}, stageFlags...), "--json"},
	{"schedule", "enqueue", append([]string{"message"}, promptFlags...), "--json"},
	{"message", "ask", append([]string{"no-stream", "show-artifacts"}, promptFlags...), "--events"},
	{"retry-edit", "recover edit", append([]string{"edit-suffix", "no-stream"}, stageFlags...), "--json"},
	{"branch-turn", "recover branch", stageFlags, "--json"},
	{"run-queue", "worker --drain", []string{"skip-failed", "auto-recover"}, "--json"},
	{"auto-recover", "recover auto", stageFlags, "--json"},
	{"recover-branch", "recover finish-branch", nil, "--json"},
	{"recover-queue", "recover queue", threadFlag, "--json"},
	{"recover-interrupted", "recover interrupted", threadFlag, "--json"},
	{"queue-status", "jobs", nil, "--json"},
	{"status", "page status", []string{"conversation", "deep-status"}, "--json"},
	{"deep-status", "page status --deep", threadFlag, "--json"},
	{"models", "page models", threadFlag, "--json"},
	{"stop", "page stop", threadFlag, "--json"},
	{"latest-assistant", "page latest", threadFlag, "--json"},
	{"dismiss-blocker", "page dismiss-blocker", threadFlag, "--json"},
	{"download-artifacts", "page artifacts", []string{"conversation", "show-artifacts"}, "--json"},
	{"watch-state", "page watch", []string{"conversation", "wait-ready", "timeout"}, "--json"},
	{"search", "page search", []string{"search-scrolls", "search-all", "search-open"}, "--events"},
	{"sync-transcript", "sync", threadFlag, "--json"},
	{"export-context-summary", "export --summary", threadFlag, "--json"},
	{"compact-conversation", "export --summary", threadFlag, "--json"},
	{"compact-handoff", "", nil, ""},
	{"", "chat", []string{"conversation", "new-conversation", "alias", "new-tab", "model", "attach", "no-stream"}, ""},
}

// givenFlag is a flag as it was typed. One that takes no value has "true".
type givenFlag struct{ name, value string }

// originalLine is a command line of CB.js.
type originalLine struct {
	flags []givenFlag
	words []string
}

func (l *originalLine) has(name string) bool {
	return slices.ContainsFunc(l.flags, func(f givenFlag) bool { return f.name == name })
}

func takesValue(name string) bool {
	return slices.Contains(valueFlags, name) || slices.Contains(sharedFlags, name) && name != "json"
}

// parseOriginal returns what it has read even if it meets an error.
func parseOriginal(args []string) (*originalLine, error) {
	set := pflag.NewFlagSet("cbq", pflag.ContinueOnError)
	set.SetOutput(io.Discard)
	names := append([]string{"state-jsonl"}, sharedFlags...)
	for _, mode := range originalModes {
		names = append(append(names, mode.flag), mode.takes...)
	}
	for _, name := range names {
		switch {
		case name == "" || set.Lookup(name) != nil:
		case takesValue(name):
			set.String(name, "", "")
		default:
			set.Bool(name, false, "")
		}
	}
	var line originalLine
	err := set.ParseAll(args, func(flag *pflag.Flag, value string) error {
		if !takesValue(flag.Name) && flag.Name != "json" && value != "true" {
			return fmt.Errorf("--%s takes no value", flag.Name)
		}
		line.flags = append(line.flags, givenFlag{flag.Name, value})
		return nil
	})
	line.words = set.Args()
	return &line, err
}

// Translate turns a command line of CB.js into one of cbq's, and leaves any other as it is.
func Translate(a *app.App, root *cobra.Command, args []string) ([]string, error) {
	line, err := parseOriginal(args)
	mode := originalModes[slices.IndexFunc(originalModes, func(m originalMode) bool { return m.flag == "" || line.has(m.flag) })]
	named := len(line.words) > 0 && (mode.flag == "" || !strings.HasPrefix(args[0], "-"))
	switch {
	case named || err != nil && (mode.flag == "" || slices.Contains(args, "--help")):
		return args, nil
	case err != nil:
		return nil, app.Usagef("%w", err)
	case mode.command == "":
		return nil, app.Usagef("LEGACY_COMPACTION_HANDOFF_DISABLED: a failed conversation is rescued in place or branched. Run: cbq recover auto")
	case len(line.words) > 0 && mode.flag != "retry-edit" && mode.flag != "branch-turn":
		return nil, app.Usagef("%q belongs to no flag; put a text of several words in quotes", line.words[0])
	case (mode.flag == "schedule" || mode.flag == "recovery-resend") && !line.has("message"):
		return nil, app.Usagef("--%s needs --message", mode.flag)
	}
	for _, name := range []string{"CHATBOT_PLAYWRIGHT_PACKAGE", "CHATBOT_PLAYWRIGHT_CORE_PATH"} {
		if os.Getenv(name) != "" {
			a.Notef("note: %s is unused, since cbq drives the browser itself.", name)
		}
	}
	a.Habits = app.Habits{
		OpenThread: line.has("message") && !line.has("conversation") && !line.has("new-conversation") && !line.has("new-tab"),
		Message:    line.has("message"),
		Bare:       len(line.flags) == 0,
	}
	if line.has("state-jsonl") {
		a.Habits.Respell = camelCased
	}
	return mode.translate(root, line)
}

func (m *originalMode) translate(root *cobra.Command, line *originalLine) ([]string, error) {
	args, words := strings.Fields(m.command), line.words
	target, _, err := root.Find(args)
	if err != nil {
		return nil, err
	}
	if m.command == "ask" && !line.has("state-jsonl") && !line.has("json") {
		args = append(args, "--stream")
	}
	if m.command == "export --summary" && !line.has("conversation") {
		args = append(args, "--conversation=current")
	}
	for _, f := range line.flags {
		switch shared := slices.Contains(sharedFlags, f.name); {
		case f.name == "message" || f.name == m.flag && takesValue(f.name):
			words = append(words, f.value)
		case f.name == m.flag, shared && target.Flag(f.name) == nil, f.name == "no-stream" && target.Flag("stream") == nil:
		case f.name == "state-jsonl" && m.events != "":
			args = append(args, m.events)
		case !shared && !slices.Contains(m.takes, f.name):
			return nil, app.Usagef("--%s does not go with %s", f.name, map[bool]string{true: "an interactive chat", false: "--" + m.flag}[m.flag == ""])
		case f.name == "timeout":
			if _, err := strconv.ParseUint(f.value, 10, 32); err != nil {
				return nil, app.Usagef("--timeout takes a number of milliseconds, not %q", f.value)
			}
			for _, name := range []string{"timeout", "wait-timeout"} {
				if target.Flag(name) != nil && (name == "timeout" || m.flag != "schedule") {
					args = append(args, "--"+name+"="+f.value+"ms")
				}
			}
		default:
			args = append(args, f.translate())
		}
	}
	return append(append(args, "--"), words...), nil
}

func (f givenFlag) translate() string {
	if renamed, ok := renamedFlags[f.name]; ok && !takesValue(f.name) {
		return "--" + renamed
	} else if ok {
		f.name = renamed
	}
	return "--" + f.name + "=" + f.value
}

// A field's name is all that is matched: inside a string each quotation mark has a backslash before it.
var snakeField = regexp.MustCompile(`[{,]"[a-z]+(_[a-z0-9]+)+":`)

func camelCased(v any) (json.RawMessage, error) {
	text, err := json.Marshal(v)
	return snakeField.ReplaceAllFunc(text, func(field []byte) []byte {
		parts := bytes.Split(field, []byte("_"))
		for i, part := range parts[1:] {
			parts[i+1] = append(bytes.ToUpper(part[:1]), part[1:]...)
		}
		return bytes.Join(parts, nil)
	}), err
}
