package learn

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// trait is a simple selector that an element matches. Its cost says how likely it is to change with the app's
// next release, its language or its state.
type trait struct {
	css  string
	cost float64
}

const (
	costTestID    = 1
	costRole      = 3 // and any other attribute that a programmer has named
	costClass     = 4.5
	costTag       = 5
	costIcon      = 7
	costLabel     = 8
	costUtility   = 11
	costBareTag   = 12 // such as div
	costState     = 14
	costGenerated = 18
	costPosition  = 30
)

var (
	identifier = regexp.MustCompile(`^[A-Za-z_][\w-]*$`)
	testID     = regexp.MustCompile(`^data-(test-?id|test|qa|cy|e2e)$`)
	labelling  = regexp.MustCompile(`^(aria-(label|description|roledescription|placeholder)|title|alt|(data-)?(placeholder|tooltip|title)|value)$`)
	stateful   = regexp.MustCompile(`(?i)state|status|active|focus|hover|disabled|readonly|hidden|busy|expanded|selected|checked|pressed|open|empty|invalid|last|latest|tabindex|theme|dark|light|animat`)
	incidental = regexp.MustCompile(`^(dir|lang|translate|spellcheck|auto\w+|rows|cols|width|height|xmlns.*|viewBox|fill.*|stroke.*|clip.*|for|[cr]?[xy]\d?|r|aria-(describedby|labelledby|controls|owns))$`)
	// unique matches what differs from one load, chat or message to the next.
	unique = regexp.MustCompile(`(?i)[0-9a-f]{8}-[0-9a-f]{4}|[0-9a-f]{16}|\d{7}|[:«]r[0-9a-z]+[:»]|_r_[0-9a-z]+_|^(radix|bits|mui|headlessui|react-aria|base-ui|ember)-|^(blob|data):`)
	// generated matches the names that build tools give.
	generated = regexp.MustCompile(`^(css|sc|jsx|svelte|emotion|astro|data-v|_ng\w+)-|-cache-|[a-zA-Z]\d+[a-zA-Z]|\d[a-zA-Z]+\d|\d{3}|[a-z][A-Z]{2}|^[a-zA-Z]{1,2}\d*$|[^\Waeiouy_\dA-Z]{6}`)
	// module matches a name of a CSS module, of which only the end is generated.
	module  = regexp.MustCompile(`^(_?[A-Za-z][A-Za-z-]+(?:_[A-Za-z-]+)?__?)[\w-]{5,8}(?:_\d+)?$`)
	utility = regexp.MustCompile(`[:\[/!@.]|^-|^(flex|grid|block|inline|relative|absolute|fixed|sticky|group|peer|border|rounded|shadow|truncate|contents|transition|grow|shrink|container|row|col|small|large)$|` +
		`^(flex|grid|inline|items|justify|self|content|place|gap|space|[mp][xytblrse]?|[whzd]|min|max|size|text|font|leading|tracking|bg|border|rounded|shadow|ring|outline|overflow|opacity|` +
		`transition|duration|ease|cursor|select|pointer|break|whitespace|top|left|right|bottom|inset|shrink|grow|col|row|align|order|backdrop|resize|scroll)-`)
	// topical matches the words that chat pages use for their parts.
	topical = regexp.MustCompile(`(?i)user|human|assistant|bot\b|author|role|message|msg|turn|chat|prompt|composer|send|submit|stop|markdown|prose|answer|copy|code|stream|typing`)
	counter = regexp.MustCompile(`^(\D{3,})?.*\d(\D{3,})?$`)
)

// quote makes a CSS string of a text from the page.
func quote(text string) string {
	var quoted strings.Builder
	for _, r := range text {
		if r == '"' || r == '\\' || r == '\'' || !unicode.IsPrint(r) {
			fmt.Fprintf(&quoted, `\%x `, r)
		} else {
			quoted.WriteRune(r)
		}
	}
	return `"` + quoted.String() + `"`
}

// traitCache remembers the traits of attributes, which recur in every frame.
type traitCache map[[2]string][]trait

// of lists an element's traits, in a fixed order.
func (cache traitCache) of(n *node) (traits []trait) {
	switch {
	case n.is("div", "span", "p", "li", "ul", "ol", "section", "svg", "path"):
		traits = append(traits, trait{n.Tag, costBareTag})
	case strings.Contains(n.Tag, "-") && identifier.MatchString(n.Tag):
		traits = append(traits, named(n.Tag, n.Tag, costRole))
	case identifier.MatchString(n.Tag):
		traits = append(traits, trait{n.Tag, costTag})
	}
	for _, name := range slices.Sorted(maps.Keys(n.Attrs)) {
		key := [2]string{name, n.Attrs[name]}
		if _, seen := cache[key]; !seen {
			cache[key] = attributeTraits(key[0], key[1])
		}
		traits = append(traits, cache[key]...)
	}
	return traits
}

