package site

import (
	"maps"
	"regexp"
	"slices"
)

// toolRules say how the app's tools are switched on, and how they show.
type toolRules struct {
	Opener    control         `json:"opener"`
	Entry     string          `json:"entry"`
	Pill      string          `json:"pill"`
	PillHint  string          `json:"pill_hint"`
	PillNoise string          `json:"pill_noise"`
	Mention   caseless        `json:"mention"`
	Kinds     map[string]Tool `json:"kinds"`
}

// Tool is one of the app's tools.
type Tool struct {
	Label     caseless `json:"label"`     // of its entry in the menu
	Hint      string   `json:"hint"`      // its name in a pill and in a request
	Off       control  `json:"off"`       // shows, outside the editor, while it is on, and switches it off
	Allowance string   `json:"allowance"` // its name in the app's account of what remains
	Limit     caseless `json:"limit"`     // a notice that it is used up
}

// caseless is a regular expression that both Go and the page's script apply, in any letter case. An empty one
// matches nothing.
type caseless string

func (c *caseless) UnmarshalText(text []byte) error {
	*c = caseless(text)
	_, err := regexp.Compile("(?i)" + string(text))
	return err
}

// find returns the places of all matches.
func (c caseless) find(text string) [][]int {
	if c == "" {
		return nil
	}
	return regexp.MustCompile("(?i)"+string(c)).FindAllStringIndex(text, -1)
}

// HasTool reports whether the profile can switch a tool on.
func (p *Profile) HasTool(name string) bool { return p.Page.Tools.Kinds[name].Label != "" }

// toolsWhere names, in order, the tools that pass a test.
func (p *Profile) toolsWhere(is func(Tool) bool) []string {
	kinds := p.Page.Tools.Kinds
	return slices.DeleteFunc(slices.Sorted(maps.Keys(kinds)), func(name string) bool { return !is(kinds[name]) })
}

// ToolsOfHints names the tools that a request with these hints asks for.
func (p *Profile) ToolsOfHints(hints []string) []string {
	return p.toolsWhere(func(t Tool) bool { return slices.Contains(hints, t.Hint) })
}

// ToolsOfAllowance names the tools that draw on one of the account's allowances.
func (p *Profile) ToolsOfAllowance(feature string) []string {
	return p.toolsWhere(func(t Tool) bool { return t.Allowance == feature && feature != "" })
}

// ToolOfNotice names the tool of which a notice says that it is used up, or is "".
func (p *Profile) ToolOfNotice(text string) string {
	return append(p.toolsWhere(func(t Tool) bool { return t.Limit.find(text) != nil }), "")[0]
}

// Unmentioned returns what a sent prompt may have been before the app added a tool's mention to its start or end.
func (p *Profile) Unmentioned(sent string) (typed []string) {
	found := p.Page.Tools.Mention.find(sent)
	for i, at := range found {
		if i == 0 || i == len(found)-1 {
			typed = append(typed, sent[:at[0]]+sent[at[1]:])
		}
	}
	return typed
}

// OffersFile reports whether an answer's text links to a file that the app has made.
func (p *Profile) OffersFile(text string) bool { return p.Page.Artifacts.FileLink.find(text) != nil }
