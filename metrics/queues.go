package metrics

import (
	"strings"

	"github.com/hibiken/asynq"
	asynqmetrics "github.com/hibiken/asynq/x/metrics"
	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"

	"cbq/internal/ledger"
)

// queues gathers asynq's own collector. Two of its gauges are named like counters, and asynqmon asks for
// them by those names, so they are exported without a type.
func queues(l *ledger.Ledger) prometheus.GathererFunc {
	registry := prometheus.NewRegistry()
	registry.MustRegister(unchecked(asynqmetrics.NewQueueMetricsCollector(asynq.NewInspectorFromRedisClient(l.Redis)).Collect))
	return func() ([]*dto.MetricFamily, error) {
		families, err := registry.Gather()
		for _, family := range families {
			if family.GetType() != dto.MetricType_GAUGE || !strings.HasSuffix(family.GetName(), "_total") {
				continue
			}
			family.Type = dto.MetricType_UNTYPED.Enum()
			for _, metric := range family.Metric {
				metric.Untyped, metric.Gauge = &dto.Untyped{Value: metric.Gauge.Value}, nil
			}
		}
		return families, err
	}
}
