package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

var (
	fence = regexp.MustCompile("^\\s*(`{3,}|~{3,})\\s*([\\w-]*)")
	// opensJSON tells the start of JSON, well-formed or not, from a bracket in prose.
	opensJSON = regexp.MustCompile(`^(\[\s*[\[{"'“]|\{\s*["'“/]|\{[^{}]{0,200}:)`)
	// What looks like a footnote or a check box counts only alone on its line.
	endsLine = regexp.MustCompile("^[`*.\\t\\r ]*(\\n|$)")
	footnote = regexp.MustCompile(`^\[(\d+| )\]$`)
)

// find returns the JSON values in an answer: the whole of it, or else its code blocks, or else those in its prose.
// Any JSON that is broken is an error, since a part of it, or an earlier draft, might pass for the answer.
// asides are the values in the prose beside code blocks.
func find(answer string) (values, asides []string, err error) {
	if json.Valid([]byte(answer)) {
		return []string{answer}, nil, nil
	}
	blocks, prose := split(answer)
	for _, block := range blocks {
		if err := json.Unmarshal([]byte(block), new(json.RawMessage)); err != nil {
			return nil, nil, err
		}
	}
	if values, err = inProse(prose); blocks != nil {
		return blocks, values, nil
	}
	return values, nil, err
}

// split takes an answer apart into the code blocks that are meant as JSON, and all that lies outside code blocks.
func split(answer string) (blocks []string, prose string) {
	var outside, block strings.Builder
	var mark, language string
	end := func() {
		text := strings.TrimSpace(block.String())
		if strings.HasPrefix(language, "json") || (language == "" || language == "text") && opensJSON.MatchString(text) || json.Valid([]byte(text)) {
			blocks = append(blocks, text)
		}
		block.Reset()
		mark = ""
	}
	for line := range strings.Lines(answer) {
		switch opening := fence.FindStringSubmatch(line); {
		case mark == "" && opening != nil && !strings.Contains(line[len(opening[0]):], opening[1]):
			mark, language = opening[1], strings.ToLower(opening[2])
		case mark == "":
			outside.WriteString(line)
		case opening != nil && strings.HasPrefix(opening[1], mark) && opening[2] == "":
			end()
		default:
			block.WriteString(line)
		}
	}
	if mark != "" {
		end()
	}
	return blocks, outside.String()
}

func inProse(text string) (values []string, err error) {
	for at := 0; at < len(text); at++ {
		if text[at] != '{' && text[at] != '[' {
			continue
		}
		// A list of numbers within a sentence is a footnote.
		before, meant := strings.TrimRight(text[:at], " \t`*"), opensJSON.MatchString(text[at:min(len(text), at+256)])
		if !meant && before != "" && !strings.HasSuffix(before, "\n") && !strings.HasSuffix(before, ":") {
			continue
		}
		var value json.RawMessage
		if err := json.NewDecoder(strings.NewReader(text[at:])).Decode(&value); err == nil {
			if at += len(value) - 1; !footnote.Match(value) || endsLine.MatchString(text[at+1:]) && !strings.HasSuffix(before, ":") {
				values = append(values, string(value))
			}
		} else if meant {
			return values, err
		}
	}
	return values, nil
}

// checkNames refuses an object that has a name twice, whose value readers would not agree on.
func checkNames(d *json.Decoder) error {
	open, err := d.Token()
	if _, nests := open.(json.Delim); !nests || err != nil {
		return err
	}
	for names := map[json.Token]bool{}; d.More(); {
		if open == json.Delim('{') {
			name, err := d.Token()
			if names[name] {
				return fmt.Errorf("the name %q comes twice in one object", name)
			} else if err != nil {
				return err
			}
			names[name] = true
		}
		if err := checkNames(d); err != nil {
			return err
		}
	}
	_, err = d.Token()
	return err
}

// decode returns a well-formed value in compact form, and as the validator takes it.
func decode(text string) (compact json.RawMessage, value any, err error) {
	var out bytes.Buffer
	err = errors.Join(json.Compact(&out, []byte(text)), checkNames(json.NewDecoder(strings.NewReader(text))))
	if err == nil {
		err = json.Unmarshal(out.Bytes(), &value)
	}
	return out.Bytes(), value, err
}
