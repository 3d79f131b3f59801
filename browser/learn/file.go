package learn

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/BurntSushi/toml"
)

// Field is one line of a profile.
type Field struct {
	Name  string // with its tables, such as page.thread.turn
	Value any
	why   string
}

// File returns the result as a profile for the app at an address. If it mends a profile, base is that one's name
// or file. A file's own fields are carried over, since a profile can extend only a built-in one.
func (r Result) File(address, base string) ([]byte, error) {
	app, err := url.Parse(address)
	if err != nil {
		return nil, err
	}
	fields := []Field{{Name: "name", Value: app.Host}}
	if info, err := os.Stat(base); r.Mends && err == nil && !info.IsDir() {
		var tables map[string]any
		if _, err := toml.DecodeFile(base, &tables); err != nil {
			return nil, err
		}
		fields = flatten("", tables)
	} else if r.Mends {
		fields = []Field{{Name: "extends", Value: base}}
	}
	for _, field := range append([]Field{{Name: "url", Value: address}}, r.Fields...) {
		fields = append(filter(fields, func(f Field) bool { return f.Name != field.Name }), field)
	}

	var file strings.Builder
	file.WriteString("# Written by cbq site learn. docs/sites.md explains the fields.\n")
	for _, missed := range r.Missed {
		fmt.Fprintf(&file, "# Not learned: %s: %s.\n", missed.Field, missed.Why)
	}
	tables := []string{""}
	for _, f := range fields {
		if table, _ := split(f.Name); !slices.Contains(tables, table) {
			tables = append(tables, table)
		}
	}
	for _, table := range tables {
		if table != "" {
			fmt.Fprintf(&file, "\n[%s]\n", table)
		}
		for _, f := range fields {
			if in, key := split(f.Name); in == table {
				if f.why != "" {
					fmt.Fprintf(&file, "# %s\n", f.why)
				}
				fmt.Fprintf(&file, "%s = %s\n", key, inline(f.Value))
			}
		}
	}
	return []byte(file.String()), nil
}

var (
	bareKey = regexp.MustCompile(`^[\w-]+$`)
	lastKey = regexp.MustCompile(`^(?:(.*)\.)?([\w-]+|'[^']*'|"(?:[^"\\]|\\.)*")$`)
)

func split(name string) (table, key string) {
	parts := lastKey.FindStringSubmatch(name)
	return parts[1], parts[2]
}

func spellKey(key string) string {
	if bareKey.MatchString(key) {
		return key
	}
	return inline(key)
}

func flatten(prefix string, table map[string]any) (fields []Field) {
	for _, key := range slices.Sorted(maps.Keys(table)) {
		if inner, ok := table[key].(map[string]any); ok {
			fields = append(fields, flatten(prefix+spellKey(key)+".", inner)...)
		} else {
			fields = append(fields, Field{Name: prefix + spellKey(key), Value: table[key]})
		}
	}
	return fields
}

// inline writes a value on one line, and a selector without escapes. The library's encoder does neither, and has no comments.
func inline(value any) string {
	var parts []string
	switch v := value.(type) {
	case string:
		if !strings.ContainsFunc(v, func(r rune) bool { return r == '\'' || unicode.IsControl(r) }) {
			return "'" + v + "'"
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			parts = append(parts, spellKey(key)+" = "+inline(v[key]))
		}
		return "{ " + strings.Join(parts, ", ") + " }"
	case []map[string]any:
		return inlineList(v)
	case []any:
		return inlineList(v)
	case []string:
		return inlineList(v)
	}
	asJSON, _ := json.Marshal(value) // which spells texts, numbers and truths as TOML does
	return cmp.Or(strings.ReplaceAll(string(asJSON), "\x7f", `\u007f`), "''")
}

func inlineList[T any](items []T) string {
	parts := make([]string, len(items))
	for i, item := range items {
		parts[i] = inline(item)
	}
	return "[" + strings.Join(parts, ", ") + "]"
}
