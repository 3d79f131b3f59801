// Package api is the listener's JSON API. Its caller has checked who is asking.
package api

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"time"

	"cbq/enqueue"
	"cbq/internal/ledger/inspect"
	"cbq/tasks"
)

const (
	// Root is the path that all routes are below.
	Root = "/api/v1"
	// MaxBody leaves room for the longest prompt with its JSON escapes.
	MaxBody = 16 << 20
)

type server struct {
	client   *enqueue.Client
	view     inspect.View
	filePass func(job string) string
	grace    time.Duration
}

// routes is the whole API. Its OpenAPI document is made from this list, and from the types of the handlers.
func (s *server) routes() []route {
	return slices.Concat(s.jobRoutes(), s.batchRoutes(), s.conversationRoutes())
}

func (s *server) jobRoutes() []route {
	return []route{
		jsonRoute("POST /jobs", "enqueue", "Queue a prompt", s.enqueue),
		jsonRoute("POST /preview", "preview", "Check a prompt and say what would be sent, but queue nothing", s.preview),
		jsonRoute("GET /jobs", "listJobs", "List or search jobs", s.jobs).takes(
			parameter{"lane", "only this lane"},
			parameter{"status", "statuses, separated by commas"},
			parameter{"failure", "only the jobs of this group of /failures"},
			parameter{"conversation", "an alias or id"},
			parameter{"q", "words that are all in a prompt, answer, key, alias, code or message, in any order and either case; or one id. Double quotes keep a phrase together"},
			parameter{"order", "newest (the default) or oldest, by time of enqueuing"},
			parameter{"cursor", "the next_cursor of the page before"}, limitParameter),
		jsonRoute("GET /jobs/{id}", "getJob", "Read a job with its prompt, answer and journal", s.job),
		jsonRoute("GET /jobs/{id}/wait", "waitForJob", "Read a job once it has ended, needs a person, or the time is up", s.wait).takes(timeoutParameter),
		{pattern: "GET /jobs/{id}/files/{sha256}", id: "getFile", summary: "Fetch an artifact, an attachment or a piece of evidence", media: "*/*", serve: s.file},

		jsonRoute("POST /jobs/{id}/approve", "approve", "Release a job that awaits approval", s.verb(s.client.Approve)),
		jsonRoute("POST /jobs/{id}/cancel", "cancel", "Withdraw a job, stopping its answer", s.verb(s.client.Cancel)),
		jsonRoute("POST /jobs/{id}/park", "park", "Set an unsent job aside", s.verb(s.client.Park)),
		jsonRoute("POST /jobs/{id}/unpark", "unpark", "Put a parked job back in its place", s.verb(s.client.Unpark)),
		jsonRoute("POST /jobs/{id}/retry", "retry", "Run a job again, sending again a prompt that the app has kept", s.verb(s.client.Retry)),
		jsonRoute("POST /jobs/{id}/skip", "skip", "Pass over a job", s.verb(s.client.Skip)),
		jsonRoute("POST /jobs/{id}/amend", "amend", "Replace an unsent prompt, keeping the old text", s.amend),
		jsonRoute("POST /jobs/{id}/resolve", "resolve", "Give a verdict on a round in doubt", s.resolve),
		jsonRoute("POST /jobs/{id}/recover", "recover", "Start the recovery ladder for a job whose turn the app failed", s.verb(s.client.RecoverJob)),
		jsonRoute("POST /jobs/{id}/retry-in-branch", "retryInBranch", "Send a job's prompt in the branch that its recovery made", s.verb(s.client.RetryInBranch)),
		jsonRoute("POST /skip-failed", "skipFailed", "Skip every failed job", s.skipFailed).takes(),

		jsonRoute("GET /lanes", "listLanes", "List lanes with their counts and holds", s.lanes),
		jsonRoute("POST /lanes/{lane}/pause", "pause", "Stop a lane from starting jobs", s.laneVerb(s.client.Pause)),
		jsonRoute("POST /lanes/{lane}/resume", "resume", "Let a lane start jobs again", s.laneVerb(s.client.Resume)),

		jsonRoute("GET /failures", "listFailures", "Group by code the jobs that have failed or need recovery, or were skipped in that state", s.failures),
		jsonRoute("GET /journal", "readJournal", "Read the journal, oldest first", s.journal).takes(parameter{"cursor", "start after this event"}, limitParameter),
		route{pattern: "GET /events", id: "watch", media: "text/event-stream", serve: s.events,
			summary: "Server-sent events: changed, tick, and text (keep the first `keep` UTF-16 units of the answer, and add `text`)",
		}.takes(parameter{"job", "the job whose answer to stream"}, parameter{"pass", "the dashboard's session, in place of the token"}),
		jsonRoute("GET /openapi.json", "describe", "This description", func(*http.Request, noBody) (object, error) { return OpenAPI() }),
	}
}

