package web

import (
	"errors"
	"net/http"
	"slices"
	"strings"

	"cbq/enqueue"
	"cbq/tasks"
)

const apiRoot = "/api/v1"

// routes is the whole API, by method and path below apiRoot. assets/openapi.json describes it.
func (s *server) routes() map[string]http.HandlerFunc {
	return map[string]http.HandlerFunc{
		"GET /openapi.json": serveAsset("assets/openapi.json"),
		"GET /events":       s.events,
		"GET /journal":      answer(s.journal),
		"GET /failures":     answer(s.failures),
		"POST /skip-failed": answer(s.skipFailed),

		"GET /lanes":                answer(s.lanes),
		"POST /lanes/{lane}/pause":  answer(s.laneVerb((*enqueue.Client).Pause)),
		"POST /lanes/{lane}/resume": answer(s.laneVerb((*enqueue.Client).Resume)),

		"GET /jobs":                     answer(s.jobs),
		"POST /jobs":                    answer(s.enqueue),
		"GET /jobs/{id}":                answer(s.job),
		"GET /jobs/{id}/files/{sha256}": s.file,
		"POST /jobs/{id}/approve":       answer(s.verb((*enqueue.Client).Approve)),
		"POST /jobs/{id}/cancel":        answer(s.verb((*enqueue.Client).Cancel)),
		"POST /jobs/{id}/park":          answer(s.verb((*enqueue.Client).Park)),
		"POST /jobs/{id}/unpark":        answer(s.verb((*enqueue.Client).Unpark)),
		"POST /jobs/{id}/retry":         answer(s.verb((*enqueue.Client).Retry)),
		"POST /jobs/{id}/skip":          answer(s.verb((*enqueue.Client).Skip)),
		"POST /jobs/{id}/amend":         answer(s.amend),
		"POST /jobs/{id}/resolve":       answer(s.resolve),

		"POST /jobs/{id}/recover":         answer(s.verb((*enqueue.Client).RecoverJob)),
		"POST /jobs/{id}/retry-in-branch": answer(s.verb((*enqueue.Client).RetryInBranch)),
	}
}

func (s *server) api() http.Handler {
	byPath := map[string]map[string]http.HandlerFunc{}
	for route, handler := range s.routes() {
		method, path, _ := strings.Cut(route, " ")
		if byPath[path] == nil {
			byPath[path] = map[string]http.HandlerFunc{}
		}
		byPath[path][method] = handler
	}
	// The mux's own refusals would not be JSON.
	mux := http.NewServeMux()
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		fail(w, problemf(http.StatusNotFound, "there is no such route; %s/openapi.json lists them", apiRoot))
	})
	for path, methods := range byPath {
		mux.HandleFunc(apiRoot+path, func(w http.ResponseWriter, r *http.Request) {
			if handler := methods[r.Method]; handler != nil {
				handler(w, r)
				return
			}
			for method := range methods {
				w.Header().Add("Allow", method)
			}
			fail(w, problemf(http.StatusMethodNotAllowed, "this route does not take %s", r.Method))
		})
	}
	return mux
}

// endpoint gives the body of a reply.
type endpoint func(*http.Request) (any, error)

func answer(serve endpoint) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if body, err := serve(r); err != nil {
			fail(w, err)
		} else {
			reply(w, http.StatusOK, body)
		}
	}
}

// parameters refuses a query parameter that the route does not have, since a misspelt filter selects everything.
func parameters(r *http.Request, known ...string) error {
	for name := range r.URL.Query() {
		if !slices.Contains(known, name) {
			return problemf(http.StatusBadRequest, "there is no parameter %q; this route has %v", name, known)
		}
	}
	return nil
}

// malformed makes a refusal that no state of the ledger could lift a 400.
func malformed(err error) error {
	if errors.Is(err, enqueue.ErrRefused) {
		return problemf(http.StatusBadRequest, "%v", err)
	}
	return err
}

func (s *server) knownLane(r *http.Request, lane string) error {
	lanes, err := s.Ledger.Lanes(r.Context())
	if err == nil && lane != tasks.DefaultLane && !slices.Contains(lanes, lane) {
		return problemf(http.StatusNotFound, "no lane is called %q; the lanes are %v", lane, lanes)
	}
	return err
}
