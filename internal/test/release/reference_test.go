package release

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"cbq/internal/cli"
	"cbq/internal/cli/app"
	"cbq/internal/test/testkit"
	"cbq/tasks"
)

// generated holds a page of the manual against what the source gives, or with -update writes it.
func generated(t *testing.T, name, title, body string) {
	t.Helper()
	page := "# " + title + "\n\n<!-- Generated from the source by: go test ./internal/test/release -update -->\n\n" + body
	if *update {
		if err := os.WriteFile(filepath.Join(testkit.Root(t), "docs", name), []byte(page), 0o600); err != nil {
			t.Fatal(err)
		}
	} else if source(t, "docs/"+name) != page {
		t.Errorf("docs/%s is not what the source gives; run this test with -update", name)
	}
}

func tableRow(cells ...string) string {
	for i := range cells {
		cells[i] = strings.NewReplacer("|", `\|`, "\n", " ").Replace(cells[i])
	}
	return "| " + strings.Join(cells, " | ") + " |\n"
}

// asText keeps help text from being read as Markdown.
var asText = strings.NewReplacer("<", `\<`, "*", `\*`, "$", `\$`).Replace

// flagTable lists the flags for which wanted holds.
func flagTable(flags *pflag.FlagSet, wanted func(*pflag.Flag) bool) (table string) {
	flags.VisitAll(func(f *pflag.Flag) {
		if f.Hidden || !wanted(f) {
			return
		}
		value, usage := pflag.UnquoteUsage(f)
		name := strings.TrimSpace("--" + f.Name + " " + strings.ToUpper(value))
		if f.Shorthand != "" {
			name = "-" + f.Shorthand + ", " + name
		}
		if !slices.Contains([]string{"", "false", "0", "0s", "[]"}, f.DefValue) {
			usage += " (default " + f.DefValue + ")"
		}
		table += tableRow("`"+name+"`", asText(usage))
	})
	if table == "" {
		return ""
	}
	return "| Flag | Meaning |\n|---|---|\n" + table + "\n"
}

func TestCommandsPage(t *testing.T) {
	for _, name := range []string{"XDG_CONFIG_HOME", "XDG_DATA_HOME"} {
		t.Setenv(name, "")
	}
	t.Setenv("HOME", "~")
	root, browserFlags := cli.Commands(), pflag.NewFlagSet("", pflag.ContinueOnError)
	new(app.BrowserOptions).Register(browserFlags)
	all := func(*pflag.Flag) bool { return true }

	index, details := "| Command | Does |\n|---|---|\n", ""
	for _, cmd := range commands(root) {
		if cmd.HasSubCommands() || cmd.Parent().Name() == "completion" {
			continue
		}
		index += tableRow(fmt.Sprintf("[`%s`](#%s)", cmd.CommandPath(), strings.ReplaceAll(cmd.CommandPath(), " ", "-")), asText(cmd.Short))
		help := strings.TrimSpace(strings.TrimSuffix(cmd.UseLine(), " [flags]") + "\n\n" + cmd.Long + "\n\n" + cmd.Example)
		details += fmt.Sprintf("## %s\n\n%s.\n\n```text\n%s\n```\n\n", cmd.CommandPath(), asText(cmd.Short), strings.ReplaceAll(help, "\n\n\n\n", "\n\n"))
		details += flagTable(cmd.LocalFlags(), func(f *pflag.Flag) bool { return browserFlags.Lookup(f.Name) == nil })
		if cmd.Flags().Lookup("cdp") != nil {
			details += "It takes the [browser flags](#browser-flags).\n\n"
		}
	}
	shared := "\n## Flags of every command\n\nA flag with a variable is also a [setting](usage.md#settings).\n\n" + flagTable(root.PersistentFlags(), all) +
		"## Browser flags\n\n" + flagTable(browserFlags, all)
	// The default folders are those of Linux, wherever the page is made.
	shared = strings.NewReplacer("Library/Application Support/cbq/", ".config/cbq/", "Library/Application Support", ".local/share").Replace(shared)
	generated(t, "commands.md", "Commands", strings.TrimSuffix(index+shared+details, "\n"))
}

func TestCodesPage(t *testing.T) {
	meanings := regexp.MustCompile(`Code = "(\w+)" +// (.+)`).FindAllStringSubmatch(source(t, "tasks/code.go"), -1)
	if len(meanings) != len(tasks.Codes()) {
		t.Fatalf("tasks/code.go explains %d of its %d codes", len(meanings), len(tasks.Codes()))
	}
	var page string
	for _, status := range tasks.Statuses() {
		var rows string
		for _, meaning := range meanings {
			if code := tasks.Code(meaning[1]); code.Status() == status {
				rows += tableRow("`"+meaning[1]+"`", meaning[2], "`"+code.Next("JOB", "LANE")+"`")
			}
		}
		if rows != "" {
			page += "\n## " + string(status) + "\n\n| Code | What happened | Run |\n|---|---|---|\n" + rows
		}
	}
	generated(t, "codes.md", "Codes", "The codes of each status. [My job is stuck](stuck.md) says how to go about a hold.\n"+page)
}

func TestMetricsPage(t *testing.T) {
	page := "[Operations](operations.md#metrics) says how to read them.\n\n| Metric | Type | Labels | Meaning |\n|---|---|---|---|\n"
	for _, series := range regexp.MustCompile(`(?m)^cbq_(\w+?)(_sum|_count|_bucket)?\{(.*)\}$`).FindAllStringSubmatch(source(t, "internal/test/release/testdata/surface/listener.txt"), -1) {
		declared := regexp.MustCompile(`e\.(\w+)\("` + series[1] + `", "([^"]+)"`).FindStringSubmatch(source(t, "metrics/lane.go"))
		if declared == nil {
			t.Fatalf("metrics/lane.go does not declare %s", series[0])
		}
		if series[2] == "" || series[2] == "_sum" {
			page += tableRow("`cbq_"+series[1]+"`", declared[1], strings.ReplaceAll(series[3], ",", ", "), declared[2])
		}
	}
	generated(t, "metrics.md", "Metrics", page)
}