// handler writes a reply, or returns the error to write in its place.
type handler func(http.ResponseWriter, *http.Request) error

// route is a method and a path below Root, with what serves and describes it.
type route struct {
	pattern, id, summary string
	serve                handler
	query                []parameter
	body, reply          reflect.Type // of JSON
	media                string       // of any other reply
}

type parameter struct{ name, help string }

var (
	limitParameter  = parameter{"limit", fmt.Sprintf("the most to return, up to %d; by default %d", maxLimit, defaultLimit)}
	offsetParameter = parameter{"offset", "how many to pass over"}
)

// noBody stands for the body of a route that reads none.
type noBody struct{}

func jsonRoute[Body, Result any](pattern, id, summary string, serve func(*http.Request, Body) (Result, error)) route {
	r := route{pattern: pattern, id: id, summary: summary, reply: reflect.TypeFor[Result]()}
	if _, none := any(new(Body)).(*noBody); !none {
		r.body = reflect.TypeFor[Body]()
	}
	r.serve = func(w http.ResponseWriter, request *http.Request) error {
		var body Body
		if r.body != nil {
			if err := decode(request, &body); err != nil {
				return err
			}
		}
		result, err := serve(request, body)
		if err == nil {
			Reply(w, http.StatusOK, result)
		}
		return err
	}
	return r
}

// takes gives a route its query parameters. It refuses any other, since a misspelt filter selects everything.
func (r route) takes(query ...parameter) route {
	var known []string
	for _, p := range query {
		known = append(known, p.name)
	}
	serve := r.serve
	r.query, r.serve = query, func(w http.ResponseWriter, request *http.Request) error {
		for name := range request.URL.Query() {
			if !slices.Contains(known, name) {
				return Problemf(http.StatusBadRequest, "there is no parameter %q; this route has %v", name, known)
			}
		}
		return serve(w, request)
	}
	return r
}

// Handler serves the routes. filePass gives what stands for the token on one job's files, and grace is how
// long a hold must stand to end a wait.
func Handler(client *enqueue.Client, filePass func(job string) string, grace time.Duration) http.Handler {
	s := &server{client, client.View(), filePass, grace}
	byPath := map[string]map[string]handler{}
	for _, route := range append(s.routes(), s.dashboardRoutes()...) {
		method, path, _ := strings.Cut(route.pattern, " ")
		if byPath[path] == nil {
			byPath[path] = map[string]handler{}
		}
		byPath[path][method] = route.serve
	}
	// The mux's own refusals would not be JSON.
	mux := http.NewServeMux()
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		Fail(w, Problemf(http.StatusNotFound, "there is no such route; %s/openapi.json lists them", Root))
	})
	for path, methods := range byPath {
		mux.HandleFunc(Root+path, func(w http.ResponseWriter, r *http.Request) {
			if serve := methods[r.Method]; serve == nil {
				w.Header()["Allow"] = slices.Sorted(maps.Keys(methods))
				Fail(w, Problemf(http.StatusMethodNotAllowed, "this route does not take %s", r.Method))
			} else if err := serve(w, r); err != nil {
				Fail(w, err)
			}
		})
	}
	return mux
}

// malformed makes a refusal that no state of the ledger could lift a 400.
func malformed(err error) error {
	if errors.Is(err, enqueue.ErrRefused) {
		return Problemf(http.StatusBadRequest, "%v", err)
	}
	return err
}

func (s *server) knownLane(r *http.Request, lane string) error {
	lanes, err := s.view.Lanes(r.Context())
	if err == nil && lane != tasks.DefaultLane && !slices.Contains(lanes, lane) {
		return Problemf(http.StatusNotFound, "no lane is called %q; the lanes are %v", lane, lanes)
	}
	return err
}
