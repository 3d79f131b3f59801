package recording

import (
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	secretKey = regexp.MustCompile(`(?i)token|secret|key$|cookie|passw|authoriz|signature|credential|header|email`)
	// An enum's value is one of a few that the app's programmers chose.
	enumKey = regexp.MustCompile(`(^|_)(type|status|role|recipient|channel|action|model|slug|reason|object|event|marker|kind|case|feature_name)$|^o$`)
	// Under these a value may be one that a person chose.
	nameKey   = regexp.MustCompile(`(^|_)(recipient|channel|model|slug)$`)
	enumValue = regexp.MustCompile(`^([a-z][\w.:-]{0,60})?$`)
	idKey     = regexp.MustCompile(`(^|_)(ids?|parent|children|node|cursor)$|Ids?$`)
	plainKey  = regexp.MustCompile(`^[a-z_][a-zA-Z_]{0,59}\d?$`)
	pointer   = regexp.MustCompile(`^(/[a-z_\d]{1,40})*$`)
	eventLine = regexp.MustCompile(`^(?:(event|data|id|retry|error): ?|:)`)
	version   = regexp.MustCompile(`^v\d$`) // of a stream's encoding
	smallInt  = regexp.MustCompile(`^-?\d{1,4}$`)
)

// wireWords are keys and values that the decoders go by, and that a page may happen to show too.
var wireWords = strings.Fields(`all alt analysis author canvas channel children choices commentary content data delta detail final index
items language mapping metadata name object options parent parts payload query reasoning recipient role state status thoughts title type url`)

// onlyShown reports whether a key is made of words that the page shows, as an account's name would be.
func (m *mask) onlyShown(key string) bool {
	words := word.FindAllString(strings.ToLower(key), -1)
	return !slices.ContainsFunc(words, func(w string) bool { return !m.shown[w] || slices.Contains(wireWords, w) })
}

// body masks JSON, or server-sent events of JSON, and keeps their form. Anything else is all text.
func (m *mask) body(s string) string {
	if masked, ok := m.json(s); ok {
		return masked
	}
	if !eventLine.MatchString(s) {
		return m.text(s)
	}
	var out strings.Builder
	for line := range strings.Lines(s) {
		field := eventLine.FindString(line)
		value := strings.TrimRight(line[len(field):], "\r\n")
		masked, isJSON := m.json(value)
		switch {
		case isJSON:
		case value == "[DONE]", strings.HasPrefix(field, "event") && enumValue.MatchString(value):
			masked = m.name(value, nil)
		default:
			masked = m.text(value)
		}
		out.WriteString(field + masked + line[len(field)+len(value):])
	}
	return out.String()
}

func (m *mask) json(s string) (string, bool) {
	decoder := json.NewDecoder(strings.NewReader(s))
	decoder.UseNumber()
	var value any
	if !json.Valid([]byte(s)) || decoder.Decode(&value) != nil {
		return "", false
	}
	if text, is := value.(string); is && version.MatchString(text) {
		return s, true
	}
	masked, err := json.Marshal(m.value("", value))
	return string(masked), err == nil
}

// value masks a JSON value by the key that it stands under.
func (m *mask) value(key string, value any) any {
	switch value := value.(type) {
	case map[string]any:
		masked := map[string]any{}
		for name, inner := range value {
			meant := name
			if at, patches := value["p"].(string); patches && name == "v" { // a patch's value belongs to the key that it points at
				meant = path.Base(at)
			}
			if secretKey.MatchString(key) {
				meant = key
			}
			if !plainKey.MatchString(name) {
				name = m.code(name)
			} else if m.onlyShown(name) {
				name = m.text(name)
			}
			masked[name] = m.value(meant, inner)
		}
		return masked
	case []any:
		for i, inner := range value {
			value[i] = m.value(key, inner)
		}
	case json.Number:
		if !smallInt.MatchString(string(value)) { // a time, a place or an account's number
			return 0
		}
	case string:
		return m.field(key, value)
	}
	return value
}

func (m *mask) field(key, value string) string {
	switch {
	case secretKey.MatchString(key):
		return ""
	case nameKey.MatchString(key) && enumValue.MatchString(value) && !slices.Contains(wireWords, value):
		return m.name(value, m.shown)
	case enumKey.MatchString(key) && enumValue.MatchString(value), key == "p" && pointer.MatchString(value):
		return m.name(value, nil)
	case idKey.MatchString(key):
		return m.code(value)
	case strings.HasPrefix(value, "event: ") || strings.HasPrefix(value, "data: {"): // events within a WebSocket's frame
		return m.body(value)
	}
	return m.text(value)
}
