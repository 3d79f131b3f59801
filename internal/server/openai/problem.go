package openai

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"
	"unicode/utf8"

	"cbq/enqueue"
	"cbq/internal/server/bulk"
)

// problem is an error in OpenAI's shape.
type problem struct {
	status     int
	retryAfter time.Duration

	Message string  `json:"message"`
	Type    string  `json:"type"`
	Param   *string `json:"param"`
	Code    *string `json:"code"`
	JobID   string  `json:"job_id,omitempty"`
	Next    string  `json:"next,omitempty"`
}

func (p *problem) Error() string { return p.Message }

// badf refuses a request for one of its fields, or with "" as a whole.
func badf(param, format string, args ...any) *problem {
	p := &problem{status: http.StatusBadRequest, Type: "invalid_request_error", Message: fmt.Sprintf(format, args...)}
	if param != "" {
		p.Param = &param
	}
	return p
}

// unsupported refuses a field without which the answer would not be the one that was asked for.
func unsupported(param, why string) *problem {
	return badf(param, "%s is not supported: %s. Nothing was sent", param, why).as(http.StatusBadRequest, "unsupported_parameter")
}

func (p *problem) as(status int, code string) *problem {
	p.status, p.Code = status, &code
	return p
}

func isNotFound(err error) bool { return errors.Is(err, enqueue.ErrNotFound) }

func problemOf(err error) *problem {
	p := badf("", "%v", err)
	switch tooLong, _ := errors.AsType[*http.MaxBytesError](err); {
	case errors.As(err, &p), errors.Is(err, enqueue.ErrRefused), errors.Is(err, bulk.ErrMalformed):
	case tooLong != nil:
		p.status, p.Message = http.StatusRequestEntityTooLarge, fmt.Sprintf("the body is longer than the limit of %d MiB", tooLong.Limit>>20)
	case errors.Is(err, enqueue.ErrPruned):
		p.status = http.StatusGone
	case isNotFound(err):
		p.status = http.StatusNotFound
	default:
		p.status, p.Type = http.StatusServiceUnavailable, "server_error"
	}
	return p
}

func (p *problem) write(w http.ResponseWriter) {
	header := w.Header()
	header.Set("Content-Type", "application/json")
	header.Set("X-Should-Retry", strconv.FormatBool(p.status == http.StatusTooManyRequests || p.status == http.StatusServiceUnavailable))
	if p.retryAfter > 0 {
		header.Set("Retry-After", strconv.Itoa(int(p.retryAfter.Seconds())+1))
	}
	w.WriteHeader(p.status)
	_ = json.NewEncoder(w).Encode(object{"error": p}) // the client has gone
}

// Refuse writes one of the listener's own refusals in OpenAI's shape.
func Refuse(w http.ResponseWriter, status int, message string) {
	p := badf("", "%s", message)
	if p.status = status; status == http.StatusUnauthorized {
		p = p.as(status, "invalid_api_key")
	}
	p.write(w)
}

// decode passes over a field that it does not know, since tools send many that are meant for other servers.
func decode(body []byte, into any) error {
	err := json.Unmarshal(body, into)
	if misfit, is := errors.AsType[*json.UnmarshalTypeError](err); is && misfit.Field != "" {
		return badf(misfit.Field, "%s cannot be a JSON %s", misfit.Field, misfit.Value)
	}
	if err != nil || !utf8.Valid(body) {
		return badf("", "the body must be one JSON object in UTF-8")
	}
	return nil
}
