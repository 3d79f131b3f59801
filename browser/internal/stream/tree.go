package stream

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
)

// A tree is decoded JSON, in which a string that has been appended to is a *strings.Builder, so
// that a long answer in small deltas costs linear time.

// maxDepth bounds the recursion of a pointer.
const maxDepth = 64

// at returns the value under a chain of object keys, or nil.
func at(node any, keys ...string) any {
	for _, key := range keys {
		object, _ := node.(map[string]any)
		node = object[key]
	}
	return node
}

func asText(node any) (string, bool) {
	if grown, ok := node.(*strings.Builder); ok {
		return grown.String(), true
	}
	text, ok := node.(string)
	return text, ok
}

func textAt(node any, keys ...string) string {
	text, _ := asText(at(node, keys...))
	return text
}

func listAt(node any, keys ...string) []any {
	list, _ := at(node, keys...).([]any)
	return list
}

func flagAt(node any, keys ...string) bool {
	flag, _ := at(node, keys...).(bool)
	return flag
}

// errorText words an error that is either a string or an object. It is empty for no error.
func errorText(node any) string {
	if text, ok := asText(node); ok {
		return text
	}
	if _, ok := node.(map[string]any); !ok {
		return ""
	}
	for _, key := range []string{"message", "detail", "reason", "code", "type"} {
		if text := textAt(node, key); text != "" {
			return text
		}
	}
	return unnamedError
}

const unnamedError = "the app reported an error"

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

// edit applies one operation at a JSON pointer, and returns the node that takes this one's place.
// If it reports false, the node is unchanged.
func edit(node any, pointer, op string, value any) (any, bool) {
	if pointer == "" {
		return operate(node, op, value)
	}
	if pointer[0] != '/' || strings.Count(pointer, "/") > maxDepth {
		return node, false
	}
	key, rest := pointer[1:], ""
	if slash := strings.IndexByte(key, '/'); slash >= 0 {
		key, rest = key[:slash], key[slash:]
	}
	if strings.Contains(key, "~") {
		key = pointerEscapes.Replace(key)
	}
	switch parent := node.(type) {
	case []any:
		return editList(parent, key, rest, op, value)
	case map[string]any:
		if rest == "" && op == "remove" {
			delete(parent, key)
			return parent, true
		}
		child, ok := edit(parent[key], rest, op, value)
		if ok {
			parent[key] = child
		}
		return parent, ok
	case nil:
		var made any = map[string]any{}
		if _, err := strconv.Atoi(key); err == nil {
			made = []any{}
		}
		if made, ok := edit(made, pointer, op, value); ok {
			return made, true
		}
	}
	return node, false
}

func editList(list []any, key, rest, op string, value any) (any, bool) {
	index, err := strconv.Atoi(key)
	if key == "-" {
		index, err = len(list), nil
	}
	switch {
	case err != nil || index < 0 || index > len(list):
		return list, false
	case rest == "" && op == "add":
		return slices.Insert(list, index, value), true
	case index == len(list):
		child, ok := edit(nil, rest, op, value)
		if ok {
			list = append(list, child)
		}
		return list, ok
	case rest == "" && op == "remove":
		return slices.Delete(list, index, index+1), true
	}
	child, ok := edit(list[index], rest, op, value)
	list[index] = child
	return list, ok
}

func operate(node any, op string, value any) (any, bool) {
	switch op {
	case "add", "replace":
		return value, true
	case "append":
		return extend(node, value)
	case "truncate":
		if size, ok := value.(float64); ok && size >= 0 && size < 1<<31 {
			return truncate(node, int(size))
		}
	}
	return node, false
}

func extend(node, value any) (any, bool) {
	more, isText := value.(string)
	switch old := node.(type) {
	case nil:
		return value, true
	case string:
		if isText {
			grown := new(strings.Builder)
			grown.WriteString(old)
			return extend(grown, more)
		}
	case *strings.Builder:
		old.WriteString(more)
		return old, isText
	case []any:
		if items, ok := value.([]any); ok {
			return append(old, items...), true
		}
		return append(old, value), true
	case map[string]any:
		more, ok := value.(map[string]any)
		maps.Copy(old, more)
		return old, ok
	}
	return node, false
}

// truncate measures text in UTF-16 units, as the page's script does.
func truncate(node any, size int) (any, bool) {
	if list, ok := node.([]any); ok && size <= len(list) {
		return list[:size], true
	}
	text, ok := asText(node)
	if !ok {
		return node, false
	}
	for offset, r := range text {
		if size == 0 {
			return text[:offset], true
		}
		size -= utf16.RuneLen(r)
	}
	return node, size == 0
}
