package standin

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"strconv"
	"strings"
)

var conversationField = regexp.MustCompile(`"conversation_id":"[^"]*"`)

// Resumed plays the recorded reply to a resume that began while the model was thinking. The first response opens a
// message of thoughts, appends to it and ends; the page resumes from there, and gets the recording's events as they
// are, but for the conversation's id. The last message stays open.
func Resumed(events string) Step {
	return func(w *writer) {
		NextMessage()(w)
		thoughts := thoughtsMessage()
		thoughts["status"] = "in_progress"
		w.add(thoughts)
		first := object{"p": "/message/content/thoughts", "o": "append", "v": objectAt(thoughtsMessage("Planning"), "content")["thoughts"]}
		w.delta(first)
		w.push(event{handoff: true, text: fmt.Sprintf(": resume-at %d\n\n", w.run.length())})

		last := copyOf(first)
		root := applyDelta(copyOf(w.envelope(thoughts)), last)
		events := conversationField.ReplaceAllString(events, `"conversation_id":"`+w.send.ConversationID+`"`)
		for text := range strings.SplitAfterSeq(events, "\n\n") {
			var next object
			if data, is := strings.CutPrefix(text, "event: delta\ndata: "); is && json.Unmarshal([]byte(data), &next) == nil {
				if next["o"] != nil {
					last["p"] = ""
				}
				maps.Copy(last, next) // a delta repeats the path and operation that it leaves out
				root = applyDelta(root, last)
				envelope, _ := root.(object)
				m := copyOf(objectAt(envelope, "message"))
				w.save(m)
				w.open = textAt(m, "id")
				w.text.Reset()
				w.text.WriteString(partOf(m))
			}
			w.push(event{text: text})
		}
	}
}

// applyDelta returns a JSON value after a delta.
func applyDelta(root any, delta object) any {
	if delta["o"] != "patch" {
		return edit(root, strings.Split(textAt(delta, "p"), "/")[1:], textAt(delta, "o"), delta["v"])
	}
	steps, _ := delta["v"].([]any)
	for _, step := range steps {
		if step, ok := step.(object); ok {
			root = applyDelta(root, step)
		}
	}
	return root
}

func edit(node any, path []string, operation string, value any) any {
	if len(path) == 0 && operation != "append" {
		return value
	}
	switch node := node.(type) {
	case string:
		return node + fmt.Sprint(value)
	case []any:
		if more, _ := value.([]any); len(path) == 0 {
			return append(node, more...)
		}
		if at, err := strconv.Atoi(path[0]); err == nil && at >= 0 && at < len(node) {
			node[at] = edit(node[at], path[1:], operation, value)
		}
	case object:
		if more, _ := value.(object); len(path) == 0 {
			maps.Copy(node, more)
		} else {
			node[path[0]] = edit(node[path[0]], path[1:], operation, value)
		}
	}
	return node
}
