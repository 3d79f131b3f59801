package web

import (
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"

	"github.com/hibiken/asynqmon"
	"github.com/redis/go-redis/v9"

	"cbq/enqueue"
)

const monitorRoot = "/asynqmon"

// sharedRedis hands asynqmon the ledger's client, so that it reaches Redis in every way that cbq can.
type sharedRedis struct{ client redis.UniversalClient }

func (r sharedRedis) MakeRedisClient() any { return r.client }

// monitor is asynqmon, under a policy that allows its own inline scripts and styles and nothing remote.
func (s *server) monitor() http.Handler {
	monitor := asynqmon.New(asynqmon.Options{RootPath: monitorRoot, RedisConnOpt: sharedRedis{s.Ledger.Redis()}, PrometheusAddress: s.PrometheusURL})
	policy := sync.OnceValue(func() string {
		index := httptest.NewRecorder()
		monitor.ServeHTTP(index, httptest.NewRequest(http.MethodGet, monitorRoot+"/", nil))
		policy := "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'; script-src 'self'"
		for _, script := range regexp.MustCompile(`(?s)<script>(.*?)</script>`).FindAllSubmatch(index.Body.Bytes(), -1) {
			sum := sha256.Sum256(script[1])
			policy += " 'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
		}
		return policy
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.pauseForMonitor(w, r) {
			return
		}
		w.Header().Set("Content-Security-Policy", policy())
		// One task that has lost its hash fails every view of its queue. If mending fails too, asynqmon says why.
		if r.Method == http.MethodGet && strings.HasPrefix(r.URL.Path, monitorRoot+"/api/queues") {
			_ = s.Ledger.MendQueues(r.Context())
		}
		monitor.ServeHTTP(w, r)
	})
}

// pauseForMonitor makes asynqmon's Pause and Resume act on the lane, and reports whether the request was one
// of them. The worker sets asynq's own pause from the ledger, so that alone would last two seconds.
func (s *server) pauseForMonitor(w http.ResponseWriter, r *http.Request) bool {
	lane, action, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, monitorRoot+"/api/queues/"), ":")
	verb := map[string]clientVerb{"pause": (*enqueue.Client).Pause, "resume": (*enqueue.Client).Resume}[action]
	if r.Method != http.MethodPost || verb == nil || s.knownLane(r, lane) != nil {
		return false
	}
	if err := verb(s.Client, r.Context(), lane); err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return true
	}
	s.Ledger.SetQueuePause(lane, action == "pause")
	w.WriteHeader(http.StatusNoContent)
	return true
}
