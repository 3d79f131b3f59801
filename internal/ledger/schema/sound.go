package schema

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// Keywords that hold schemas. Those in place apply to the value itself, and the others to parts of it.
var (
	inPlace   = []string{"allOf", "anyOf", "oneOf", "not", "if", "then", "else", "dependentSchemas", "dependencies"}
	elsewhere = []string{
		"properties", "patternProperties", "$defs", "definitions", "additionalProperties", "unevaluatedProperties", "propertyNames",
		"items", "prefixItems", "additionalItems", "unevaluatedItems", "contains", "contentSchema",
	}
	byName = []string{"properties", "patternProperties", "$defs", "definitions", "dependentSchemas", "dependencies"}
	types  = []string{"string", "integer", "number", "boolean", "array", "object", "null"}
)

// maxApplied bounds how many schemas apply to one value. References can double that at every level.
const maxApplied = 10_000

// checker finds what the validator would take on trust: a type that no value has, and references without end.
type checker struct {
	nodes   map[string]map[string]any // each schema, by its JSON pointer
	applies map[string][]string       // the schemas that apply to the same value as one does
	applied map[string]int            // how many that comes to; 0 while they are being counted
}

func checkTree(root map[string]any) error {
	c := checker{map[string]map[string]any{}, map[string][]string{}, map[string]int{}}
	c.collect("#", root)
	for _, at := range slices.Sorted(maps.Keys(c.nodes)) {
		if err := checkNode(at, c.nodes[at]); err != nil {
			return fmt.Errorf("at %s: %w", at, err)
		}
		if _, err := c.count(at); err != nil {
			return err
		}
	}
	return nil
}

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

func (c checker) collect(at string, value any) {
	node, _ := value.(map[string]any)
	if node == nil {
		return
	}
	c.nodes[at] = node
	if ref, _ := node["$ref"].(string); ref != "" {
		target, _ := url.PathUnescape(ref) // the validator refuses one that is malformed
		c.applies[at] = append(c.applies[at], target)
	}
	for _, keyword := range slices.Concat(inPlace, elsewhere) {
		visit := func(path string, child any) {
			if c.collect(at+"/"+keyword+path, child); slices.Contains(inPlace, keyword) {
				c.applies[at] = append(c.applies[at], at+"/"+keyword+path)
			}
		}
		switch held := node[keyword].(type) {
		case []any:
			for i, child := range held {
				visit("/"+strconv.Itoa(i), child)
			}
		case map[string]any:
			if !slices.Contains(byName, keyword) {
				visit("", held)
				break
			}
			for name, child := range held {
				visit("/"+pointerEscapes.Replace(name), child)
			}
		}
	}
}

func checkNode(at string, node map[string]any) error {
	for keyword := range node { // the validator reads keywords in any letter case
		for _, known := range slices.Concat(inPlace, elsewhere, []string{"type", "$ref", "$dynamicRef", "$id"}) {
			if keyword != known && strings.EqualFold(keyword, known) {
				return fmt.Errorf("write %q as %q", keyword, known)
			}
		}
	}
	named, several := node["type"].([]any)
	if !several && node["type"] != nil {
		named = []any{node["type"]}
	}
	for _, name := range named {
		if !slices.Contains(types, fmt.Sprint(name)) {
			return fmt.Errorf("the type is %q; use one of %s", name, strings.Join(types, ", "))
		}
	}
	ref, _ := node["$ref"].(string)
	switch id, _ := node["$id"].(string); {
	case ref != "" && ref != "#" && !strings.HasPrefix(ref, "#/"):
		return fmt.Errorf(`the $ref %q must point into the schema itself, as "#/$defs/name" does; cbq fetches nothing`, ref)
	case node["$dynamicRef"] != nil, at != "#" && id != "" && id[0] != '#':
		return fmt.Errorf("cbq takes no $dynamicRef, and an $id only at the top")
	}
	return nil
}

func (c checker) count(at string) (int, error) {
	if n, met := c.applied[at]; met && n == 0 {
		return 0, fmt.Errorf("at %s: its references lead back to it without end", at)
	} else if met {
		return n, nil
	}
	c.applied[at] = 0
	total := 1
	for _, next := range c.applies[at] {
		if ref := c.nodes[at]["$ref"]; c.nodes[next] == nil && ref != nil && next == c.applies[at][0] {
			return 0, fmt.Errorf("at %s: the $ref %q points to no schema", at, ref)
		}
		n, err := c.count(next)
		if err != nil {
			return 0, err
		}
		if total += n; total > maxApplied {
			return 0, fmt.Errorf("at %s: more than %d schemas apply to one value", at, maxApplied)
		}
	}
	c.applied[at] = total
	return total, nil
}
