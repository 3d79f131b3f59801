// Package completion gives a job the shapes in which OpenAI's API answers. What the page does not tell, such as a
// count of tokens, is left out or null.
package completion

import (
	"cmp"
	"strings"
	"unicode/utf8"

	"cbq/tasks"
)

// Object is a JSON object.
type Object = map[string]any

// Each id is one of these and the job's id.
const (
	ChatPrefix     = "chatcmpl-"
	ResponsePrefix = "resp_"
	MessagePrefix  = "msg_"
)

// Text is what a caller gets of a job that is done: its data if it has a schema, and otherwise its answer.
func Text(job tasks.Job) string { return cmp.Or(string(job.Data), job.Answer) }

// Model names the model that answered or, until one has, the one that was asked for.
func Model(job tasks.Job) string {
	if job.Status != tasks.StatusDone {
		return cmp.Or(job.ModelRequested, "auto")
	}
	return cmp.Or(job.ModelObserved, job.ModelSelected, "unknown")
}

// Chat is the chat completion of a job that is done.
func Chat(job tasks.Job) Object {
	message := Object{"role": "assistant", "content": Text(job), "refusal": nil, "annotations": ChatAnnotations(job)}
	return chat(job, "chat.completion", Object{"index": 0, "message": message, "finish_reason": "stop", "logprobs": nil})
}

// ChatChunk is a piece of a streamed chat completion. finish is nil in all but the last.
func ChatChunk(job tasks.Job, delta Object, finish any) Object {
	return chat(job, "chat.completion.chunk", Object{"index": 0, "delta": delta, "finish_reason": finish, "logprobs": nil})
}

func chat(job tasks.Job, kind string, choice Object) Object {
	return Object{"id": ChatPrefix + job.ID, "object": kind, "created": job.CreatedAt.Unix(), "model": Model(job), "choices": []Object{choice}}
}

// Response is a job as it stands, with every field that the API's schema requires.
func Response(job tasks.Job) Object {
	status, output := "queued", []Object{}
	switch {
	case job.Status == tasks.StatusDone:
		status, output = "completed", []Object{Message(job, "completed", TextPart(Text(job), Annotations(job)...))}
	case job.Status == tasks.StatusCancelled:
		status = "cancelled"
	case job.Status == tasks.StatusFailed, job.Status == tasks.StatusSkipped:
		status = "failed"
	case job.Status == tasks.StatusRunning, job.Sent():
		status = "in_progress"
	}
	return Object{
		"id": ResponsePrefix + job.ID, "object": "response", "created_at": job.CreatedAt.Unix(), "model": Model(job), "status": status, "output": output,
		"error": nil, "incomplete_details": nil, "instructions": nil, "metadata": Object{}, "temperature": nil, "top_p": nil,
		"access_programs": nil, "parallel_tool_calls": false, "tool_choice": "auto", "tools": []any{},
	}
}

// Message is the one item of a response's output.
func Message(job tasks.Job, status string, content ...Object) Object {
	return Object{"id": MessagePrefix + job.ID, "type": "message", "role": "assistant", "status": status, "content": append([]Object{}, content...)}
}

// TextPart is the one part of that message.
func TextPart(text string, annotations ...Object) Object {
	return Object{"type": "output_text", "text": text, "annotations": append([]Object{}, annotations...), "logprobs": []any{}}
}

// Annotations are the job's sources, as a response has them.
func Annotations(job tasks.Job) (annotations []Object) {
	for _, source := range job.Sources {
		annotation := citation(Text(job), source)
		annotation["type"] = "url_citation"
		annotations = append(annotations, annotation)
	}
	return annotations
}

// ChatAnnotations are the job's sources, as a chat completion has them.
func ChatAnnotations(job tasks.Job) []Object {
	annotations := []Object{}
	for _, source := range job.Sources {
		annotations = append(annotations, Object{"type": "url_citation", "url_citation": citation(Text(job), source)})
	}
	return annotations
}

// citation spans, in characters, the first link to the source. If the text has none, the span is empty and at its end.
func citation(text string, source tasks.Source) Object {
	start, end := len(text), len(text)
	target := "](" + source.URL + ")"
	if at := strings.Index(text, target); at >= 0 {
		start, end = max(strings.LastIndex(text[:at], "["), 0), at+len(target)
	}
	return Object{
		"title": source.Title, "url": source.URL,
		"start_index": utf8.RuneCountInString(text[:start]), "end_index": utf8.RuneCountInString(text[:end]),
	}
}
