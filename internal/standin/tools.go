package standin

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

// Tool is one of the app's tools, by its hint.
type Tool string

// The tools.
const (
	ToolSearch   Tool = "search"
	ToolImage    Tool = "picture_v2"
	ToolResearch Tool = "plugin:connector_openai_deep_research"
)

var toolFacts = map[Tool]struct{ label, feature, inNotice string }{
	ToolSearch:   {label: "Web search"},
	ToolImage:    {"Create image", "image_gen", "image generations"},
	ToolResearch: {"Deep research", "deep_research", "deep research"},
}

// ToolOptions shape the menu of tools, and what the page makes of a choice.
type ToolOptions struct {
	// Lacking are not in the menu, and Disabled cannot be chosen.
	Lacking, Disabled []Tool
	// Chips shows a choice beside the editor, where replacing the draft leaves it, and adds no text to the prompt.
	Chips bool
	// Forced, if set, are the hints of every request, whatever the composer shows.
	Forced []Tool
}

// takeTool notes a send's tool, and takes out of its Prompt the text that the page has added for that.
func (s *Send) takeTool(hints []Tool) {
	s.Text, s.hints = s.Prompt, hints
	if len(hints) == 0 {
		return
	}
	s.Tool = hints[0]
	label := toolFacts[s.Tool].label
	s.Prompt = strings.TrimSuffix(strings.TrimPrefix(s.Prompt, "@"+label+" "), fmt.Sprintf(" [%s](chatgpt-system-hint://%s) ", label, s.Tool))
}

// allowance is what remains of a tool's ration.
type allowance struct {
	remaining int
	reset     time.Time
}

// fullAllowance is what a reset gives.
const fullAllowance = 25

// Allow rations a tool. Every stream reports what remains, and with none left a send is refused until the reset.
func (a *App) Allow(tool Tool, remaining int, reset time.Time) {
	a.update(func() { a.allowances[tool] = &allowance{remaining, reset} })
}

// current needs the lock held.
func (r *allowance) current() *allowance {
	if r != nil && !time.Now().Before(r.reset) {
		r.remaining, r.reset = fullAllowance, time.Now().Add(24*time.Hour)
	}
	return r
}

// spend takes one from a tool's ration, or returns the words with which the send is refused.
func (a *App) spend(tool Tool) (refusal string) {
	a.update(func() {
		if r := a.allowances[tool].current(); r != nil && r.remaining > 0 {
			r.remaining--
		} else if r != nil {
			refusal = ToolLimit(tool, time.Until(r.reset))
		}
	})
	return refusal
}

// ToolLimit is the app's notice that a tool is used up for so long.
func ToolLimit(tool Tool, wait time.Duration) string {
	seconds := int(math.Ceil(wait.Seconds()))
	return fmt.Sprintf("You've hit the Plus plan limit for %s. Your limit resets in %d hours, %d minutes and %d seconds.", toolFacts[tool].inNotice, seconds/3600, seconds/60%60, seconds%60)
}

// limitsProgress lists tools only, and among them one that no job can ask for.
func (a *App) limitsProgress() []object {
	a.mu.Lock()
	defer a.mu.Unlock()
	progress := []object{{"feature_name": "odyssey", "remaining": 0, "reset_after": time.Now().AddDate(0, 1, 0)}}
	for tool, r := range a.allowances {
		progress = append(progress, object{"feature_name": toolFacts[tool].feature, "remaining": r.current().remaining, "reset_after": r.reset})
	}
	return progress
}

// DefaultReply is what the app replies to a send when it has no script.
func DefaultReply(send Send) Reply {
	text, source := DefaultAnswer(send.Prompt), Citation{Title: "Example Domain", URL: "https://example.com/"}
	switch send.Tool {
	case ToolSearch:
		return Searched(text+"\n\nA source:", source)
	case ToolImage:
		return ImageOnly(SampleImage(uint8(send.Index % 256))) //nolint:gosec // it is below 256
	case ToolResearch:
		reply := Research("# Report\n\n"+text+"\n\nA source: "+Cite(0), nil, source)
		reply.Plan, reply.TaskTime = []string{"Find the sources", "Compare them", "Write the report"}, 20*time.Second
		return reply
	}
	return Reply{Text: text}
}

// Searched is a reply that searches the web, finds one page more than these, and cites these after the text.
func Searched(text string, sources ...Citation) Reply {
	var entries []object
	for i, c := range append(slices.Clone(sources), Citation{Title: "Not cited", URL: "https://example.net/unused"}) {
		entries = append(entries, object{"title": c.Title, "url": c.URL, "ref_id": object{"turn_index": 0, "ref_type": "search", "ref_index": i}})
	}
	tagged, fallback := text, text
	for i := range sources {
		tagged, fallback = tagged+fmt.Sprintf(` <Cite refs={["turn0search%d"]}/>`, i), fallback+" "+Cite(i)
	}
	call := toolCall("web.run", object{"content_type": "code", "language": "json", "text": "{}"})
	objectAt(call, "metadata")["reasoning_title"] = "Searching the web"
	found := toolMessage("web.run", textContent(""), object{"search_result_groups": []object{{"entries": entries}}})
	return Reply{Messages: append([]Message{call, found}, Tagged(tagged, fallback, sources...)...)}
}

// ImageFails is a reply whose picture could not be made.
func ImageFails() Reply {
	return Reply{Messages: []Message{imageCall(), toolMessage(imageTool, textContent("Image generation failed"), object{"is_error": true})}}
}

// ResearchFails is a reply of Deep Research that starts, and then ends without a report.
func ResearchFails() Reply {
	reply := Research("", nil)
	reply.task = func(w *writer) {
		w.saveWidget("failed", nil)
		w.settle(Errored, "")
	}
	return reply
}

// planSteps is Reply.Plan as it stands while the research has a status: at work, it is in its middle.
func (w *writer) planSteps(status string) (steps []object) {
	plan := w.reply.Plan
	if plan == nil {
		plan = []string{"Read the sources"}
	}
	for i, text := range plan {
		step := object{"id": fmt.Sprint("step-", i+1), "text": text, "status": status}
		if middle := len(plan) / 2; i < middle {
			step["status"] = "completed"
		} else if i > middle && status != "completed" {
			step["status"] = "pending"
		}
		steps = append(steps, step)
	}
	return steps
}
