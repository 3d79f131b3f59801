package server

import (
	"context"
	"log/slog"
	"net/http"
	"net/netip"
	"slices"
	"time"

	"cbq/enqueue"
	"cbq/internal/ledger"
	"cbq/internal/server/api"
	"cbq/internal/server/dashboard"
	"cbq/internal/server/openai"
	"cbq/metrics"
	"cbq/tasks"
)

// Config is what a listener serves.
type Config struct {
	Ledger  *ledger.Ledger
	Client  *enqueue.Client
	Log     *slog.Logger
	DataDir string   // holds the token and listener.json
	Lanes   []string // that must be served for the worker to be ready
	Hosts   []string // names by which it may be called, besides localhost and its own addresses

	HoldGrace     time.Duration // how long a hold must stand to end a caller's wait
	PrometheusURL string        // for asynqmon's metrics tab
}

type server struct {
	Config
	self    Listener
	address netip.AddrPort
	token   string
}

func (s *server) handler(ctx context.Context) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { api.Reply(w, http.StatusOK, s.self) })
	mux.HandleFunc("GET /readyz", s.ready)
	mux.Handle("GET /metrics", metrics.Handler(s.Ledger))
	mux.HandleFunc("/signin", s.signIn)
	dashboard.Register(mux)
	routes := api.Handler(s.Client, s.filePass, s.HoldGrace)
	mux.Handle("GET "+api.Root+"/openapi.json", routes)
	mux.Handle(monitorRoot+"/", s.monitor())
	mux.Handle(api.Root+"/", s.private(routes))
	mux.Handle(openai.Root+"/", s.openAI(ctx))
	return s.guard(mux)
}

// openAI serves OpenAI's API, for which the token is the key.
func (s *server) openAI(ctx context.Context) http.Handler {
	lane := tasks.DefaultLane
	if len(s.Lanes) > 0 && !slices.Contains(s.Lanes, lane) {
		lane = s.Lanes[0]
	}
	routes := openai.Handler(ctx, openai.Config{Client: s.Client, Lane: lane, Grace: s.HoldGrace})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.signedIn(r) {
			routes.ServeHTTP(w, r)
		} else {
			refusef(w, r, http.StatusUnauthorized, "the API key is the worker's token, which this prints: cbq env")
		}
	})
}

// ready says whether Redis answers and each of the worker's lanes is served, by it or by the worker for which
// it stands by. A hold or an absent browser is no reason to restart a worker, so neither counts.
func (s *server) ready(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), 2*time.Second)
	defer cancel()
	for _, lane := range s.Lanes {
		switch worker, err := s.Ledger.Worker(ctx, lane); {
		case err != nil:
			api.Fail(w, api.Problemf(http.StatusServiceUnavailable, "Redis does not answer"))
			return
		case worker == "":
			api.Fail(w, api.Problemf(http.StatusServiceUnavailable, "no worker serves lane %q yet", lane))
			return
		}
	}
	api.Reply(w, http.StatusOK, map[string]bool{"ready": true})
}
