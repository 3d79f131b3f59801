package stream

import (
	"cmp"
	"encoding/json"
	"slices"
)

type chatGPT struct{}

func (chatGPT) ParseSend(body []byte) (Send, bool) {
	var request any
	if json.Unmarshal(body, &request) != nil || textAt(request, "action") != "next" {
		return Send{}, false
	}
	var prompt any
	for _, candidate := range listAt(request, "messages") {
		if cmp.Or(textAt(candidate, "author", "role"), "user") == "user" {
			prompt = candidate
		}
	}
	if textAt(prompt, "id") == "" {
		return Send{}, false
	}
	send := Send{
		MessageID:      textAt(prompt, "id"),
		ParentID:       textAt(request, "parent_message_id"),
		ConversationID: textAt(request, "conversation_id"),
		Model:          textAt(request, "model"),
		Text:           joinParts(listAt(prompt, "content", "parts")),
	}
	for _, file := range listAt(prompt, "metadata", "attachments") {
		send.Attachments = append(send.Attachments, textAt(file, "name"))
	}
	for _, hint := range append(listAt(request, "system_hints"), listAt(prompt, "metadata", "system_hints")...) {
		if name := textAt(hint); name != "" && !slices.Contains(send.Hints, name) {
			send.Hints = append(send.Hints, name)
		}
	}
	return send, true
}
