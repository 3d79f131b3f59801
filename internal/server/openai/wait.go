package openai

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"cbq/internal/ledger/inspect"
	"cbq/tasks"
)

const (
	// quietLook is how often a waiter looks though nothing woke it. A job that is forgotten leaves no event.
	quietLook  = 30 * time.Second
	outageRest = time.Second
)

// await returns a job once it is done. If it will not be done soon, or not without a person, the error says why.
// Meanwhile it feeds the stream, if there is one.
func (s *server) await(ctx context.Context, id string, out *stream) (job tasks.Job, err error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	woken, leave := s.lobby.enter(id)
	defer leave()
	var pieces chan inspect.Piece
	var keepAlive <-chan time.Time
	if out != nil {
		keepAlive = time.Tick(keepAliveGap)
	}
	for {
		var rest time.Duration
		s.looking.use(func() { job, rest, err = s.look(ctx, id) })
		if _, told := errors.AsType[*problem](err); told || isNotFound(err) || job.Status == tasks.StatusDone {
			return job, err
		} else if err != nil {
			rest = outageRest
		}
		if out != nil && pieces == nil && job.Sent() && out.live {
			pieces = s.listen(ctx, id)
		}
		for due, waiting := time.After(rest), true; waiting; {
			select {
			case piece := <-pieces:
				out.hear(piece)
			case <-keepAlive:
				out.keepAlive()
			case <-woken:
				waiting = false
			case <-due:
				waiting = false
			case <-ctx.Done():
				return job, fmt.Errorf("the listener is stopping; job %s goes on, and the same request joins it", id)
			}
		}
	}
}

func (s *server) listen(ctx context.Context, id string) chan inspect.Piece {
	pieces := make(chan inspect.Piece)
	go s.view.Listen(ctx, id, func(piece inspect.Piece) {
		select {
		case pieces <- piece:
		case <-ctx.Done():
		}
	})
	return pieces
}

// look reads a job, with its answer if it is done. A *problem says what keeps it from an answer; without one, rest
// says when to look again.
func (s *server) look(ctx context.Context, id string) (job tasks.Job, rest time.Duration, err error) {
	own, err := s.view.Peek(ctx, id)
	if err == nil && own.Status == tasks.StatusDone {
		own, err = s.view.Job(ctx, id)
	}
	if err != nil {
		return job, 0, err
	}
	if p := misfit(own); p != nil {
		if s.dismiss(ctx, own) {
			own.Status = tasks.StatusSkipped
		}
		return own.Job, 0, p
	}
	cause := own
	if own.Status == tasks.StatusPending {
		if cause, err = s.obstacle(ctx, own); err != nil {
			return own.Job, 0, err
		}
		if cause != nil && s.dismiss(ctx, cause) {
			return s.look(ctx, id)
		}
		cause = cmp.Or(cause, own)
	}
	switch {
	case own.Status == tasks.StatusDone:
	case own.Status.Ended():
		return own.Job, 0, held(own, own, http.StatusFailedDependency, "job_ended")
	case limited(cause):
		p := held(own, cause, http.StatusTooManyRequests, "rate_limit_error")
		p.retryAfter = time.Until(*cause.ResumeAt)
		return own.Job, 0, p
	case cause.MustAct && cause.HeldAt != nil:
		if rest = s.Grace - time.Since(*cause.HeldAt); rest <= 0 {
			return own.Job, 0, held(own, cause, http.StatusFailedDependency, "needs_person") // a status that no client retries
		}
	}
	return own.Job, cmp.Or(rest, quietLook), nil
}

// dismiss skips a misfit that this server added, and reports whether it is out of the way. To its caller it is a
// refused request, so no other should wait for a person to skip it, or for that caller to come back.
func (s *server) dismiss(ctx context.Context, job *inspect.Record) bool {
	if !ours(job) || job.Status != tasks.StatusFailed || misfit(job) == nil {
		return false
	}
	_ = s.Client.Skip(ctx, job.ID) // another caller may be first
	now, err := s.view.Peek(ctx, job.ID)
	return err == nil && now.Status == tasks.StatusSkipped
}

// misfit is the error for a job that has failed unsent because the page lacks what its request named, or else nil.
func misfit(job *inspect.Record) (p *problem) {
	switch {
	case job.Sent():
		return nil
	case job.Failure == tasks.CodeModelUnavailable:
		p = badf("model", `%s The model "auto" leaves the picker as it is.`, job.Message).as(http.StatusNotFound, "model_not_found")
	case job.Failure == tasks.CodeToolUnavailable:
		p = badf("tools", "%s", job.Message).as(http.StatusBadRequest, string(job.Failure))
	case job.Failure == tasks.CodeAttachmentRefused:
		p = badf("", "%s", job.Message).as(http.StatusBadRequest, string(job.Failure))
	default:
		return nil
	}
	p.JobID = job.ID
	return p
}

// held tells of the job, its own or another, that keeps a job from its answer.
func held(job, cause *inspect.Record, status int, kind string) *problem {
	message := fmt.Sprintf("Job %s is %s (%s): %s", cause.ID, cause.Status, cause.Code, cause.Message)
	if cause.ID != job.ID {
		message = fmt.Sprintf("Job %s waits behind job %s (%s): %s", job.ID, cause.ID, cause.Code, cause.Message)
	}
	if cause.MustAct {
		message += " It needs a person. Next: " + cause.Next + "."
	}
	if !job.Status.Ended() {
		message += " The job stays in the queue, and the same request joins it."
	}
	return &problem{status: status, Type: kind, Code: new(string(cause.Code)), Message: message, JobID: job.ID, Next: cause.Next}
}
