package site

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"cbq/tasks"
)

// modelRules say what the words in a request, a picker's label or a model's slug mean.
type modelRules struct {
	Aliases map[string][]string `json:"aliases"`
	Newest  []string            `json:"newest"`  // words for the highest version on offer
	Family  string              `json:"family"`  // what may stand before a version
	Letters string              `json:"letters"` // and directly after its number
	Modes   []struct {
		Name    string   `json:"name"`
		Efforts []string `json:"efforts"` // least first
	} `json:"modes"` // least first
	Small pattern `json:"small"`
}

// Words splits a name as people spell it: in the family ABC, "ABC-5.5", "abc5.5" and "5.5" are the same.
func (p *Profile) Words(name string) []string {
	family := strings.ToLower(p.Models.Family)
	all := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return unicode.IsSpace(r) || r == '-' || r == '_' })
	if len(all) > 1 && all[0] == family {
		return all[1:]
	}
	if len(all) > 0 && all[0] != family {
		all[0] = strings.TrimPrefix(all[0], family)
	}
	return all
}

// SplitRequest takes from the front of a request the longest name of one model, and leaves the effort.
func (p *Profile) SplitRequest(request string, models []tasks.Option) (model tasks.Option, effort []string) {
	asked := p.Words(request)
	for n := len(asked); n > 0; n-- {
		is := func(name string) bool { return slices.Equal(p.Words(name), asked[:n]) }
		if at := slices.IndexFunc(models, func(option tasks.Option) bool { return is(option.Label) }); at >= 0 {
			return models[at], asked[n:]
		}
		if newest := p.newest(models); newest.Label != "" && slices.ContainsFunc(p.Models.Newest, is) {
			return newest, asked[n:]
		}
		var partial []tasks.Option
		for _, option := range models {
			for _, name := range append([]string{option.Label}, p.Models.Aliases[option.Label]...) {
				switch known := p.Words(name); {
				case slices.Equal(known, asked[:n]):
					return option, asked[n:]
				case len(known) > n && slices.Equal(known[:n], asked[:n]):
					partial = append(partial, option)
				}
			}
		}
		if partial = slices.Compact(partial); len(partial) == 1 {
			return partial[0], asked[n:]
		}
	}
	return tasks.Option{}, asked
}

// newest finds the model with the highest version; of equals, the first. There is none unless each names its version.
func (p *Profile) newest(models []tasks.Option) (newest tasks.Option) {
	var highest []int
	for _, option := range models {
		version := p.version(option.Label)
		if version == nil {
			return tasks.Option{}
		}
		if slices.Compare(version, highest) > 0 {
			newest, highest = option, version
		}
	}
	return newest
}

// version reads the numbers of a label or a slug. A larger one than any version has is a date.
func (p *Profile) version(name string) (numbers []int) {
	for _, word := range p.Words(strings.ReplaceAll(name, ".", "-")) {
		if number, err := strconv.Atoi(strings.TrimRight(word, p.Models.Letters)); err == nil && number < 100 {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

// NamesEffort reports whether a label is that of an effort. In a language that the profile lacks, that is one
// with no version.
func (p *Profile) NamesEffort(label string, anyLanguage bool) bool {
	_, known := p.grade(p.Words(label))
	return known || anyLanguage && p.version(label) == nil
}

// grade is an effort's place: its mode, and its rank in that mode or -1 if it names only the mode.
type grade struct{ mode, rank int }

func (p *Profile) grade(effort []string) (grade, bool) {
	for mode, rules := range p.Models.Modes {
		rest := effort
		if name := p.Words(rules.Name); len(rest) >= len(name) && slices.Equal(rest[:len(name)], name) {
			if rest = rest[len(name):]; len(rest) == 0 {
				return grade{mode, -1}, true
			}
		}
		if rank := slices.IndexFunc(rules.Efforts, func(known string) bool { return slices.Equal(p.Words(known), rest) }); rank >= 0 {
			return grade{mode, rank}, true
		}
	}
	return grade{}, false
}

// SameMode reports whether two efforts belong to one mode.
func (p *Profile) SameMode(a, b string) bool {
	first, known := p.grade(p.Words(a))
	second, alsoKnown := p.grade(p.Words(b))
	return known && alsoKnown && first.mode == second.mode
}

// Satisfies reports whether a picker's effort is just what was asked for. A mode alone is any of its efforts,
// and as a label stands for its least.
func (p *Profile) Satisfies(label string, effort []string) bool {
	if len(effort) == 0 || slices.Equal(p.Words(label), effort) {
		return true
	}
	have, known := p.grade(p.Words(label))
	want, alsoKnown := p.grade(effort)
	return known && alsoKnown && have.mode == want.mode && (want.rank < 0 || max(have.rank, 0) == want.rank)
}

// NearestEffort finds what was asked for, or else the nearest effort of the same mode; of two, the lesser.
func (p *Profile) NearestEffort(effort []string, offered []tasks.Option) (nearest tasks.Option, exact bool) {
	if at := slices.IndexFunc(offered, func(o tasks.Option) bool { return p.Satisfies(o.Label, effort) }); at >= 0 {
		return offered[at], true
	}
	want, known := p.grade(effort)
	least := math.MaxInt
	for _, option := range offered {
		have, alsoKnown := p.grade(p.Words(option.Label))
		if gap := max(have.rank-want.rank, want.rank-have.rank); known && alsoKnown && have.mode == want.mode && gap < least {
			nearest, least = option, gap
		}
	}
	return nearest, false
}

// Lesser reports whether the model that answered is an older version, a lower mode or a small variant of the
// one that the page asked for. Each is a slug, such as abc-5-5-thinking, or what a picker shows.
func (p *Profile) Lesser(answered, asked string) bool {
	small := func(name string) bool { return p.Models.Small.Matches(strings.ToLower(name)) }
	read := func(slug string) (version []int, mode int) {
		for _, word := range p.Words(slug) {
			if g, known := p.grade([]string{word}); known && g.rank < 0 {
				mode = g.mode
			}
		}
		return p.version(slug), mode
	}
	gotVersion, gotMode := read(answered)
	wantVersion, wantMode := read(asked)
	return small(answered) && !small(asked) || gotMode < wantMode || gotVersion != nil && slices.Compare(gotVersion, wantVersion) < 0
}