// named prices a trait by the name in it.
func named(css, name string, cost float64) trait {
	switch {
	case generated.MatchString(name):
		cost = max(cost, costGenerated)
	case stateful.MatchString(name):
		cost = max(cost, costState)
	case topical.MatchString(name):
		cost *= 0.7
	}
	return trait{css, cost}
}

func attributeTraits(name, value string) (traits []trait) {
	compare := func(operator, value string) string { return "[" + name + operator + quote(value) + "]" }
	switch {
	case !identifier.MatchString(name), incidental.MatchString(name):
		return nil
	case name == "class":
		for class := range strings.FieldsSeq(value) {
			traits = append(traits, classTraits(class)...)
		}
		return traits
	case name == "style":
		for declaration := range strings.SplitSeq(value, ";") {
			if declaration = strings.TrimSpace(declaration); declaration != "" && !strings.Contains(declaration, "px") && len(declaration) < 50 {
				traits = append(traits, trait{compare("*=", declaration), costGenerated + 2})
			}
		}
		return traits
	case name == "d" || name == "points":
		return []trait{{compare("^=", string([]rune(value)[:min(len([]rune(value)), 16)])), costIcon}}
	}

	cost := float64(costRole)
	switch {
	case testID.MatchString(name):
		cost = costTestID
	case labelling.MatchString(name):
		cost = costLabel
	case name == "src" || name == "href" || name == "type":
		cost = costIcon - 1
	case !strings.HasPrefix(name, "data-") && !slices.Contains([]string{"id", "role", "name", "contenteditable", "slot", "part"}, name):
		cost = costIcon
	}
	if strings.HasPrefix(name, "data-") && !testID.MatchString(name) || value == "" {
		traits = append(traits, named("["+name+"]", name, cost+0.5))
	}
	if parts := counter.FindStringSubmatch(value); parts != nil { // such as turn-3, or 3:user
		for i, operator := range []string{"^=", "$="} {
			if part := parts[i+1]; strings.ContainsAny(part, "-_:/ ") && !unique.MatchString(part) {
				if operator == "^=" { // what follows the last separator may be the start of an id
					part = part[:strings.LastIndexAny(part, "-_:/ ")+1]
				} else {
					part = part[strings.IndexAny(part, "-_:/ "):]
				}
				if len(part) > 2 {
					traits = append(traits, named(compare(operator, part), name+" "+part, cost+1))
				}
			}
		}
		cost = max(cost, costGenerated)
	}
	if value != "" && len(value) <= 60 && !unique.MatchString(value) && !marker.MatchString(value) {
		css := compare("=", value)
		if name == "id" && identifier.MatchString(value) {
			css = "#" + value
		}
		traits = append(traits, named(css, name+" "+value, cost))
	}
	return traits
}

func classTraits(class string) []trait {
	css := "[class~=" + quote(class) + "]"
	if identifier.MatchString(class) {
		css = "." + class
	}
	parts := module.FindStringSubmatch(class)
	switch {
	case unique.MatchString(class):
		return nil
	case parts != nil && strings.ContainsFunc(class[len(parts[1]):], func(r rune) bool { return unicode.IsDigit(r) || unicode.IsUpper(r) }):
		return []trait{named("[class*="+quote(parts[1])+"]", parts[1], costClass+1), {css, costGenerated}}
	case utility.MatchString(class):
		return []trait{{css, max(costUtility, named(css, class, 0).cost)}}
	}
	return []trait{named(css, class, costClass)}
}

// positions lists the traits of an element's place among its siblings.
func positions(n *node) []trait {
	if n.parent == nil {
		return nil
	}
	siblings := filter(n.parent.kids, func(kid *node) bool { return kid.Tag != "" })
	at := slices.Index(siblings, n)
	traits := []trait{{[]string{":nth-child(odd)", ":nth-child(even)"}[at%2], costPosition + 5}}
	if at == 0 {
		traits = append(traits, trait{":first-child", costPosition})
	}
	if at == len(siblings)-1 {
		traits = append(traits, trait{":last-child", costPosition})
	}
	return traits
}

// label is what the driver takes for a control's label.
func (n *node) label() string { return strings.TrimSpace(cmp.Or(n.Attrs["aria-label"], n.text())) }
