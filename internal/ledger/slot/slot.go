// Package slot finds the places in a prompt that stand for what other jobs answered, and fills them in.
package slot

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// All is the Need of {{answers}}.
const All = -1

// Slot is {{NAME.answer}}, {{NAME.data}}, {{NAME.data.FIELD}} or {{answers}}.
type Slot struct {
	Text  string // as it was written
	Need  int    // which of the names it has, or All
	Data  bool
	Field string // with dots, a field of a field
}

var (
	braces = regexp.MustCompile(`\\?\{\{[^{}\n]+\}\}`)
	part   = regexp.MustCompile(`\.(?:answer$|data$|data\.)`)
)

// Is reports whether the text between double braces has the form of a slot.
func Is(inner string) bool {
	inner = strings.TrimSpace(inner)
	return inner == "answers" || part.MatchString(inner)
}

// Escape makes text stand for itself in a prompt that is filled in.
func Escape(text string) string {
	return braces.ReplaceAllStringFunc(text, func(found string) string { return `\` + found })
}

// Fill replaces each slot by its value, in one pass, so that no value is ever read for slots. Other text in double
// braces stays, and so does a slot with a backslash before it, less that backslash.
func Fill(prompt string, names []string, value func(Slot) (string, error)) (filled string, err error) {
	needs := make(map[string]int, len(names))
	for i, name := range names {
		needs[name] = i
	}
	filled = braces.ReplaceAllStringFunc(prompt, func(text string) string {
		if plain, escaped := strings.CutPrefix(text, `\`); escaped || err != nil {
			return plain
		}
		var s *Slot
		if s, err = parse(text, needs); s != nil {
			text, err = value(*s)
		}
		return text
	})
	return filled, err
}

// Each calls visit with each slot, until that returns an error.
func Each(prompt string, names []string, visit func(Slot) error) error {
	_, err := Fill(prompt, names, func(s Slot) (string, error) { return "", visit(s) })
	return err
}

// parse returns nil for text that is no slot. A name may have dots, as a file's does.
func parse(text string, needs map[string]int) (*Slot, error) {
	inner := strings.TrimSpace(text[2 : len(text)-2])
	if inner == "answers" {
		return &Slot{Text: text, Need: All}, nil
	}
	named := false
	for at := range len(inner) {
		need, known := needs[inner[:at]]
		if !known || inner[at] != '.' {
			continue
		}
		switch what, field, _ := strings.Cut(inner[at+1:], "."); {
		case what == "data", what == "answer" && field == "":
			return &Slot{text, need, what == "data", field}, nil
		default:
			named = true
		}
	}
	switch {
	case named:
		return nil, fmt.Errorf("%.100s asks for something that a job does not have; use answer, data or data.FIELD", text)
	case strings.EqualFold(inner, "answer"), strings.EqualFold(inner, "answers"):
		return nil, fmt.Errorf("%s stands for nothing; write {{answers}} or {{NAME.answer}}, or put a backslash before the braces to send them as they are", text)
	case Is(inner):
		return nil, fmt.Errorf("%.100s names nothing that is among the job's needs; add it there, or put a backslash before the braces to send them as they are", text)
	}
	return nil, nil
}

// Pick returns a field of a JSON value: a string as its text, and anything else as JSON.
func Pick(data json.RawMessage, field string) (text string, found bool) {
	for field != "" && data != nil {
		var object map[string]json.RawMessage
		var list []json.RawMessage
		name, rest, _ := strings.Cut(field, ".")
		if i, err := strconv.Atoi(name); json.Unmarshal(data, &list) == nil && err == nil && i >= 0 && i < len(list) {
			data, field = list[i], rest
		} else if json.Unmarshal(data, &object) == nil && object[field] != nil {
			data, field = object[field], ""
		} else {
			data, field = object[name], rest
		}
	}
	if data == nil || data[0] != '"' {
		return string(data), data != nil
	}
	return text, json.Unmarshal(data, &text) == nil
}
