// Package chatgpt decodes ChatGPT's requests, streams and saved conversations. One reader, turn, makes an
// answer of the messages that either carries.
package chatgpt

import (
	"cmp"
	"encoding/json"
	"slices"

	"cbq/browser/internal/stream"
	"cbq/browser/internal/tree"
)

// LiteralMark is the attribute of the text that ChatGPT's composer sends without escaping it.
const LiteralMark = "data-prompt-literal-paste"

// Format is ChatGPT's stream.Format.
type Format struct{}

// ParseSend implements stream.Format.
func (Format) ParseSend(body []byte) (stream.Send, bool) {
	var request any
	if json.Unmarshal(body, &request) != nil || tree.TextAt(request, "action") != "next" {
		return stream.Send{}, false
	}
	var prompt any
	for _, candidate := range tree.ListAt(request, "messages") {
		if cmp.Or(tree.TextAt(candidate, "author", "role"), "user") == "user" {
			prompt = candidate
		}
	}
	if tree.TextAt(prompt, "id") == "" {
		return stream.Send{}, false
	}
	send := stream.Send{
		MessageID:      tree.TextAt(prompt, "id"),
		ParentID:       tree.TextAt(request, "parent_message_id"),
		ConversationID: tree.TextAt(request, "conversation_id"),
		Model:          tree.TextAt(request, "model"),
		Text:           joinParts(tree.ListAt(prompt, "content", "parts")),
	}
	for _, file := range tree.ListAt(prompt, "metadata", "attachments") {
		send.Attachments = append(send.Attachments, tree.TextAt(file, "name"))
	}
	for _, hint := range append(tree.ListAt(request, "system_hints"), tree.ListAt(prompt, "metadata", "system_hints")...) {
		if name := tree.TextAt(hint); name != "" && !slices.Contains(send.Hints, name) {
			send.Hints = append(send.Hints, name)
		}
	}
	return send, true
}
