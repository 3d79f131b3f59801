package schema

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/google/jsonschema-go/jsonschema"
)

// Misfit is one way in which an answer does not fit.
type Misfit struct {
	Brief  string // quotes nothing of the answer, so the journal may have it
	Detail string // for the model
}

// Misfits are all that is wrong with an answer.
type Misfits []Misfit

const (
	misfitsNamed = 20
	detailRunes  = 300
)

var several = Misfits{{"it has several JSON values", "It has several JSON values, and must have one."}}

// Judge returns the one JSON value in an answer that fits the schema, or else what is wrong. It mends nothing.
func (s *Schema) Judge(answer string) (data json.RawMessage, misfits Misfits) {
	found, asides, err := find(answer)
	if err != nil {
		return nil, Misfits{{"its JSON is not well-formed", "The JSON is not well-formed: " + err.Error()}}
	}
	misfits = Misfits{{"it has no JSON", "It has no JSON value."}}
	var fitting string
	longest := 0
	for _, text := range found {
		compact, value, err := decode(text)
		if err != nil {
			return nil, Misfits{{"its JSON is not well-formed", "The JSON is not well-formed: " + err.Error()}}
		}
		switch err := s.whole.Validate(value); {
		case string(compact) == string(s.Text): // the model has repeated the question
		// A value that follows one that fits may take it back, though it does not fit itself.
		case data != nil && quote(value) != fitting && (err == nil || compact[0] == '{' || compact[0] == data[0]):
			return nil, several
		case err == nil:
			data, fitting = compact, quote(value)
		case len(compact) > longest:
			misfits, longest = s.explain(value, err), len(compact)
		}
	}
	if data == nil {
		return nil, misfits
	}
	for _, text := range asides {
		if _, value, err := decode(text); err == nil && quote(value) != fitting && s.whole.Validate(value) == nil && text != string(s.Text) {
			return nil, several
		}
	}
	return data, nil
}

// explain names each field that is wrong. The validator stops at its first error, and a send is too dear to fix just one.
func (s *Schema) explain(value any, first error) (misfits Misfits) {
	root := s.whole.Schema().CloneSchemas()
	fields, err := (&jsonschema.Schema{Schema: root.Schema, Defs: root.Defs, Definitions: root.Definitions, Properties: root.Properties}).Resolve(nil)
	if object, is := value.(map[string]any); is && err == nil {
		for _, name := range root.Required {
			if _, has := object[name]; !has {
				misfits = append(misfits, Misfit{quote(name) + " is missing", quote(name) + " is missing."})
			}
		}
		for _, name := range slices.Sorted(maps.Keys(object)) {
			if err := fields.Validate(map[string]any{name: object[name]}); err != nil {
				misfits = append(misfits, misfitOf(quote(name), err))
			}
		}
	}
	if misfits == nil {
		return Misfits{misfitOf("the value", first)}
	}
	return misfits[:min(len(misfits), misfitsNamed)]
}

var validatorError = regexp.MustCompile(`^(?:validating (.*?): )*(?:(\w+): )?`)

func misfitOf(what string, err error) Misfit {
	parts := validatorError.FindStringSubmatch(err.Error())
	rule, where := cmp.Or(parts[2], "a rule"), ""
	if strings.Count(parts[1], "/") > 2 {
		where = " at " + parts[1]
	}
	brief := fmt.Sprintf("%s breaks the schema (%s%s)", what, rule, where)
	return Misfit{brief, brief + ": " + err.Error()[len(parts[0]):]}
}

func (m Misfits) String() string {
	briefs := make([]string, len(m))
	for i := range m {
		briefs[i] = m[i].Brief
	}
	return strings.Join(briefs, "; ")
}

// Repair is the nth follow-up to an answer with these misfits. Its number tells its turn from those before.
func (s *Schema) Repair(n int, misfits Misfits) string {
	text := fmt.Sprintf("Correction %d: your last answer cannot be used.", n)
	for _, misfit := range misfits {
		detail := []rune(strings.Join(strings.FieldsFunc(misfit.Detail, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " "))
		if len(detail) > detailRunes { // what was wanted comes last
			detail = slices.Concat(detail[:detailRunes/2], []rune("..."), detail[len(detail)-detailRunes/2:])
		}
		text += "\n- " + string(detail)
	}
	return text + Instruction(s.Text)
}
