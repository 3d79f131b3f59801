package web

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"unicode/utf8"

	"cbq/enqueue"
)

// problem is the body of every error.
type problem struct {
	status  int
	Message string `json:"error"`
	JobID   string `json:"job_id,omitempty"` // of a job that may or may not have been added
}

func (p *problem) Error() string { return p.Message }

func problemf(status int, format string, args ...any) *problem {
	return &problem{status: status, Message: fmt.Sprintf(format, args...)}
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the client has gone
}

func fail(w http.ResponseWriter, err error) {
	p, known := errors.AsType[*problem](err)
	_, tooLong := errors.AsType[*http.MaxBytesError](err)
	switch {
	case known:
	case tooLong:
		p = problemf(http.StatusRequestEntityTooLarge, "the body is longer than the limit of %d MiB", maxBody>>20)
	case errors.Is(err, enqueue.ErrNotFound):
		p = problemf(http.StatusNotFound, "%v", err)
	case errors.Is(err, enqueue.ErrRefused):
		p = problemf(http.StatusConflict, "%v", err)
	default:
		p = problemf(http.StatusServiceUnavailable, "%v", err)
	}
	reply(w, p.status, p)
}

// decode reads a request's JSON object, which may be left out. A field that it does not know is an error: a
// misspelt "conversation" must not start a new one.
func decode(r *http.Request, into any) error {
	body, err := io.ReadAll(r.Body)
	if err != nil || len(bytes.TrimSpace(body)) == 0 {
		return err
	}
	if !utf8.Valid(body) || !json.Valid(body) {
		return problemf(http.StatusBadRequest, "the body must be one JSON object in UTF-8")
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return problemf(http.StatusBadRequest, "the body does not fit this request: %v", err)
	}
	return nil
}
