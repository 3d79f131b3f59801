package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

var fieldTypes = map[string]string{
	"": "string", "text": "string", "string": "string", "str": "string", "int": "integer", "integer": "integer",
	"number": "number", "float": "number", "bool": "boolean", "boolean": "boolean", "list": "array", "array": "array",
}

// FromFields writes the schema of an object that has each field of a list such as "label spam|ham, score int, reason".
func FromFields(list string) ([]byte, error) {
	var names, properties []string
	for field := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' || r == ';' || r == '\n' }) {
		if field = strings.TrimSpace(field); field == "" {
			continue
		}
		name, kind, colon := strings.Cut(field, ":")
		if space := strings.IndexFunc(field, unicode.IsSpace); !colon && space > 0 {
			name, kind = field[:space], field[space:]
		}
		name, kind = strings.TrimSpace(name), strings.TrimSpace(kind)
		property, known := describe(kind)
		switch {
		case name == "" || strings.Contains(name, "|"):
			return nil, fmt.Errorf("%q has no name; write it as in \"label spam|ham\"", field)
		case !known:
			return nil, fmt.Errorf("%q is no type; use text, int, number, bool, list or choices such as a|b, and after a name with spaces a colon", kind)
		case slices.ContainsFunc(names, func(earlier string) bool { return strings.EqualFold(earlier, quote(name)) }):
			return nil, fmt.Errorf("%q comes twice", name)
		}
		names, properties = append(names, quote(name)), append(properties, quote(name)+":"+property)
	}
	if names == nil {
		return nil, errors.New("it names none")
	}
	return fmt.Appendf(nil, `{"type":"object","properties":{%s},"required":[%s]}`, strings.Join(properties, ","), strings.Join(names, ",")), nil
}

// describe writes the schema of one field.
func describe(kind string) (property string, known bool) {
	if choices := strings.Split(kind, "|"); len(choices) > 1 {
		for i := range choices {
			choices[i] = quote(strings.TrimSpace(choices[i]))
		}
		return `{"enum":[` + strings.Join(choices, ",") + `]}`, !slices.Contains(choices, `""`)
	}
	name, known := fieldTypes[strings.ToLower(kind)]
	if name == "array" {
		return `{"type":"array","items":{"type":"string"}}`, true
	}
	return `{"type":"` + name + `"}`, known
}

// quote writes a value as JSON that a model can read: R&D stays R&D.
func quote(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // it is a text, or has been read from JSON
	return strings.TrimSpace(text.String())
}
