// Package openai answers as OpenAI's API does, so that its SDKs and the tools built on them are clients of the
// queue. Its caller has checked who is asking.
package openai

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"cbq/enqueue"
	"cbq/internal/completion"
	"cbq/internal/ledger/inspect"
)

// Root is the path that all routes are below.
const Root = "/v1"

// Config is what a handler serves.
type Config struct {
	Client *enqueue.Client
	Lane   string        // of new conversations, unless a request names another
	Grace  time.Duration // how long a hold must stand before a caller is told of it
}

type server struct {
	Config
	view   inspect.View
	claims *claims
	lobby  lobby
	offer  offer

	asking, looking desks // apart, so that a large request holds up no answer
}

type object = completion.Object

// Handler serves the routes until ctx ends.
func Handler(ctx context.Context, cfg Config) http.Handler {
	view := cfg.Client.View()
	s := &server{
		Config: cfg, view: view, asking: make(desks, deskCount), looking: make(desks, deskCount),
		claims: newClaims(view),
		lobby:  lobby{ctx: ctx, client: cfg.Client, waiters: map[string][]chan struct{}{}},
	}
	mux := http.NewServeMux()
	for pattern, serve := range map[string]func(http.ResponseWriter, *http.Request) error{
		"POST /chat/completions":      s.chat,
		"POST /responses":             s.respond,
		"GET /responses/{id}":         s.response,
		"POST /responses/{id}/cancel": s.cancelResponse,
		"GET /models":                 one(s.models),
		"GET /models/{id}":            one(s.model),
		"POST /files":                 s.upload,
		"GET /files":                  s.listOf(filePrefix, s.describeFile),
		"GET /files/{id}":             one(s.describeFile),
		"GET /files/{id}/content":     s.fileContent,
		"DELETE /files/{id}":          one(s.deleteFile),
		"POST /batches":               s.createBatch,
		"GET /batches":                s.listOf(batchPrefix, s.describeBatch),
		"GET /batches/{id}":           one(s.describeBatch),
		"POST /batches/{id}/cancel":   one(s.cancelBatch),
		" /":                          unserved,
	} {
		mux.HandleFunc(strings.Replace(pattern, " ", " "+Root, 1), func(w http.ResponseWriter, r *http.Request) {
			if err := serve(w, r); err != nil {
				p := problemOf(err)
				if p.status == http.StatusServiceUnavailable && r.Method == http.MethodPost {
					s.claims.turnedAway(r)
				}
				p.write(w)
			}
		})
	}
	return mux
}

func unserved(_ http.ResponseWriter, r *http.Request) error {
	resource, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, Root+"/"), "/")
	return badf(resource, "cbq does not serve %s %s. A chat page can answer chat/completions and responses, singly or in batches", r.Method, r.URL.Path).
		as(http.StatusNotFound, "unsupported_endpoint")
}

// reply writes a body, and reports whether it went out. With its length the caller has it whole by then: a body in
// chunks ends only after its delivery has been recorded, and a crash in between would have the caller ask again.
func reply(w http.ResponseWriter, body any) bool {
	text, err := json.Marshal(body)
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(text)+1))
	_, unsent := w.Write(append(text, '\n'))
	return cmp.Or(err, unsent, http.NewResponseController(w).Flush()) == nil
}

// describer gives the object that has an id.
type describer func(ctx context.Context, id string) (object, error)

func one(describe describer) func(http.ResponseWriter, *http.Request) error {
	return func(w http.ResponseWriter, r *http.Request) error {
		found, err := describe(r.Context(), r.PathValue("id"))
		if err == nil {
			reply(w, found)
		}
		return err
	}
}

// listOf serves a page of the objects whose ids have a prefix.
func (s *server) listOf(prefix string, describe describer) func(http.ResponseWriter, *http.Request) error {
	return func(w http.ResponseWriter, r *http.Request) error {
		query := r.URL.Query()
		limit, err := strconv.Atoi(cmp.Or(query.Get("limit"), "100"))
		if err != nil || limit < 1 {
			return badf("limit", "the limit must be a whole number from 1")
		}
		ids, err := s.view.UploadIDs(r.Context(), prefix)
		if err != nil {
			return err
		}
		if query.Get("order") == "asc" {
			slices.Reverse(ids)
		}
		ids = ids[slices.Index(ids, query.Get("after"))+1:] // one that was deleted meanwhile starts the list again
		page, data := object{"object": "list"}, []object{}
		for ; len(ids) > 0 && len(data) < limit; ids = ids[1:] {
			item, err := describe(r.Context(), ids[0])
			if err != nil && !isNotFound(err) {
				return err
			}
			if purpose := query.Get("purpose"); err == nil && (purpose == "" || item["purpose"] == purpose) {
				data = append(data, item)
				page["first_id"], page["last_id"] = data[0]["id"], item["id"]
			}
		}
		page["data"], page["has_more"] = data, len(ids) > 0
		reply(w, page)
		return nil
	}
}
