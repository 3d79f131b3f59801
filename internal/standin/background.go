package standin

import (
	"maps"
	"time"

	"github.com/google/uuid"
)

// ImageOnly is a reply that is one generated picture. No message of it ends the turn.
func ImageOnly(picture []byte) Reply {
	return Reply{Messages: []Message{imageCall(), imageResult()}, Picture: picture}
}

// ImageLater is a reply whose response closes before its picture exists. Once the gate, if any, is open and
// Reply.TaskTime has passed, the picture is saved, and open pages get it on their sockets. Each further gate
// brings one more, and only the page shows that it is still to come.
func ImageLater(picture []byte, ready ...*Gate) Reply {
	task := uuid.NewString()
	started := toolMessage(imageTool, textContent("Processing image"), object{"image_gen_task_id": task})
	started["end_turn"] = true
	return Reply{Messages: []Message{imageCall(), started}, Picture: picture, useCase: "image gen", task: func(w *writer) {
		for i := 0; i < len(ready) && ready[i].pass(w.ctx) && w.sleep(w.reply.TaskTime); i++ {
			m, more := w.adopt(imageResult()), i < len(ready)-1
			maps.Copy(objectAt(m, "metadata"), object{"async_task_id": task, "standin": object{"more": more}})
			if w.save(m); !more {
				w.settle(Finished, "")
			}
			w.app.pushUpdate(w.send.ConversationID, m)
		}
	}}
}

const imageTool = "t2uay3k.sj1i4kz"

func imageCall() Message {
	return toolCall(imageTool, object{"content_type": "code", "language": "json", "text": `{"size":"256x256"}`})
}

func imageResult() Message {
	part := object{"content_type": "image_asset_pointer", "mime_type": "image/png", "width": 256, "height": 256}
	return toolMessage(imageTool, object{"content_type": "multimodal_text", "parts": []object{part}}, object{"image_gen_title": "A picture"})
}

// Acknowledgement is all that the stream and the page say in reply to Research.
const Acknowledgement = "Deep Research has started working on this. It will report back here."

// Research is a reply of Deep Research. The turn ends at once with Acknowledgement. Once the gate, if any, is open
// and Reply.TaskTime has passed, the report is in the widget's state, which only the record has. No page is told.
// The marks that Cite makes refer to the sources.
func Research(report string, ready *Gate, sources ...Citation) Reply {
	const tool, connector = "api_tool.call_tool", "connector_openai_deep_research"
	request := object{"path": "/Deep Research App/implicit_link::" + connector + "/start", "args": object{}}
	widget := toolMessage(tool, object{"content_type": "code", "language": "json", "text": "{}"}, object{
		"chatgpt_sdk": object{"attribution_id": connector}, "invoked_resource": object{"resource_uri": "/" + connector + "/start"},
	})
	return Reply{
		Text: Acknowledgement, Citations: sources,
		Steps: []Step{func(w *writer) {
			w.play(toolCall(tool, object{"content_type": "code", "language": "json", "text": encode(request)}), nil)
			w.play(widget, nil)
			w.saveWidget("in_progress", nil)
		}},
		task: func(w *writer) {
			if ready.pass(w.ctx) && w.sleep(w.reply.TaskTime) {
				m := answerMessage(uuid.NewString(), report, w.finalMetadata(report, "stop"))
				w.saveWidget("completed", m)
				w.messages = []message{{ID: w.messages[len(w.messages)-1].ID, Kind: "text", Text: report}}
				w.settle(Finished, "")
			}
		},
	}
}

// saveWidget gives the research widget a state, in the record alone.
func (w *writer) saveWidget(status string, report Message) {
	for _, m := range w.saved {
		if objectAt(m, "metadata", "chatgpt_sdk") == nil {
			continue
		}
		m = copyOf(m)
		plan := object{"title": "Research", "steps": w.planSteps(status)}
		maps.Copy(objectAt(m, "metadata", "chatgpt_sdk"), object{
			"widget_state": encode(object{"status": status, "plan": plan, "report_message": report, "last_updated_at": time.Now()}),
		})
		w.save(m)
	}
}

func toolCall(tool string, content object) Message {
	m := wireMessage("", "assistant", content, object{})
	m["recipient"], m["end_turn"] = tool, false
	return m
}

func toolMessage(tool string, content, metadata object) Message {
	m := wireMessage("", "tool", content, metadata)
	objectAt(m, "author")["name"] = tool
	return m
}

// pushUpdate tells every open page of a message that a task has added to a conversation.
func (a *App) pushUpdate(conversation string, m Message) {
	frame := object{"type": "conversation-update", "payload": object{
		"conversation_id": conversation, "update_type": "async-task-update-message", "update_content": object{"message": m},
	}}
	if options := a.currentOptions(); options.OpaqueStream || options.HideStream {
		frame = object{"type": "talk-update", "line": veil(encode(frame))}
	}
	a.offer(frame)
}
