package chatgpt

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"cbq/browser/internal/stream"
	"cbq/browser/internal/tree"
)

const (
	appTool     = "api_tool.call_tool"
	researchApp = "openai_deep_research"
)

// research is a turn's Deep Research task. The turn itself ends on an acknowledgement, and the
// report comes to lie in the state of a tool's widget.
type research struct {
	started bool
	// refused is true if the call to the tool came back as an error.
	refused bool
	// unreadable is true if the widget's state is there, but is not what it should be.
	unreadable bool
	status     string
	widget     any
}

func namesResearch(node any) bool { return strings.Contains(tree.TextAt(node), researchApp) }

func (t *turn) research() research {
	var r research
	asked := slices.ContainsFunc(t.hints, func(hint string) bool { return namesResearch(hint) })
	for _, m := range t.messages {
		sdk := tree.At(m.meta(), "chatgpt_sdk")
		switch {
		case m.role() == "user":
			asked = asked || slices.ContainsFunc(tree.ListAt(m.meta(), "system_hints"), namesResearch)
		case m.recipient() == appTool:
			const path = 200 // The call opens with the tool's path.
			call := m.text()
			r.started = r.started || asked || namesResearch(call[:min(len(call), path)])
		case m.role() != "tool":
		case sdk == nil:
			r.refused = r.widget == nil && m.author() == appTool && m.ending() == stream.Failed
		default:
			widget := m.widgetState()
			planned := tree.At(widget, "report_message") != nil || tree.At(widget, "status") != nil && tree.At(widget, "plan", "steps") != nil
			named := namesResearch(tree.At(sdk, "attribution_id")) || namesResearch(tree.At(sdk, "resolved_pineapple_uri"))
			if planned || named || r.started && r.widget == nil {
				status := cmp.Or(tree.TextAt(widget, "status"), tree.TextAt(sdk, "tool_response_metadata", "venus_widget_state", "status"))
				r = research{
					started: true, widget: widget, status: status, refused: m.ending() == stream.Failed,
					unreadable: widget == nil && m.complete() && tree.TextAt(sdk, "widget_state") != "",
				}
			}
		}
	}
	return r
}

// widgetState decodes the state, which comes as a string of JSON.
func (m *message) widgetState() any {
	if m.widget == nil {
		state := tree.At(m.meta(), "chatgpt_sdk", "widget_state")
		if text, ok := tree.AsText(state); ok {
			state = nil
			if strings.HasSuffix(strings.TrimSpace(text), "}") {
				_ = json.Unmarshal([]byte(text), &state) // It stays nil while it is incomplete.
			}
		}
		m.widget = &state
	}
	return *m.widget
}

// report is nil until the research is completed.
func (r research) report() *message {
	report := &message{root: map[string]any{"message": tree.At(r.widget, "report_message")}}
	if r.status != "completed" || report.length() == 0 {
		return nil
	}
	return report
}

func (r research) plan() (steps []stream.Step) {
	for _, step := range tree.ListAt(r.widget, "plan", "steps") {
		status := tree.TextAt(step, "status")
		steps = append(steps, stream.Step{Text: cmp.Or(tree.TextAt(step, "text"), tree.TextAt(step, "title")), Begun: status == "in_progress", Done: status == "completed"})
	}
	return steps
}

func (r research) unknown() string {
	switch report := r.report(); {
	case report != nil && report.role() != "":
		return report.unknown()
	case report == nil && r.status == "completed":
		return "report_message"
	case r.unreadable:
		return "widget_state"
	}
	return ""
}

// outcome corrects what the assistant's own messages say.
func (r research) outcome(said outcome) outcome {
	switch r.status {
	case "completed":
		if report := r.report(); report != nil && report.ending() == stream.Cut {
			return outcome{ending: stream.Cut}
		}
		return outcome{ending: stream.Finished}
	case "failed", "error", "expired", "rate_limited":
		return outcome{ending: stream.Failed, failure: "Deep Research ended with the status " + r.status}
	case "cancelled", "canceled", "stopped":
		return outcome{ending: stream.Cut}
	}
	switch {
	case said.ending == stream.Cut || said.ending == stream.Failed:
		return said
	case said.ending == stream.Finished && r.refused:
		return outcome{ending: stream.Failed, failure: "Deep Research did not start"}
	}
	return outcome{task: stream.TaskResearch}
}

var linkTarget = regexp.MustCompile(`\]\(<?(https?://[^\s?#()>]*)`)

// renderReport ends the report with those of its sources that its text does not link to.
func renderReport(report *message) rendering {
	out := renderMessage(report, sourcesOf([]*message{report}))
	linked := map[string]bool{}
	for _, match := range linkTarget.FindAllStringSubmatch(out.text, -1) {
		linked[match[1]] = true
	}
	sources := referencedPages(report)
	if len(sources) == 0 && len(linked) == 0 {
		sources = searchResults(report)
	}
	var list []string
	listed := map[string]bool{}
	for _, source := range sources {
		item := link(tree.TextAt(source, "title"), tree.TextAt(source, "url"))
		if match := linkTarget.FindStringSubmatch(item); match != nil && !linked[match[1]] && !listed[tree.TextAt(source, "url")] {
			listed[tree.TextAt(source, "url")], list = true, append(list, "- "+item)
		}
	}
	if list != nil {
		out.text = strings.TrimRight(out.text, "\n") + "\n\n## Sources\n\n" + strings.Join(list, "\n")
	}
	return out
}
