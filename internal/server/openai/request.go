package openai

import (
	"bytes"
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"cbq/enqueue"
	"cbq/tasks"
)

// The endpoints that take a question.
const (
	chatEndpoint      = Root + "/chat/completions"
	responsesEndpoint = Root + "/responses"
)

// body is a request to either of them. Sampling settings are not among its fields, since a page has none.
type body struct {
	Model  string `json:"model"`
	Stream bool   `json:"stream"`

	Messages         []item          `json:"messages"`
	ResponseFormat   *format         `json:"response_format"`
	WebSearchOptions json.RawMessage `json:"web_search_options"`

	Input              json.RawMessage `json:"input"`
	Instructions       string          `json:"instructions"`
	PreviousResponseID string          `json:"previous_response_id"`
	Background         bool            `json:"background"`
	Metadata           object          `json:"metadata"`
	Text               struct {
		Format *format `json:"format"`
	} `json:"text"`

	Tools []struct {
		Type    string `json:"type"`
		Filters object `json:"filters"`
	} `json:"tools"`
	ToolChoice any `json:"tool_choice"`

	Functions    json.RawMessage `json:"functions"`
	N            *int            `json:"n"`
	Logprobs     json.RawMessage `json:"logprobs"`
	TopLogprobs  json.RawMessage `json:"top_logprobs"`
	Include      []string        `json:"include"`
	Audio        json.RawMessage `json:"audio"`
	Modalities   []string        `json:"modalities"`
	Stop         json.RawMessage `json:"stop"`
	Conversation json.RawMessage `json:"conversation"`
	Prompt       json.RawMessage `json:"prompt"`
}

type format struct {
	Type        string          `json:"type"`
	Description string          `json:"description"`
	Schema      json.RawMessage `json:"schema"`
	JSONSchema  *format         `json:"json_schema"` // a chat completion has the rest in here
}

// question is what a request asks, whichever endpoint it came to.
type question struct {
	settings     enqueue.Request // all but the prompt and its conversation
	messages     []message
	instructions string
	previous     string // the job whose response it follows
	lane         string // the one that its caller has named, if any
}

// given reports whether a field has more than a value that stands for its absence.
func given(value json.RawMessage) bool {
	return !slices.Contains([]string{"", "null", "false", "0", `""`, "[]"}, string(bytes.Join(bytes.Fields(value), nil)))
}

// check refuses what would change the answer, and a page cannot do.
func (b *body) check() error {
	const noLogprobs, noAudio = "a chat page shows no probabilities", "a chat page answers in text"
	for _, field := range []struct {
		name  string
		given bool
		why   string
	}{
		{"functions", given(b.Functions), "a chat page calls no function of yours"},
		{"n", b.N != nil && *b.N != 1, "a chat page gives one answer; ask again for another"},
		{"logprobs", given(b.Logprobs), noLogprobs},
		{"top_logprobs", given(b.TopLogprobs), noLogprobs},
		{"include", slices.Contains(b.Include, "message.output_text.logprobs"), noLogprobs},
		{"audio", given(b.Audio), noAudio},
		{"modalities", slices.ContainsFunc(b.Modalities, func(kind string) bool { return kind != "text" }), noAudio},
		{"stop", given(b.Stop), "a chat page writes its answer to the end"},
		{"conversation", given(b.Conversation), "use previous_response_id, or send the earlier messages"},
		{"prompt", given(b.Prompt), "cbq stores no prompt templates"},
	} {
		if field.given {
			return unsupported(field.name, field.why)
		}
	}
	return nil
}

// tool is the app's tool that the request turns on, if any.
func (b *body) tool() (tool string, err error) {
	if given(b.WebSearchOptions) {
		tool = tasks.ToolSearch
	}
	if b.ToolChoice == "none" {
		return tool, nil
	}
	for _, offered := range b.Tools {
		switch {
		case !strings.HasPrefix(offered.Type, "web_search"):
			return "", unsupported("tools", "a chat page has web_search, and no tool of the type "+cmp.Or(offered.Type, "function"))
		case len(offered.Filters) > 0:
			return "", unsupported("tools", "a chat page's search takes no filters")
		}
		tool = tasks.ToolSearch
	}
	if _, named := b.ToolChoice.(object); named && tool == "" {
		return "", unsupported("tool_choice", "a chat page calls no function of yours")
	}
	return tool, nil
}

// schema is the JSON Schema that a format asks for, or "".
func (f *format) schema(param string) (string, error) {
	switch {
	case f == nil || f.Type == "text":
		return "", nil
	case f.Type == "json_object":
		return `{"type":"object"}`, nil
	case f.Type != "json_schema":
		return "", unsupported(param, "its type is text, json_object or json_schema")
	}
	f = cmp.Or(f.JSONSchema, f)
	var own struct{ Description string }
	var schema bytes.Buffer
	if json.Compact(&schema, f.Schema) != nil || schema.Bytes()[0] != '{' || json.Unmarshal(f.Schema, &own) != nil {
		return "", badf(param, "%s has no schema", param)
	}
	text := schema.String()
	if f.Description != "" && own.Description == "" && text != "{}" { // it is meant for the model too
		description, _ := json.Marshal(f.Description) // a string
		text = `{"description":` + string(description) + "," + text[1:]
	}
	if err := (enqueue.Request{Prompt: "any", Schema: text}).Check(); err != nil {
		return "", badf(param, "%v", err)
	}
	return text, nil
}

// slugVersion is how the app writes a version in the name of the model that answered, which a caller may send back.
var slugVersion = regexp.MustCompile(`^(gpt-\d+)-(\d)\b`)

// question reads a body for an endpoint.
func (b *body) question(endpoint string, files *fileReader) (q *question, err error) {
	if err := b.check(); err != nil {
		return nil, err
	}
	q = &question{}
	if model := strings.TrimSpace(b.Model); !strings.EqualFold(model, autoModel) {
		q.settings.Model = slugVersion.ReplaceAllString(model, "$1.$2")
	}
	if q.settings.Tool, err = b.tool(); err != nil {
		return nil, err
	}
	items, itemsParam, format, formatParam := b.Messages, "messages", b.ResponseFormat, "response_format"
	if endpoint == responsesEndpoint {
		items, itemsParam, format, formatParam = nil, "input", b.Text.Format, "text.format"
		q.instructions, q.previous = strings.TrimSpace(b.Instructions), jobOfResponse(b.PreviousResponseID)
		if bytes.HasPrefix(b.Input, []byte(`"`)) {
			items = []item{{Role: roleUser, Content: b.Input}}
		} else if json.Unmarshal(b.Input, &items) != nil {
			return nil, badf("input", "input must be a text or a list of messages")
		}
	}
	if q.settings.Schema, err = format.schema(formatParam); err != nil {
		return nil, err
	}
	q.messages, err = files.messages(items, itemsParam)
	return q, err
}
