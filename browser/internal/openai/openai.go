// Package openai decodes the chat-completions API, as a page such as llama.cpp's calls it.
package openai

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"cbq/browser/internal/stream"
	"cbq/browser/internal/tree"
)

// Format is the chat-completions format, in which each request carries the whole thread.
type Format struct{}

// ParseSend implements stream.Format.
func (Format) ParseSend(body []byte) (stream.Send, bool) {
	var request any
	if json.Unmarshal(body, &request) != nil {
		return stream.Send{}, false
	}
	// A thread that ends otherwise continues an answer or returns a tool's result.
	thread := tree.ListAt(request, "messages")
	if len(thread) == 0 || tree.TextAt(thread[len(thread)-1], "role") != "user" {
		return stream.Send{}, false
	}
	content := tree.At(thread[len(thread)-1], "content")
	text, plain := tree.AsText(content)
	parts, mixed := content.([]any)
	if !plain && !mixed {
		return stream.Send{}, false
	}
	send := stream.Send{Model: tree.TextAt(request, "model"), Text: text}
	var texts []string
	for _, part := range parts {
		if name := attachedName(part); name != "" {
			send.Attachments = append(send.Attachments, name)
		} else if tree.TextAt(part, "type") == "text" {
			texts = append(texts, tree.TextAt(part, "text"))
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
		if rest, ok := strings.CutPrefix(tree.TextAt(part, "text"), heading); ok {
			if name, _, ok := strings.Cut(rest, " ---\n"); ok {
				return name
			}
		}
	}
	return tree.TextAt(part, "file", "filename")
}

// ParseRecord implements stream.Format.
func (Format) ParseRecord([]byte) (stream.Record, bool) { return stream.Record{}, false }

// NewReply implements stream.Format.
func (Format) NewReply(stream.Send) stream.Reply { return &reply{shown: &completion{}} }

type reply struct {
	shown    *completion
	activity int
}

// completion is what one response has carried. Chunks have no position, so each response is read
// as the answer from its start.
type completion struct {
	text                          strings.Builder
	id, model, failure, unknown   string
	ending                        stream.Ending
	recognised, damaged, tooLarge bool
}

func (r *reply) Body() io.Writer {
	if r.shown.ending == stream.Failed && r.shown.text.Len() == 0 { // The send was turned away, and the page repeats it.
		r.shown = &completion{}
	}
	c := &completion{}
	overflow := func() { *c = completion{recognised: true, damaged: true, tooLarge: true}; r.shown = c }
	return &stream.Events{Lose: overflow, Handle: func(name string, data []byte) {
		if r.shown.tooLarge {
			return
		}
		if c.handle(name, data) {
			r.activity++
		}
		if r.offer(c); c.text.Len() > stream.MaxReplySize {
			overflow()
		}
	}}
}

// offer shows a later response once it has caught up with the one shown.
func (r *reply) offer(c *completion) {
	shown := r.shown
	switch {
	case c == shown:
	case !shown.recognised:
		r.shown = c
	case shown.ending == stream.Finished || shown.ending != stream.Failed && shown.id != "" && c.id != "" && shown.id != c.id:
	case c.text.Len() >= shown.text.Len() || c.ending != stream.Open:
		// A response that is no replay of the first cannot be joined to it with certainty.
		c.damaged = c.damaged || !strings.HasPrefix(c.text.String(), shown.text.String())
		r.shown = c
	}
}

// handle reports whether the event was more than a keep-alive.
func (c *completion) handle(name string, data []byte) bool {
	var chunk any
	err := json.Unmarshal(data, &chunk)
	if failure := stream.ErrorText(tree.At(chunk, "error")); failure != "" || name == "error" {
		c.recognised, c.ending, c.failure = true, stream.Failed, cmp.Or(failure, stream.ErrorText(chunk), string(data))
		return true
	}
	if err != nil {
		c.damaged = c.damaged || name != "ping"
		return false
	}
	// A chunk that has half of a surrogate pair has lost that character.
	c.damaged = c.damaged || bytes.Contains(bytes.ToLower(data), []byte(`\ud`)) && strings.ContainsRune(fmt.Sprint(chunk), utf8.RuneError)
	c.id, c.model = cmp.Or(c.id, tree.TextAt(chunk, "id")), cmp.Or(tree.TextAt(chunk, "model"), c.model)
	for _, choice := range tree.ListAt(chunk, "choices") {
		if index, _ := tree.At(choice, "index").(float64); index == 0 {
			c.choice(choice)
		}
	}
	return len(tree.ListAt(chunk, "choices")) > 0
}

func (c *completion) choice(choice any) {
	c.recognised = true
	content := tree.At(choice, "delta", "content")
	text, isText := content.(string)
	if content != nil && !isText || text != "" && c.ending != stream.Open ||
		tree.At(choice, "message") != nil || tree.At(choice, "text") != nil {
		c.damaged = true
	}
	for _, part := range []string{"tool_calls", "function_call", "refusal"} {
		if found := tree.At(choice, "delta", part); !slices.Contains([]string{"<nil>", "", "[]"}, fmt.Sprint(found)) {
			c.unknown = part // whatever reason the turn then gives for its end
		}
	}
	c.text.WriteString(text)
	if c.ending != stream.Open {
		return
	}
	switch tree.TextAt(choice, "finish_reason") {
	case "":
	case "stop":
		c.ending = stream.Finished
	case "length", "content_filter":
		c.ending = stream.Cut
	case "error":
		c.ending, c.failure = stream.Failed, stream.UnnamedError
	default: // After a tool call, the turn goes on in requests that are not followed here.
		c.unknown = tree.TextAt(choice, "finish_reason")
	}
}

func (*reply) Frame([]byte) {}

func (r *reply) State() stream.State {
	c := r.shown
	return stream.State{
		Damaged: c.damaged, Unknown: c.unknown, TooLarge: c.tooLarge, Ending: c.ending, Stated: c.recognised,
		Model: c.model, Error: c.failure, Length: c.text.Len(), Activity: r.activity,
	}.Settle(c.recognised)
}

func (r *reply) Text() string { return r.shown.text.String() }

func (r *reply) Sources() []stream.Source { return nil }
