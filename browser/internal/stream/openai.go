package stream

import (
	"cmp"
	"encoding/json"
	"io"
	"strings"
)

// openAI is the chat-completions format, in which each request carries the whole thread.
type openAI struct{}

func (openAI) ParseSend(body []byte) (Send, bool) {
	var request any
	if json.Unmarshal(body, &request) != nil {
		return Send{}, false
	}
	// A thread that ends otherwise continues an answer or returns a tool's result.
	thread := listAt(request, "messages")
	if len(thread) == 0 || textAt(thread[len(thread)-1], "role") != "user" {
		return Send{}, false
	}
	content := at(thread[len(thread)-1], "content")
	text, plain := asText(content)
	parts, mixed := content.([]any)
	if !plain && !mixed {
		return Send{}, false
	}
	send := Send{Model: textAt(request, "model"), Text: text}
	var texts []string
	for _, part := range parts {
		if name := attachedName(part); name != "" {
			send.Attachments = append(send.Attachments, name)
		} else if textAt(part, "type") == "text" {
			texts = append(texts, textAt(part, "text"))
		}
	}
	if mixed {
		send.Text = strings.Join(texts, "\n")
	}
	return send, true
}

// attachedName names the file in a part of a prompt. llama.cpp sends a text file as a text part
// under a heading.
func attachedName(part any) string {
	for _, heading := range []string{"\n\n--- File: ", "\n\n--- PDF File: "} {
		if rest, ok := strings.CutPrefix(textAt(part, "text"), heading); ok {
			if name, _, ok := strings.Cut(rest, " ---\n"); ok {
				return name
			}
		}
	}
	return textAt(part, "file", "filename")
}

func (openAI) ParseRecord([]byte) (Record, bool) { return Record{}, false }

func (openAI) NewReply(Send) Reply { return &openAIReply{shown: &completion{}} }

type openAIReply struct {
	shown    *completion
	activity int
}

// completion is what one response has carried. Chunks have no position, so each response is read
// as the answer from its start.
type completion struct {
	text                          strings.Builder
	id, model, failure, unknown   string
	ending                        Ending
	recognised, damaged, tooLarge bool
}

func (r *openAIReply) Body() io.Writer {
	if r.shown.ending == Failed && r.shown.text.Len() == 0 { // The send was turned away, and the page repeats it.
		r.shown = &completion{}
	}
	c := &completion{}
	overflow := func() { *c = completion{recognised: true, damaged: true, tooLarge: true}; r.shown = c }
	return &eventParser{lose: overflow, handle: func(name string, data []byte) {
		if r.shown.tooLarge {
			return
		}
		if c.handle(name, data) {
			r.activity++
		}
		if r.offer(c); c.text.Len() > MaxReplySize {
			overflow()
		}
	}}
}

// offer shows a later response once it has caught up with the one shown.
func (r *openAIReply) offer(c *completion) {
	shown := r.shown
	switch {
	case c == shown:
	case !shown.recognised:
		r.shown = c
	case shown.ending == Finished || shown.ending != Failed && shown.id != "" && c.id != "" && shown.id != c.id:
	case c.text.Len() >= shown.text.Len() || c.ending != Open:
		// A response that is no replay of the first cannot be joined to it with certainty.
		c.damaged = c.damaged || !strings.HasPrefix(c.text.String(), shown.text.String())
		r.shown = c
	}
}

// handle reports whether the event was more than a keep-alive.
func (c *completion) handle(name string, data []byte) bool {
	var chunk any
	err := json.Unmarshal(data, &chunk)
	if failure := errorText(at(chunk, "error")); failure != "" || name == "error" {
		c.recognised, c.ending, c.failure = true, Failed, cmp.Or(failure, errorText(chunk), string(data))
		return true
	}
	if err != nil {
		c.damaged = c.damaged || name != "ping"
		return false
	}
	c.id, c.model = cmp.Or(c.id, textAt(chunk, "id")), cmp.Or(textAt(chunk, "model"), c.model)
	for _, choice := range listAt(chunk, "choices") {
		if index, _ := at(choice, "index").(float64); index == 0 {
			c.choice(choice)
		}
	}
	return len(listAt(chunk, "choices")) > 0
}

func (c *completion) choice(choice any) {
	c.recognised = true
	content := at(choice, "delta", "content")
	text, isText := content.(string)
	if content != nil && !isText || text != "" && c.ending != Open ||
		at(choice, "message") != nil || at(choice, "text") != nil {
		c.damaged = true
	}
	c.text.WriteString(text)
	if c.ending != Open {
		return
	}
	switch textAt(choice, "finish_reason") {
	case "":
	case "stop":
		c.ending = Finished
	case "length", "content_filter":
		c.ending = Cut
	case "error":
		c.ending, c.failure = Failed, unnamedError
	default: // After a tool call, the turn goes on in requests that are not followed here.
		c.unknown = textAt(choice, "finish_reason")
	}
}

func (*openAIReply) Frame([]byte) {}

func (r *openAIReply) State() State {
	c := r.shown
	return State{
		Damaged: c.damaged, Unknown: c.unknown, TooLarge: c.tooLarge, Ending: c.ending, Stated: c.recognised,
		Model: c.model, Error: c.failure, Length: c.text.Len(), Activity: r.activity,
	}.settle(c.recognised)
}

func (r *openAIReply) Text() string { return r.shown.text.String() }
