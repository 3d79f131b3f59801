// Package tree reads and edits decoded JSON. In a tree, a string that has been appended to is a
// *strings.Builder, so that a long answer in small deltas costs linear time.
package tree

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
)

// maxDepth bounds the recursion of a pointer.
const maxDepth = 64

// At returns the value under a chain of object keys, or nil.
func At(node any, keys ...string) any {
	for _, key := range keys {
		object, _ := node.(map[string]any)
		node = object[key]
	}
	return node
}

// AsText returns a node that is text, and reports whether it is.
func AsText(node any) (string, bool) {
	if grown, ok := node.(*strings.Builder); ok {
		return grown.String(), true
	}
	text, ok := node.(string)
	return text, ok
}

// TextAt is At for text.
func TextAt(node any, keys ...string) string {
	text, _ := AsText(At(node, keys...))
	return text
}

// ListAt is At for a list.
func ListAt(node any, keys ...string) []any {
	list, _ := At(node, keys...).([]any)
	return list
}

// FlagAt is At for a boolean.
func FlagAt(node any, keys ...string) bool {
	flag, _ := At(node, keys...).(bool)
	return flag
}

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

// Edit applies one operation at a JSON pointer, and returns the node that takes this one's place.
// If it reports false, the node is unchanged.
func Edit(node any, pointer, op string, value any) (any, bool) {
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
		child, ok := Edit(parent[key], rest, op, value)
		if ok {
			parent[key] = child
		}
		return parent, ok
	case nil:
		var made any = map[string]any{}
		if _, err := strconv.Atoi(key); err == nil {
			made = []any{}
		}
		if made, ok := Edit(made, pointer, op, value); ok {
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
		child, ok := Edit(nil, rest, op, value)
		if ok {
			list = append(list, child)
		}
		return list, ok
	case rest == "" && op == "remove":
		return slices.Delete(list, index, index+1), true
	}
	child, ok := Edit(list[index], rest, op, value)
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
	text, ok := AsText(node)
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
