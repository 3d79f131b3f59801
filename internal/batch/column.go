package batch

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// columns says, for some fields, which column gives them.
type columns map[string]string

func parseColumns(pairs []string, templated bool) (columns, error) {
	cs := columns{}
	for _, pair := range pairs {
		field, name, _ := strings.Cut(pair, "=")
		field, name = fieldName(field), plainName(name)
		_, twice := cs[field]
		switch {
		case name == "":
			return nil, fmt.Errorf("--column takes FIELD=NAME, as in model=engine, not %q", pair)
		case field == "prompt" && templated:
			return nil, fmt.Errorf("--column %s and --template both give the prompt", pair)
		case field != "id" && field != "prompt" && setters[field] == nil:
			return nil, fmt.Errorf("--column %s: the fields are id, prompt, %s", pair, strings.Join(slices.Sorted(maps.Keys(setters)), ", "))
		case twice:
			return nil, fmt.Errorf("--column gives %s twice", field)
		}
		cs[field] = name
	}
	return cs, nil
}

func (cs columns) fieldsOf(column string) (fields []string) {
	for field, name := range cs {
		if name == column {
			fields = append(fields, field)
		}
	}
	return fields
}

// needs lists the columns that a table's header must have.
func (cs columns) needs(t template) []string {
	needed := slices.Concat(t.columns, slices.Sorted(maps.Values(cs)))
	if t.text == "" && cs["prompt"] == "" {
		needed = append(needed, "prompt")
	}
	return needed
}
