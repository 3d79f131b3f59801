package chatgpt

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"cbq/browser/internal/tree"
)

// sources holds the pages and files that a turn can cite, by ids such as turn3search0.
type sources map[string]any

func sourcesOf(messages []*message) sources {
	found := sources{}
	for _, m := range messages {
		// An answer has a copy of the results too, but renumbered.
		if m.role() == "tool" || len(messages) == 1 {
			for _, result := range searchResults(m) {
				turn, _ := tree.At(result, "ref_id", "turn_index").(float64)
				index, _ := tree.At(result, "ref_id", "ref_index").(float64)
				found[fmt.Sprintf("turn%.0f%s%.0f", turn, tree.TextAt(result, "ref_id", "ref_type"), index)] = result
			}
		}
		for _, state := range append(componentStates(m, "Cite"), componentStates(m, "FileCite")...) {
			for _, item := range append([]any{state}, tree.ListAt(state, "items")...) {
				found[cmp.Or(tree.TextAt(item, "ref_id"), tree.TextAt(item, "refid"))] = item
			}
		}
	}
	delete(found, "")
	return found
}

func searchResults(m *message) []any {
	var results []any
	for _, group := range tree.ListAt(m.meta(), "search_result_groups") {
		results = append(results, tree.ListAt(group, "entries")...)
	}
	return results
}

// componentStates returns what the server has looked up for a message's components of one name.
func componentStates(m *message, name string) []any {
	results, _ := tree.At(m.meta(), "model_dil_v2", "appData", "opGenui", "componentResults").(map[string]any)
	var states []any
	for _, key := range slices.Sorted(maps.Keys(results)) {
		if tree.TextAt(results[key], "componentName") == name {
			states = append(states, tree.At(results[key], "state"))
		}
	}
	return states
}

// cite links to pages and names files. As in the app, an id that matches nothing shows nothing.
func (s sources) cite(ids []string) string {
	var cited []string
	for _, id := range ids {
		file := tree.TextAt(s[id], "file_name")
		if text := cmp.Or(sourceLink(s[id]), link(file, tree.TextAt(s[id], "safe_file_url")), fileName(file)); text != "" {
			cited = append(cited, text)
		}
	}
	return strings.Join(slices.Compact(cited), " ")
}

func fileName(name string) string {
	if name == "" {
		return ""
	}
	return "(" + labelEscapes.Replace(name) + ")"
}

func sourceLink(source any) string {
	return link(cmp.Or(tree.TextAt(source, "source_label"), tree.TextAt(source, "attribution"), tree.TextAt(source, "title")), tree.TextAt(source, "url"))
}

// labelled writes a link whose address may be a source's id, or something off the web.
func (s sources) labelled(label, address string) string {
	if text := link(label, cmp.Or(tree.TextAt(s[address], "url"), address)); text != "" {
		return text
	}
	if label == "" || address == "" || sourceID.MatchString(address) {
		return cmp.Or(label, address)
	}
	return label + " (" + address + ")"
}

// An opening bracket or parenthesis gets no backslash, since that would open a formula.
var (
	labelEscapes = strings.NewReplacer(`\`, `\\`, "[", "&#91;", "]", `\]`, "<", `\<`, "`", "\\`", "*", `\*`,
		"|", `\|`, "\n", " ", "\r", " ")
	addressEscapes = strings.NewReplacer(`\`, `\\`, "<", "%3C", ">", "%3E", " ", "%20", "\n", "%0A", "\r", "%0D")
)

// link is empty unless address is on the web, or is that of a file which the answer offers.
func link(label, address string) string {
	if !linkable.MatchString(address) {
		return ""
	}
	target := addressEscapes.Replace(address)
	if strings.ContainsAny(target, "()") {
		target = "<" + target + ">"
	}
	label = labelParts.ReplaceAllStringFunc(cmp.Or(label, address), func(part string) string {
		if len(part) > 1 && part[0] == '`' {
			return part
		}
		return labelEscapes.Replace(part)
	})
	return "[" + label + "](" + target + ")"
}

var (
	linkable = regexp.MustCompile(`^(https?://|sandbox:/)`)
	// labelParts parts a label's code, which stays as it is, from the rest. In a table a bar would end the cell.
	labelParts = regexp.MustCompile("`[^`|\r\n]+`|`|[^`]+")
)
