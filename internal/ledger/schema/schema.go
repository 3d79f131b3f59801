// Package schema asks a model for JSON that fits a JSON Schema, and judges its answer.
package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// Schema is a JSON Schema that has been found sound.
type Schema struct {
	Text json.RawMessage // compact, and in the order in which it was written

	whole *jsonschema.Resolved
}

var oldDraft = regexp.MustCompile(`draft-0[4-7]`)

// Parse reads a schema. It fetches nothing.
func Parse(text []byte) (*Schema, error) {
	var compact bytes.Buffer
	var tree map[string]any
	if err := json.Compact(&compact, text); err != nil {
		return nil, fmt.Errorf("it is not well-formed JSON: %w", err)
	}
	if json.Unmarshal(text, &tree) != nil || tree == nil {
		return nil, errors.New(`it must be a JSON object, such as {"type": "object", "properties": {...}}`)
	}
	root := new(jsonschema.Schema)
	if err := json.Unmarshal(text, root); err != nil {
		return nil, err
	}
	if err := checkTree(tree); err != nil {
		return nil, err
	}
	constrains := func(keyword string) bool { return tree[keyword] != nil }
	if len(root.Extra) > 0 && !slices.ContainsFunc([]string{"type", "properties", "$ref", "enum", "allOf", "anyOf", "oneOf"}, constrains) {
		return nil, errors.New(`it has no "type" or "properties", so anything would fit it; it may be an example, or a wrapper around the schema`)
	}
	// The validator knows two drafts, each by one spelling.
	old := oldDraft.MatchString(root.Schema)
	if root.Schema = ""; old {
		root.Schema = "http://json-schema.org/draft-07/schema#"
	}
	if root.Properties != nil && tree["type"] == nil {
		root.Type = "object"
	}
	whole, err := root.Resolve(nil)
	return &Schema{compact.Bytes(), whole}, err
}

// Lacks reports whether the schema names its fields, and this is none of them, nor lies within one.
func (s *Schema) Lacks(field string) bool {
	root := s.whole.Schema()
	outer, _, _ := strings.Cut(field, ".")
	return root.Properties != nil && root.Properties[field] == nil && root.Properties[outer] == nil && root.PatternProperties == nil
}

// Instruction is what follows a prompt whose answer must fit the schema with this Text.
func Instruction(text json.RawMessage) string {
	if text == nil {
		return ""
	}
	return "\n\nAnswer with one JSON value in a json code block, and with nothing else. The value must fit this JSON Schema:\n" + string(text)
}
