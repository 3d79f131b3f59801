package chatgpt

import "strings"

// fields names the keys of an object that are kept. A nil one keeps all that is under it.
type fields map[string]fields

// keptFields is what is read of a message. The rest is dropped as it comes, since it is bulky and
// can hold a credential, such as the address of a widget's socket.
var keptFields = fields{
	"conversation_id": nil, "error": nil,
	"message": {
		"id": nil, "author": {"role": nil, "name": nil}, "recipient": nil, "channel": nil,
		"status": nil, "end_turn": nil, "content": nil,
		"metadata": {
			"turn_exchange_id": nil, "parent_id": nil, "model_slug": nil, "resolved_model_slug": nil, "model_adjustments": nil,
			"finish_details": nil, "is_error": nil, "system_hints": nil, "reasoning_status": nil,
			"is_visually_hidden_from_conversation": nil, "is_thinking_preamble_message": nil,
			"content_references": nil, "search_result_groups": nil, "canvas": {"textdoc_type": nil},
			"image_gen_title": nil, "image_gen_task_id": nil,
			"model_dil_v2": {
				"fallbackMarkdown": nil, "fallbackMarkdownVersion": nil, "requiredComponents": nil,
				"appData": {"opGenui": {"componentResults": nil}},
			},
			"chatgpt_sdk": {
				"widget_state": nil, "attribution_id": nil, "resolved_pineapple_uri": nil,
				"tool_response_metadata": {"venus_widget_state": {"status": nil}},
			},
		},
	},
}

// under returns what is kept at a JSON pointer, and reports whether anything is.
func (f fields) under(pointer string) (fields, bool) {
	rest, more := strings.CutPrefix(pointer, "/")
	for more && f != nil {
		var key string
		var kept bool
		key, rest, more = strings.Cut(rest, "/")
		if f, kept = f[key]; !kept {
			return nil, false
		}
	}
	return f, true
}

// prune removes from node what is not kept, and returns it.
func (f fields) prune(node any) any {
	if object, ok := node.(map[string]any); ok && f != nil {
		for key, child := range object {
			if inner, kept := f[key]; kept {
				inner.prune(child)
			} else {
				delete(object, key)
			}
		}
	}
	return node
}
