package api

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"unicode/utf8"

	"cbq/enqueue"
	"cbq/internal/server/bulk"
)

// problem is the body of every error.
type problem struct {
	status  int
	Message string `json:"error"`
	JobID   string `json:"job_id,omitempty" jsonschema:"of a job that may or may not have been added"`
}

func (p *problem) Error() string { return p.Message }

// Problemf is an error with the status that Fail gives it.
func Problemf(status int, format string, args ...any) error {
	return &problem{status: status, Message: fmt.Sprintf(format, args...)}
}

// Reply writes a body as JSON.
func Reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the client has gone
}

// Fail writes an error, with the status that fits it.
func Fail(w http.ResponseWriter, err error) {
	p := &problem{status: http.StatusServiceUnavailable, Message: err.Error()}
	switch _, tooLong := errors.AsType[*http.MaxBytesError](err); {
	case errors.As(err, &p):
	case tooLong:
		p.status, p.Message = http.StatusRequestEntityTooLarge, fmt.Sprintf("the body is longer than the limit of %d MiB", MaxBody>>20)
	case errors.Is(err, bulk.ErrMalformed):
		p.status = http.StatusBadRequest
	case errors.Is(err, enqueue.ErrNotFound):
		p.status = http.StatusNotFound
	case errors.Is(err, enqueue.ErrRefused):
		p.status = http.StatusConflict
	}
	Reply(w, p.status, p)
}

// decode reads a request's JSON object, which may be left out. A field that it does not know is an error: a
// misspelt "conversation" must not start a new one.
func decode(r *http.Request, into any) error {
	body, err := io.ReadAll(r.Body)
	if err != nil || len(bytes.TrimSpace(body)) == 0 {
		return err
	}
	if !utf8.Valid(body) || !json.Valid(body) {
		return Problemf(http.StatusBadRequest, "the body must be one JSON object in UTF-8")
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return Problemf(http.StatusBadRequest, "the body does not fit this request: %v", err)
	}
	return nil
}
