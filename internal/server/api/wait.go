package api

import (
	"cmp"
	"errors"
	"net/http"
	"strconv"
	"time"

	"cbq/enqueue"
	"cbq/tasks"
)

const longestWait = 24 * time.Hour

var timeoutParameter = parameter{"timeout_ms", "how long to wait, at most a day; by default 60000. The work goes on"}

func timeout(r *http.Request) (time.Duration, error) {
	ms, err := strconv.ParseInt(cmp.Or(r.URL.Query().Get("timeout_ms"), "60000"), 10, 64)
	if err != nil || ms < 0 || ms > longestWait.Milliseconds() {
		return 0, Problemf(http.StatusBadRequest, "timeout_ms must be from 0 to %d", longestWait.Milliseconds())
	}
	return time.Duration(ms) * time.Millisecond, nil
}

type waited struct {
	tasks.Job
	TimedOut    bool       `json:"timed_out"`
	StuckBehind *tasks.Job `json:"stuck_behind,omitempty" jsonschema:"another job, which holds this one up and needs a person"`
}

func (s *server) wait(r *http.Request, _ noBody) (reply waited, err error) {
	limit, err := timeout(r)
	if err != nil {
		return reply, err
	}
	reply.Job, err = s.client.Wait(r.Context(), r.PathValue("id"), enqueue.WaitOptions{Deadline: time.Now().Add(limit), HoldGrace: s.grace})
	notDone, is := errors.AsType[*enqueue.NotDoneError](err)
	if !is {
		return reply, err
	}
	if reply.TimedOut = notDone.Cause == nil; !reply.TimedOut && notDone.Cause.ID != reply.ID {
		reply.StuckBehind = notDone.Cause
	}
	return reply, nil
}
