package web

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"cbq/enqueue"
	"cbq/internal/ledger"
	"cbq/tasks"
)

// verdictLimit is how long a request waits for a worker to look at the page once more.
const verdictLimit = 45 * time.Second

type enqueueBody struct {
	Prompt           string `json:"prompt"`
	Conversation     string `json:"conversation"`
	Alias            string `json:"alias"`
	Lane             string `json:"lane"`
	Key              string `json:"key"`
	TimeoutMS        int32  `json:"timeout_ms"`
	NeedsApproval    bool   `json:"needs_approval"`
	CollectArtifacts bool   `json:"collect_artifacts"`

	Pool           string    `json:"pool"`
	NotBefore      time.Time `json:"not_before"`
	Project        string    `json:"project"`
	Model          string    `json:"model"`
	StrictModel    bool      `json:"strict_model"`
	AllowDowngrade bool      `json:"allow_downgrade"`
	NewTab         bool      `json:"new_tab"`
	AutoRecover    bool      `json:"auto_recover"`
}

func (s *server) enqueue(r *http.Request) (any, error) {
	var body enqueueBody
	if err := decode(r, &body); err != nil {
		return nil, err
	}
	request := enqueue.Request{
		Prompt: body.Prompt, Conversation: body.Conversation, Alias: body.Alias, Lane: body.Lane, Key: body.Key,
		Timeout: time.Duration(body.TimeoutMS) * time.Millisecond, NeedsApproval: body.NeedsApproval, CollectArtifacts: body.CollectArtifacts,
		Pool: body.Pool, NotBefore: body.NotBefore, Project: body.Project, NewTab: body.NewTab, AutoRecover: body.AutoRecover,
		Model: body.Model, StrictModel: body.StrictModel, AllowDowngrade: body.AllowDowngrade,
	}
	if err := request.Check(); err != nil {
		return nil, malformed(err)
	}
	if err := s.Client.CheckServed(r.Context(), request); errors.Is(err, enqueue.ErrRefused) {
		return nil, malformed(err)
	} else if err != nil {
		return nil, err
	}
	job, err := s.Client.Enqueue(r.Context(), request)
	if errors.Is(err, enqueue.ErrUnknownOutcome) {
		return nil, &problem{http.StatusServiceUnavailable, err.Error(), job.ID}
	}
	return job, err
}

// condition is the part of a body that every verb takes.
type condition struct {
	// UpdatedAt makes the verb act only on the job as the caller saw it, so that a repeated request acts once.
	UpdatedAt time.Time `json:"updated_at"`
}

type amendBody struct {
	condition
	Prompt string `json:"prompt"`
}

type resolveBody struct {
	condition
	Verdict      string `json:"verdict"`
	Conversation string `json:"conversation"`
}

// change applies a verb to the request's job if the condition holds.
func (s *server) change(r *http.Request, when condition, apply func(ctx context.Context, id string) error) error {
	ctx, id := r.Context(), r.PathValue("id")
	if !when.UpdatedAt.IsZero() {
		ctx = ledger.IfUnchanged(ctx, id, when.UpdatedAt)
	}
	return apply(ctx, id)
}

// changed replies with the job as a change has left it.
func (s *server) changed(r *http.Request, err error) (any, error) {
	if err != nil {
		return nil, err
	}
	return s.job(r)
}

type clientVerb func(*enqueue.Client, context.Context, string) error

func (s *server) verb(verb clientVerb) endpoint {
	return func(r *http.Request) (any, error) {
		var when condition
		if err := decode(r, &when); err != nil {
			return nil, err
		}
		return s.changed(r, s.change(r, when, func(ctx context.Context, id string) error { return verb(s.Client, ctx, id) }))
	}
}

func (s *server) amend(r *http.Request) (any, error) {
	var body amendBody
	if err := decode(r, &body); err != nil {
		return nil, err
	}
	if err := (enqueue.Request{Prompt: body.Prompt}).Check(); err != nil {
		return nil, malformed(err)
	}
	return s.changed(r, s.change(r, body.condition, func(ctx context.Context, id string) error { return s.Client.Amend(ctx, id, body.Prompt) }))
}

func (s *server) resolve(r *http.Request) (any, error) {
	var body resolveBody
	if err := decode(r, &body); err != nil {
		return nil, err
	}
	switch {
	case body.Verdict == "sent":
		return s.changed(r, s.change(r, body.condition, func(ctx context.Context, id string) error {
			return s.Client.ResolveSent(ctx, id, body.Conversation)
		}))
	case body.Conversation != "":
		return nil, problemf(http.StatusBadRequest, `a conversation goes with the verdict "sent"`)
	case body.Verdict == "not_sent":
		return s.changed(r, s.resolveNotSent(r, body.condition))
	case body.Verdict == "abandon":
		return s.changed(r, s.change(r, body.condition, s.Client.Abandon))
	}
	return nil, problemf(http.StatusBadRequest, `the verdict is "sent", "not_sent" or "abandon"`)
}

// resolveNotSent has the lane's worker look once more, and reports a verdict that it does not take.
func (s *server) resolveNotSent(r *http.Request, when condition) error {
	var taskID string
	err := s.change(r, when, func(ctx context.Context, id string) error {
		job, err := s.Ledger.Resolvable(ctx, id)
		if err != nil {
			return err
		}
		if worker, err := s.Ledger.Worker(ctx, job.Lane); err == nil && worker == "" {
			return problemf(http.StatusConflict, "no worker serves lane %q, and one must look at the page first", job.Lane)
		}
		task, err := s.Client.ResolveNotSent(ctx, id)
		taskID = task.ID
		return err
	})
	if err != nil {
		return err
	}
	task, err := s.Client.Wait(r.Context(), taskID, enqueue.WaitOptions{Deadline: time.Now().Add(verdictLimit)})
	if notDone, ok := errors.AsType[*enqueue.NotDoneError](err); ok {
		if notDone.Cause == nil {
			return problemf(http.StatusGatewayTimeout, "the worker has not looked at the page yet; the verdict stands until it does")
		}
		return problemf(http.StatusConflict, "%s", notDone.Cause.Message)
	}
	if err != nil {
		return err
	}
	var result struct{ Believed bool }
	if err := json.Unmarshal(task.Result, &result); err != nil || result.Believed {
		return err
	}
	return problemf(http.StatusConflict, "the page shows the prompt, or is still sending it, so it is not sent again")
}

func (s *server) laneVerb(verb clientVerb) endpoint {
	return func(r *http.Request) (any, error) {
		lane := r.PathValue("lane")
		if err := s.knownLane(r, lane); err != nil {
			return nil, err
		}
		if err := verb(s.Client, r.Context(), lane); err != nil {
			return nil, err
		}
		return s.lanes(r)
	}
}

type skipFailedBody struct {
	Lane string `json:"lane"`
}

func (s *server) skipFailed(r *http.Request) (any, error) {
	var body skipFailedBody
	if err := cmp.Or(parameters(r), decode(r, &body)); err != nil {
		return nil, err
	}
	if err := s.knownLane(r, cmp.Or(body.Lane, tasks.DefaultLane)); err != nil {
		return nil, err
	}
	skipped, err := s.Client.SkipFailed(r.Context(), body.Lane)
	return map[string]any{"skipped": skipped}, err
}
