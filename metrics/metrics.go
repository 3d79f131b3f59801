// Package metrics exports the ledger, and asynq's queues, to Prometheus. It keeps no number of its own, so
// every worker on one Redis gives the same answer, but for the figures of its Go runtime.
package metrics

import (
	"context"
	"net/http"
	"regexp"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"cbq/internal/ledger"
	"cbq/internal/ledger/inspect"
)

// Handler serves scrapes. One fails, with 503, only if the ledger cannot be read: stale numbers would keep
// an alert from firing.
func Handler(l *ledger.Ledger) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		gatherer, err := read(r.Context(), l)
		if err != nil {
			http.Error(w, "cannot read the ledger", http.StatusServiceUnavailable)
			return
		}
		promhttp.HandlerFor(gatherer, promhttp.HandlerOpts{}).ServeHTTP(w, r)
	})
}

func read(ctx context.Context, l *ledger.Ledger) (prometheus.Gatherer, error) {
	surveys, err := inspect.Of(l).Survey(ctx)
	if err != nil {
		return nil, err
	}
	if err := l.Queues.Mend(ctx); err != nil {
		return nil, err
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(goRuntime(), unchecked(func(out chan<- prometheus.Metric) {
		for _, lane := range surveys {
			exporter{lane, out}.export(time.Now())
		}
	}))
	return prometheus.Gatherers{registry, queues(l)}, nil
}

var goRuntime = sync.OnceValue(func() prometheus.Collector {
	liveHeap := collectors.GoRuntimeMetricsRule{Matcher: regexp.MustCompile("^/gc/heap/live:bytes$")}
	return collectors.NewGoCollector(collectors.WithGoCollectorMemStatsMetricsDisabled(), collectors.WithGoCollectorRuntimeMetrics(liveHeap))
})

// unchecked is a collector that does not describe itself beforehand, which would take a second reading.
type unchecked func(chan<- prometheus.Metric)

func (unchecked) Describe(chan<- *prometheus.Desc)       {}
func (c unchecked) Collect(out chan<- prometheus.Metric) { c(out) }
