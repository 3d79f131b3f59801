package batch

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"cbq/enqueue"
	"cbq/internal/completion"
	"cbq/tasks"
)

// message is one of a request to the OpenAI API.
type message struct {
	Role    string
	Content json.RawMessage
}

// The endpoints of an OpenAI batch whose requests a chat page can answer.
const (
	chatEndpoint      = "/v1/chat/completions"
	responsesEndpoint = "/v1/responses"
)

// endpointOf is the endpoint that a row is for, which Azure writes without the version. Where the row names none, its
// body decides. It is "" if that is neither a chat's nor a response's.
func endpointOf(row cells) string {
	if address, _ := row.find("url"); address.text() != "" {
		path := strings.TrimSpace(address.text())
		if parsed, err := url.Parse(path); err == nil {
			path = parsed.Path
		}
		return "/v1/" + strings.TrimPrefix(strings.Trim(path, "/"), "v1/")
	}
	var body struct {
		Messages, Input json.RawMessage
		Model           string
	}
	raw, _ := row.find("body")
	_ = json.Unmarshal(raw.value, &body) // any other body is for neither
	switch {
	case body.Messages != nil:
		return chatEndpoint
	case body.Input != nil && !strings.Contains(body.Model, "embedding") && !strings.Contains(body.Model, "moderation"):
		return responsesEndpoint
	}
	return ""
}

func checkEndpoint(row cells) error {
	if endpoint := endpointOf(row); endpoint != chatEndpoint && endpoint != responsesEndpoint {
		return fmt.Errorf("the request is for %s, and a chat page can answer only %s and %s", cmp.Or(endpoint, "another endpoint"), chatEndpoint, responsesEndpoint)
	}
	return nil
}

// apiPrompt makes one prompt of the body of a request in an OpenAI batch.
func apiPrompt(raw json.RawMessage) (string, error) {
	var body struct {
		Instructions string
		Messages     []message
		Input        json.RawMessage
	}
	if err := json.Unmarshal(raw, &body); err != nil {
		return "", fmt.Errorf("the body is not a request with messages: %w", err)
	}
	if body.Input != nil && json.Unmarshal(body.Input, &body.Messages) != nil {
		body.Messages = []message{{"user", body.Input}}
	}
	var parts []string
	if body.Instructions != "" {
		parts = append(parts, body.Instructions)
	}
	asked := false
	for _, m := range body.Messages {
		if m.Role != "user" && m.Role != "system" && m.Role != "developer" {
			return "", fmt.Errorf("a message has the role %q, and a chat page takes only the user's words; use rows with an alias and a conversation for several turns", m.Role)
		}
		texts, err := m.texts()
		if err != nil {
			return "", err
		}
		parts, asked = append(parts, texts...), asked || m.Role == "user"
	}
	if !asked {
		return "", errors.New("the body has no message from the user")
	}
	return strings.Join(parts, "\n\n"), nil
}

func (m message) texts() (texts []string, err error) {
	var whole string
	if json.Unmarshal(m.Content, &whole) == nil {
		return []string{whole}, nil
	}
	var parts []struct{ Type, Text string }
	if err := json.Unmarshal(m.Content, &parts); err != nil {
		return nil, errors.New("a message's content is neither text nor a list of parts")
	}
	for _, part := range parts {
		if part.Type != "text" && part.Type != "input_text" {
			return nil, fmt.Errorf("a message has a part of type %q; save it as a file, and name that in \"attach\"", part.Type)
		}
		texts = append(texts, part.Text)
	}
	return texts, nil
}

// apiOutput is a line of the output of an OpenAI batch.
type apiOutput struct {
	ID       string `json:"id"`
	CustomID string `json:"custom_id"`
	Response any    `json:"response"`
	Error    any    `json:"error"`
}

type object = map[string]any

func asAPIOutput(r enqueue.Result) apiOutput {
	job := r.Job
	out := apiOutput{ID: "batch_req_" + job.ID, CustomID: cmp.Or(r.ID, job.ID)}
	if r.Pruned {
		job.Status = statusPruned
	}
	if job.Status != tasks.StatusDone {
		out.Error = object{"code": cmp.Or(string(job.Code), string(job.Status)), "message": cmp.Or(job.Message, fmt.Sprintf("The job is %s.", job.Status))}
		return out
	}
	body := completion.Chat(job)
	if request, _ := parseObject(r.Input); endpointOf(request) == responsesEndpoint { // a row of another kind has none
		body = completion.Response(job)
	}
	body["id"] = job.ID
	out.Response = object{"status_code": 200, "request_id": job.ID, "body": body}
	return out
}
