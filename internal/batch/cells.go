package batch

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"
)

// cell is a named JSON value.
type cell struct {
	name  string
	value json.RawMessage
}

// cells are a JSON object that keeps its order.
type cells []cell

// plainName makes "Custom ID" and custom_id one name.
func plainName(name string) string {
	return strings.Map(func(r rune) rune {
		if r == ' ' || r == '-' || r == '\u00a0' {
			return '_'
		}
		return unicode.ToLower(r)
	}, strings.TrimSpace(name))
}

func quote(v any) json.RawMessage {
	if text, is := v.(string); is {
		quoted, _ := jsontext.AppendQuote(make([]byte, 0, len(text)+2), text) // it replaces what is not UTF-8
		return quoted
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(v) // only texts, numbers and objects of them come here
	return bytes.TrimSuffix(out.Bytes(), []byte("\n"))
}

// text is a string's content, nothing for null, and any other value as JSON.
func (c cell) text() string {
	switch {
	case len(c.value) == 0 || string(c.value) == "null":
		return ""
	case c.value[0] != '"':
		return string(c.value)
	}
	text, _ := jsontext.AppendUnquote(make([]byte, 0, len(c.value)), c.value) // it replaces half a surrogate pair
	return string(text)
}

func (cs cells) find(name string) (cell, bool) {
	for _, c := range cs {
		if plainName(c.name) == name {
			return c, true
		}
	}
	return cell{}, false
}

func (cs cells) object() json.RawMessage {
	out := []byte{'{'}
	for i, c := range cs {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(append(append(out, quote(c.name)...), ':'), c.value...)
	}
	return append(out, '}')
}

// parseObject takes well-formed JSON.
func parseObject(object []byte) (cs cells, err error) {
	decoder := json.NewDecoder(bytes.NewReader(object))
	if open, _ := decoder.Token(); open != json.Delim('{') {
		return nil, errors.New(`a row must be a JSON object, such as {"prompt": "Hello"}`)
	}
	for decoder.More() {
		var value json.RawMessage
		name, err := decoder.Token()
		if err == nil {
			err = decoder.Decode(&value)
		}
		var compact bytes.Buffer
		if err = errors.Join(err, json.Compact(&compact, value)); err != nil {
			return nil, err
		}
		cs = append(cs, cell{fmt.Sprint(name), compact.Bytes()})
	}
	return cs, nil
}
