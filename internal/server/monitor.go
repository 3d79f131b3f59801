package server

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"regexp"
	"strings"
	"sync"

	"github.com/hibiken/asynqmon"
	"github.com/redis/go-redis/v9"

	"cbq/enqueue"
	"cbq/internal/ledger/lanes"
)

const (
	monitorRoot = "/asynqmon"
	linkBack    = `<a href="/" style="position: fixed; top: 15px; right: 16px; z-index: 1300; padding: 8px 14px; border-radius: 8px; ` +
		`background: #2f5fd0; color: #fff; font: 600 14px sans-serif; text-decoration: none">← cbq dashboard</a>`
)

// sharedRedis hands asynqmon the ledger's client, so that it reaches Redis in every way that cbq can.
type sharedRedis struct{ client redis.UniversalClient }

func (r sharedRedis) MakeRedisClient() any { return r.client }

// monitor is asynqmon, under a policy that allows its own inline scripts and styles and nothing remote.
func (s *server) monitor() http.Handler {
	monitor := asynqmon.New(asynqmon.Options{RootPath: monitorRoot, RedisConnOpt: sharedRedis{s.Ledger.Redis}, PrometheusAddress: s.PrometheusURL})
	page := sync.OnceValues(s.monitorPage)
	queues := s.private(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.pauseForMonitor(w, r) {
			return
		}
		// One task that has lost its hash fails every view of its queue. If mending fails too, asynqmon says why.
		if r.Method == http.MethodGet && strings.HasPrefix(r.URL.Path, monitorRoot+"/api/queues") {
			_, _ = lanes.ShowServedQueues(r.Context(), s.Ledger), s.Ledger.Queues.Mend(r.Context())
		}
		monitor.ServeHTTP(w, r)
	}))
	files := s.bareMonitor()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch name := strings.TrimPrefix(path.Clean(r.URL.Path), monitorRoot); {
		case strings.HasPrefix(name, "/api/"):
			queues.ServeHTTP(w, r)
		case strings.HasPrefix(name, "/static/"), path.Dir(name) == "/" && path.Ext(name) != "":
			files.ServeHTTP(w, r)
		default:
			index, policy := page()
			w.Header().Set("Content-Security-Policy", policy)
			w.Header().Set("Content-Type", "text/html; charset=utf-8")
			fmt.Fprint(w, index)
		}
	})
}

// bareMonitor serves asynqmon's own files, which anybody may read. Its page needs to know only whether there is a
// Prometheus, whose address may hold a password.
func (s *server) bareMonitor() http.Handler {
	options := asynqmon.Options{RootPath: monitorRoot, RedisConnOpt: sharedRedis{s.Ledger.Redis}}
	if s.PrometheusURL != "" {
		options.PrometheusAddress = "present"
	}
	return asynqmon.New(options)
}

// monitorPage is asynqmon's page with the script that keeps the session and a link back, and its policy.
func (s *server) monitorPage() (page, policy string) {
	index := httptest.NewRecorder()
	s.bareMonitor().ServeHTTP(index, httptest.NewRequest(http.MethodGet, monitorRoot+"/", nil))
	policy = "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'; script-src 'self'"
	for _, script := range regexp.MustCompile(`(?s)<script>(.*?)</script>`).FindAllSubmatch(index.Body.Bytes(), -1) {
		sum := sha256.Sum256(script[1])
		policy += " 'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
	}
	return strings.NewReplacer("</head>", `<script src="/assets/session.js"></script></head>`, "</body>", linkBack+"</body>").Replace(index.Body.String()), policy
}

// pauseForMonitor makes asynqmon's Pause and Resume act on the lane, and reports whether the request was one
// of them. The worker sets asynq's own pause from the ledger, so that alone would last two seconds.
func (s *server) pauseForMonitor(w http.ResponseWriter, r *http.Request) bool {
	lane, action, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, monitorRoot+"/api/queues/"), ":")
	verb := map[string]func(context.Context, string) error{"pause": s.Client.Pause, "resume": s.Client.Resume}[action]
	if r.Method != http.MethodPost || verb == nil {
		return false
	}
	if err := verb(r.Context(), lane); errors.Is(err, enqueue.ErrRefused) { // the queue is no lane
		return false
	} else if err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return true
	}
	lanes.SetQueuePause(s.Ledger, lane, action == "pause")
	w.WriteHeader(http.StatusNoContent)
	return true
}
