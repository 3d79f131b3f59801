package api

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"cbq/enqueue"
	"cbq/internal/fields"
	"cbq/internal/ledger/inspect"
	"cbq/tasks"
)

// verdictLimit is how long a request waits for a worker to look at the page once more.
const verdictLimit = 45 * time.Second

type enqueueBody = fields.JSON[enqueue.InlineFile]

func (s *server) preview(r *http.Request, body enqueueBody) (enqueue.Preview, error) {
	preview, err := body.Request.PreviewInline(body.Files)
	if err == nil {
		err = s.client.CheckServed(r.Context(), body.Request)
	}
	return preview, malformed(err)
}

func (s *server) enqueue(r *http.Request, body enqueueBody) (job tasks.Job, err error) {
	if _, err := s.preview(r, body); err != nil {
		return job, err
	}
	job, err = s.client.EnqueueInline(r.Context(), body.Request, body.Files)
	if errors.Is(err, enqueue.ErrUnknownOutcome) {
		err = &problem{http.StatusServiceUnavailable, err.Error(), job.ID}
	}
	return job, err
}

// condition is the part of a body that every verb takes.
type condition struct {
	UpdatedAt time.Time `json:"updated_at,omitzero" jsonschema:"act only if this is still the job's updated_at, so that a repeated request acts once"`
}

type amendBody struct {
	condition
	Prompt string `json:"prompt"`
}

type resolveBody struct {
	condition
	Verdict      string `json:"verdict" jsonschema:"sent, not_sent or abandon"`
	Conversation string `json:"conversation,omitempty" jsonschema:"with sent: the id or URL of the new chat"`
}

// verb acts on the job or the lane with this name.
type verb func(ctx context.Context, name string) error

// verb applies one to the request's job if the condition holds, and replies with the job as that leaves it.
func (s *server) verb(apply verb) func(*http.Request, condition) (jobDetail, error) {
	return func(r *http.Request, when condition) (jobDetail, error) {
		ctx, id := r.Context(), r.PathValue("id")
		if !when.UpdatedAt.IsZero() {
			ctx = inspect.IfUnchanged(ctx, id, when.UpdatedAt)
		}
		if err := apply(ctx, id); err != nil {
			return jobDetail{}, err
		}
		return s.job(r, noBody{})
	}
}

func (s *server) amend(r *http.Request, body amendBody) (jobDetail, error) {
	if err := (enqueue.Request{Prompt: body.Prompt}).Check(); err != nil {
		return jobDetail{}, malformed(err)
	}
	return s.verb(func(ctx context.Context, id string) error { return s.client.Amend(ctx, id, body.Prompt) })(r, body.condition)
}

func (s *server) resolve(r *http.Request, body resolveBody) (jobDetail, error) {
	return s.verb(func(ctx context.Context, id string) error {
		switch {
		case body.Verdict == "sent":
			return s.client.ResolveSent(ctx, id, body.Conversation)
		case body.Conversation != "":
			return Problemf(http.StatusBadRequest, `a conversation goes with the verdict "sent"`)
		case body.Verdict == "not_sent":
			return s.resolveNotSent(ctx, id)
		case body.Verdict == "abandon":
			return s.client.Abandon(ctx, id)
		}
		return Problemf(http.StatusBadRequest, `the verdict is "sent", "not_sent" or "abandon"`)
	})(r, body.condition)
}

// resolveNotSent has the lane's worker look once more, and reports a verdict that it does not take.
func (s *server) resolveNotSent(ctx context.Context, id string) error {
	job, err := s.view.Resolvable(ctx, id)
	if err != nil {
		return err
	}
	if worker, err := s.view.Worker(ctx, job.Lane); err == nil && worker == "" {
		return Problemf(http.StatusConflict, "no worker serves lane %q, and one must look at the page first", job.Lane)
	}
	verdict, _, err := enqueue.Do(ctx, s.client, tasks.ResolveNotSent, tasks.JobArgs{Job: id}, enqueue.Call{Lane: job.Lane, Deadline: time.Now().Add(verdictLimit)})
	switch notDone, _ := errors.AsType[*enqueue.NotDoneError](err); {
	case notDone != nil && notDone.Cause == nil:
		return Problemf(http.StatusGatewayTimeout, "the worker has not looked at the page yet; the verdict stands until it does")
	case notDone != nil:
		return Problemf(http.StatusConflict, "%s", notDone.Cause.Message)
	case err == nil && !verdict.Believed:
		return Problemf(http.StatusConflict, "the page shows the prompt, or is still sending it, so it is not sent again")
	}
	return err
}

func (s *server) laneVerb(apply verb) func(*http.Request, noBody) (laneList, error) {
	return func(r *http.Request, _ noBody) (laneList, error) {
		if err := s.knownLane(r, r.PathValue("lane")); err != nil {
			return laneList{}, err
		}
		if err := apply(r.Context(), r.PathValue("lane")); err != nil {
			return laneList{}, err
		}
		return s.lanes(r, noBody{})
	}
}

type skipFailedBody struct {
	Lane string `json:"lane,omitempty" jsonschema:"empty means every lane"`
}

type skipReport struct {
	Skipped []string `json:"skipped"`
}

func (s *server) skipFailed(r *http.Request, body skipFailedBody) (report skipReport, err error) {
	if err = s.knownLane(r, cmp.Or(body.Lane, tasks.DefaultLane)); err == nil {
		report.Skipped, err = s.client.SkipFailed(r.Context(), body.Lane)
	}
	return report, err
}
