package enqueue

import (
	"unicode/utf8"

	"cbq/internal/ledger"
	"cbq/internal/ledger/schema"
)

// maxRepairs bounds what one hopeless answer can cost.
const maxRepairs = 10

// shape says what the answer must fit. spec must have its prompt.
func (req Request) shape(spec *ledger.Spec) error {
	wanted, err := req.schema()
	if err != nil {
		return err
	}
	if wanted != nil {
		spec.Schema, spec.Repairs = wanted.Text, DefaultRepairs
	}
	if req.Repairs != nil {
		spec.Repairs = *req.Repairs
	}
	switch {
	case spec.Repairs < 0 || spec.Repairs > maxRepairs:
		return refusef("repairs must be from 0 to %d", maxRepairs)
	case len(spec.Prompt)+len(schema.Instruction(spec.Schema)) > MaxPromptBytes:
		return refusef("the prompt, with its schema, is longer than the limit of %d MiB", MaxPromptBytes>>20)
	}
	return nil
}

// schema returns nil if the request has none.
func (req Request) schema() (_ *schema.Schema, err error) {
	text := []byte(req.Schema)
	switch {
	case req.Schema == "" && req.Fields == "":
		return nil, nil
	case req.Schema != "" && req.Fields != "":
		return nil, refusef("a job takes a schema or fields, not both")
	case len(req.Schema)+len(req.Fields) > MaxSchemaBytes:
		return nil, refusef("the schema is larger than the limit of %d KiB", MaxSchemaBytes>>10)
	case !utf8.ValidString(req.Schema + req.Fields):
		return nil, refusef("the schema has bytes that are not text; it must be UTF-8")
	case req.Fields != "":
		if text, err = schema.FromFields(req.Fields); err != nil {
			return nil, refusef("the list of fields cannot be used: %v", err)
		}
	}
	wanted, err := schema.Parse(text)
	if err != nil {
		return nil, refusef("the schema cannot be used: %v", err)
	}
	return wanted, nil
}
