package openai

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"strings"

	"cbq/internal/completion"
	"cbq/internal/ledger/callers"
	"cbq/tasks"
)

func jobOfResponse(id string) string { return strings.TrimPrefix(id, completion.ResponsePrefix) }

// echo is what a response repeats of its request.
type echo object

func (e echo) response(job tasks.Job) object {
	response := completion.Response(job)
	maps.Copy(response, e)
	return response
}

func (s *server) respond(w http.ResponseWriter, r *http.Request) error {
	a, err := s.ask(r, responsesEndpoint)
	if err != nil {
		return err
	}
	defer a.release()
	if !a.background || a.stream {
		return s.answer(w, r, a, a.echo.response, &responseEvents{echo: a.echo})
	}
	response, err := s.standing(r.Context(), a.job.ID, a.echo)
	if err == nil {
		a.reply(w, response)
	}
	return err
}

// keepEcho stores a request's echo, if it has one, for whoever retrieves the response.
func (s *server) keepEcho(ctx context.Context, job string, b *body) (echo, error) {
	e := echo{"background": b.Background, "metadata": b.Metadata, "instructions": b.Instructions, "previous_response_id": b.PreviousResponseID}
	if maps.DeleteFunc(e, func(_ string, value any) bool { return value == false || value == "" }); len(b.Metadata) == 0 {
		delete(e, "metadata")
	}
	if len(e) == 0 {
		return nil, nil
	}
	return e, s.keep(ctx, completion.ResponsePrefix+job, e, callers.UploadUse{Job: job})
}

// keep stores what was said about a job or a batch, for as long as that is there.
func (s *server) keep(ctx context.Context, id string, about any, use callers.UploadUse) error {
	text, _ := json.Marshal(about) // it came as JSON
	if err := s.view.PutUpload(ctx, callers.Upload{ID: id, About: string(text)}); err != nil {
		return err
	}
	return s.view.UseUpload(ctx, id, use)
}

// kept reads what keep has stored, if anything.
func (s *server) kept(ctx context.Context, id string, about any) error {
	upload, err := s.view.Upload(ctx, id, false)
	if err == nil {
		return json.Unmarshal([]byte(upload.About), about)
	} else if isNotFound(err) {
		return nil
	}
	return err
}

// standing is a job's response as it is now. A hold is its error, though its status says that the job goes on.
func (s *server) standing(ctx context.Context, id string, e echo) (object, error) {
	job, _, err := s.look(ctx, id)
	p, held := errors.AsType[*problem](err)
	if err != nil && !held {
		return nil, err
	}
	if job.Status == tasks.StatusDone {
		s.noteAnswer(ctx, job)
	}
	response := e.response(job)
	switch {
	case job.Status == tasks.StatusCancelled:
	case held && p.status == http.StatusTooManyRequests:
		response["error"] = object{"code": "rate_limit_exceeded", "message": p.Message}
	case held:
		response["error"] = object{"code": "server_error", "message": p.Message}
	case job.Status == tasks.StatusFailed: // within its grace, in which a recovery may begin
		response["status"] = "in_progress"
	}
	return response, nil
}

func (s *server) response(w http.ResponseWriter, r *http.Request) error {
	if r.URL.Query().Get("stream") == "true" {
		return unsupported("stream", "a stream cannot be taken up again; retrieve the response without it")
	}
	var e echo
	id := jobOfResponse(r.PathValue("id"))
	if err := s.kept(r.Context(), completion.ResponsePrefix+id, &e); err != nil {
		return err
	}
	response, err := s.standing(r.Context(), id, e)
	if err == nil && response["status"] == "completed" {
		err = s.view.Note(r.Context(), retrieved(id), id)
	}
	if err == nil {
		reply(w, response)
	}
	return err
}

// cancelResponse leaves a job that has ended as it is, so that it can be repeated.
func (s *server) cancelResponse(w http.ResponseWriter, r *http.Request) error {
	id := jobOfResponse(r.PathValue("id"))
	if err := s.Client.Cancel(r.Context(), id); err != nil {
		if job, _ := s.view.Peek(r.Context(), id); job == nil || !job.Status.Ended() {
			return err
		}
	}
	return s.response(w, r)
}

type responseEvents struct {
	echo
	sequence int
}

func (e *responseEvents) send(out *stream, kind string, event object) {
	event["type"], event["sequence_number"] = kind, e.sequence
	e.sequence++
	out.send(kind, event)
}

// sendPart sends an event about the answer's text.
func (e *responseEvents) sendPart(out *stream, kind string, event object) {
	event["item_id"], event["output_index"], event["content_index"] = completion.MessagePrefix+out.job.ID, 0, 0
	e.send(out, kind, event)
}

func (e *responseEvents) begin(out *stream) {
	response := e.response(out.job)
	response["status"], response["output"] = "in_progress", []object{}
	e.send(out, "response.created", object{"response": response})
	e.send(out, "response.in_progress", object{"response": response})
	e.send(out, "response.output_item.added", object{"output_index": 0, "item": completion.Message(out.job, "in_progress")})
	e.sendPart(out, "response.content_part.added", object{"part": completion.TextPart("")})
}

func (e *responseEvents) text(out *stream, delta string) {
	e.sendPart(out, "response.output_text.delta", object{"delta": delta, "logprobs": []any{}})
}

func (e *responseEvents) end(out *stream) {
	annotations := completion.Annotations(out.job)
	for i, annotation := range annotations {
		e.sendPart(out, "response.output_text.annotation.added", object{"annotation_index": i, "annotation": annotation})
	}
	part := completion.TextPart(out.sent, annotations...)
	e.sendPart(out, "response.output_text.done", object{"text": out.sent, "logprobs": []any{}})
	e.sendPart(out, "response.content_part.done", object{"part": part})
	e.send(out, "response.output_item.done", object{"output_index": 0, "item": completion.Message(out.job, "completed", part)})
	e.send(out, "response.completed", object{"response": e.response(out.job)})
}

// fail has the error twice: as the API describes the event, and in the field for which the SDKs raise it.
func (e *responseEvents) fail(out *stream, p *problem) {
	e.send(out, "error", object{"code": p.Code, "message": p.Message, "param": p.Param, "error": p})
}
