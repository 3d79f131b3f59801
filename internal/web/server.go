package web

import (
	"context"
	"embed"
	"log/slog"
	"net/http"
	"net/netip"
	"time"

	"cbq/enqueue"
	"cbq/internal/ledger"
	"cbq/metrics"
)

//go:embed assets
var assets embed.FS

// Config is what a listener serves.
type Config struct {
	Ledger  *ledger.Ledger
	Client  *enqueue.Client
	Log     *slog.Logger
	DataDir string   // holds the token and listener.json
	Lanes   []string // that must be served for the worker to be ready
	Hosts   []string // names by which it may be called, besides localhost and its own addresses

	PrometheusURL string // for asynqmon's metrics tab
}

type server struct {
	Config
	self    Listener
	address netip.AddrPort
	token   string
}

func (s *server) handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { reply(w, http.StatusOK, s.self) })
	mux.HandleFunc("GET /readyz", s.ready)
	mux.Handle("GET /metrics", metrics.Handler(s.Ledger))
	mux.HandleFunc("/signin", s.signIn)
	// The pages hold no data. They ask for it with the session that their script keeps.
	mux.HandleFunc("GET /{$}", serveAsset("assets/index.html"))
	mux.Handle("GET /assets/", http.FileServerFS(assets))
	mux.HandleFunc("GET "+apiRoot+"/openapi.json", serveAsset("assets/openapi.json"))
	mux.Handle(monitorRoot+"/", s.monitor())
	mux.Handle(apiRoot+"/", s.private(s.api()))
	return s.guard(mux)
}

func serveAsset(name string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, assets, name) }
}

// ready says whether Redis answers and each of the worker's lanes is served, by it or by the worker for which
// it stands by. A hold or an absent browser is no reason to restart a worker, so neither counts.
func (s *server) ready(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), 2*time.Second)
	defer cancel()
	for _, lane := range s.Lanes {
		switch worker, err := s.Ledger.Worker(ctx, lane); {
		case err != nil:
			fail(w, problemf(http.StatusServiceUnavailable, "Redis does not answer"))
			return
		case worker == "":
			fail(w, problemf(http.StatusServiceUnavailable, "no worker serves lane %q yet", lane))
			return
		}
	}
	reply(w, http.StatusOK, map[string]bool{"ready": true})
}
