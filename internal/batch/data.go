package batch

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"cbq/enqueue"
	"cbq/tasks"
)

// dataCells has a cell for each field that a job's schema names, in its order, or else one for the whole value. It is
// null while the job has none. A field with the name of one of the others gets data_ before it.
func dataCells(job tasks.Job, others cells) (data cells) {
	if job.Schema == nil {
		return nil
	}
	var schema struct{ Properties json.RawMessage }
	var values map[string]json.RawMessage
	_ = json.Unmarshal(job.Schema, &schema)     // the ledger has checked it
	_ = json.Unmarshal(job.Data, &values)       // any other value has no fields
	fields, _ := parseObject(schema.Properties) // nor has a schema that names none
	if len(fields) == 0 {
		return cells{{"data", quote(job.Data)}}
	}
	for _, field := range fields {
		c := cell{field.name, quote(values[field.name])}
		for slices.ContainsFunc(slices.Concat(others, data), func(taken cell) bool { return strings.EqualFold(taken.name, c.name) }) {
			c.name = "data_" + c.name
		}
		data = append(data, c)
	}
	return data
}

// Then is the request that follows all rows of a source, or nil for an empty prompt. It goes where they go, and asks
// for nothing of what shapes their answers.
func (s Source) Then(prompt string) *enqueue.Request {
	if prompt == "" {
		return nil
	}
	then := s.Defaults
	then.Prompt, then.NotBefore, then.Attachments, then.Tool = prompt, time.Time{}, nil, ""
	then.Schema, then.Fields, then.Repairs, then.Needs = "", "", nil, nil
	return &then
}
