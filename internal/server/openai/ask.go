package openai

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"cbq/enqueue"
	"cbq/internal/ledger/callers"
	"cbq/internal/ledger/inspect"
	"cbq/tasks"
)

// keptFor is how long an answer whose caller went away is given to the next who asks the same.
const keptFor = 24 * time.Hour

// These headers say where a request is to be answered.
const laneHeader, poolHeader = "Cbq-Lane", "Cbq-Pool"

// asked is a request that has its job. It holds none of the request's messages, since many may wait for hours.
type asked struct {
	*claim
	job                tasks.Job
	echo               echo
	stream, background bool
	live               bool // the text on the page is the one that the caller is to get
}

// ask reads a request and gives it its job. The caller releases the claim.
func (s *server) ask(r *http.Request, endpoint string) (a *asked, err error) {
	content, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, err
	}
	s.asking.use(func() {
		var b body
		if err = decode(content, &b); err == nil {
			a, err = s.admit(r, endpoint, &b)
		}
	})
	return a, err
}

// admit adds a body's job, or finds that of the request which it repeats.
func (s *server) admit(r *http.Request, endpoint string, b *body) (*asked, error) {
	ctx := context.WithoutCancel(r.Context()) // a caller that leaves now finds its job when it is back
	files := s.fileReader(ctx)
	q, err := b.question(endpoint, files)
	if err != nil {
		return nil, err
	}
	if err := s.place(r, &q.settings); err != nil {
		return nil, err
	}
	q.lane = r.Header.Get(laneHeader)
	previous, history, err := s.previous(ctx, q.previous)
	if err != nil {
		return nil, err
	}
	history = chain(history, q.messages...)
	set := q.settings
	request := digest(endpoint, history, q.previous, q.instructions, set.Model, set.Tool, set.Schema, set.Lane, set.Pool)
	claim, err := s.claims.take(r, request, keyStart(history, q.instructions), func(key string) (bool, error) { return s.worthJoining(ctx, key, isRetry(r)) })
	if err != nil {
		return nil, err
	}
	q.settings.Key = claim.key
	job, err := s.jobOfKey(ctx, claim.key)
	if job.ID == "" && err == nil {
		if job, err = s.enqueue(ctx, q, previous); errors.Is(err, enqueue.ErrRefused) {
			if rival, _ := s.jobOfKey(ctx, claim.key); rival.ID != "" { // a retry overtook its first attempt
				job, err = rival, nil
			}
		}
	}
	if err == nil {
		err = files.noteUse(callers.UploadUse{Job: job.ID})
	}
	var e echo
	if err == nil && endpoint == responsesEndpoint {
		e, err = s.keepEcho(ctx, job.ID, b)
	}
	if err != nil {
		claim.settled = problemOf(err).status < http.StatusInternalServerError
		claim.release()
		return nil, err
	}
	job.Prompt, job.SentPrompt = "", ""
	return &asked{claim, job, e, b.Stream, b.Background, set.Schema == "" && set.Tool == ""}, nil
}

// place says where a request's new conversations start.
func (s *server) place(r *http.Request, settings *enqueue.Request) error {
	settings.Lane, settings.Pool = r.Header.Get(laneHeader), r.Header.Get(poolHeader)
	err := s.Client.CheckServed(r.Context(), *settings)
	if settings.Pool == "" {
		settings.Lane = cmp.Or(settings.Lane, s.Lane)
	}
	return err
}

// previous reads the job that a request follows, if it names one, with the digest of the history so far.
func (s *server) previous(ctx context.Context, id string) (job *inspect.Record, history string, err error) {
	if id == "" {
		return nil, "", nil
	}
	switch job, err = s.view.Job(ctx, id); {
	case isNotFound(err):
		return nil, "", badf("previous_response_id", "%v", err).as(http.StatusBadRequest, "previous_response_not_found")
	case err != nil:
		return nil, "", err
	case job.Status != tasks.StatusDone || job.Kind != tasks.KindPrompt:
		return nil, "", badf("previous_response_id", "that response has no answer to follow: job %s is %s", id, job.Status)
	}
	return job, historyAfter(job.Job), nil
}

// jobOfKey reads the job that has a key, without its texts. If none has, its id is empty.
func (s *server) jobOfKey(ctx context.Context, key string) (tasks.Job, error) {
	id, err := s.view.JobOfKey(ctx, key)
	if id == "" {
		return tasks.Job{}, err
	}
	job, err := s.view.Peek(ctx, id)
	if isNotFound(err) {
		err = enqueue.ErrPruned
	}
	if err != nil {
		return tasks.Job{}, err
	}
	return job.Job, nil
}

// retrieved marks a job whose answer has been fetched by its id, and so is owed to nobody.
func retrieved(job string) callers.Memo {
	return callers.Memo{Name: "retrieved:" + job, Most: 1, Life: keptFor}
}

// worthJoining reports whether the job under a key may yet get an answer, or has a fresh one that nobody has had.
// A retry joins one that was withdrawn too, or it would undo that.
func (s *server) worthJoining(ctx context.Context, key string, retry bool) (bool, error) {
	switch job, err := s.jobOfKey(ctx, key); {
	case errors.Is(err, enqueue.ErrPruned):
		return retry, nil
	case !job.Status.Ended():
		return true, err
	case time.Since(*job.FinishedAt) >= keptFor:
		return false, nil
	case retry || job.Status != tasks.StatusDone:
		return retry, nil
	default:
		marks, err := s.view.Noted(ctx, retrieved(job.ID))
		return len(marks) == 0, err
	}
}

// answer waits for the job, and replies with what shape makes of it, or with a stream of events.
func (s *server) answer(w http.ResponseWriter, r *http.Request, a *asked, shape func(tasks.Job) object, events events) error {
	w.Header().Set("X-Request-Id", a.job.ID)
	var out *stream
	if a.stream {
		out = &stream{w: w, events: events, job: a.job, live: a.live}
	}
	err := s.deliver(w, r, a, shape, out)
	if err == nil || out == nil || !out.begun {
		return err
	}
	a.release() // first, since the caller may repeat its request as soon as it has read the error
	out.fail(problemOf(err))
	return nil
}

// deliver gives the caller its answer, or returns why it gets none.
func (s *server) deliver(w http.ResponseWriter, r *http.Request, a *asked, shape func(tasks.Job) object, out *stream) error {
	job, err := s.await(r.Context(), a.job.ID, out)
	if err != nil {
		a.settle(job.Status.Ended)
		return err
	}
	s.noteAnswer(a.ctx, job)
	if out == nil {
		a.reply(w, shape(job))
	} else if err = out.complete(job); err == nil {
		a.settle(out.end)
	}
	return err
}
