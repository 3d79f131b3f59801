package main

import (
	"fmt"

	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/prometheus"
	"github.com/grafana/grafana-foundation-sdk/go/stat"
	"github.com/grafana/grafana-foundation-sdk/go/timeseries"
	"github.com/grafana/grafana-foundation-sdk/go/units"
)

// chosen selects the lanes that the dashboard's variable names.
const chosen = `{lane=~"$lane"}`

func grafanaDashboard(runbook string) ([]byte, error) {
	lanes := dashboard.NewQueryVariableBuilder("lane").Label("Lane").Datasource(source).
		Query(dashboard.StringOrMap{String: new("label_values(cbq_worker_present, lane)")}).
		Refresh(dashboard.VariableRefreshOnTimeRangeChanged).Multi(true).IncludeAll(true).AllValue(".+").
		Current(dashboard.VariableOption{Text: dashboard.StringOrArrayOfString{String: new("All")}, Value: dashboard.StringOrArrayOfString{String: new("$__all")}})
	board := dashboard.NewDashboardBuilder("cbq").Uid("cbq").Tags([]string{"cbq"}). //nolint:staticcheck // older Grafanas read only this schema
											Description("When an alert fires, see "+runbook).Time("now-6h", "now").Refresh("30s").
											Tooltip(dashboard.DashboardCursorSyncCrosshair).WithVariable(lanes)

	for _, panel := range []cog.Builder[dashboard.Panel]{
		light("Uncertain rounds", "cbq_uncertain_rounds", units.Short, "green", 1, "red"),
		light("Oldest hold", "cbq_oldest_hold_age_seconds", units.Seconds, "green", 1, "orange"),
		light("Oldest pending job", "cbq_oldest_pending_age_seconds", units.Seconds, "green", 3600, "orange"),
		light("Worker", "cbq_worker_present", "bool_yes_no", "red", 1, "green"),
		light("Browser", "cbq_browser_present", "bool_yes_no", "red", 1, "green"),
		light("Paused", "cbq_lane_paused", "bool_yes_no", "green", 1, "blue"),

		chart("Unfinished jobs", "{{status}}", `sum by (status) (max by (lane, status) (cbq_jobs{lane=~"$lane", status!~"done|skipped|cancelled"}))`),
		chart("Held jobs", "{{lane}} {{code}}", `max by (lane, code) (cbq_held_jobs`+chosen+`) > 0`),
		chart("New holds a minute", "{{code}}", perMinute("cbq_holds_total", "code")+" > 0"),

		chart("Rounds a minute", "{{outcome}}", perMinute("cbq_rounds_total", "outcome")),
		chart("Answers a minute", "{{proof}}", perMinute("cbq_answers_total", "proof")),
		chart("Recovery stages a minute", "stage {{stage}} {{outcome}}", perMinute("cbq_recovery_stages_total", "stage, outcome")),

		quantiles("Queue wait", "cbq_queue_wait_seconds"),
		quantiles("Answer time", "cbq_answer_seconds"),
		quantiles("Overhead", "cbq_overhead_seconds"),

		chart("Lease takeovers in the last hour", "{{lane}}", `round(max by (lane) (increase(cbq_lease_takeovers_total`+chosen+`[1h])))`),
		chart("Answers in a row with a fallback", "{{lane}} {{sign}}", `max by (lane, sign) (cbq_drifting_answers`+chosen+`)`),
		chart("Tasks in asynq", "{{queue}}", `max by (queue) (asynq_queue_size{queue=~"($lane)(:control)?"})`),
	} {
		board.WithPanel(panel)
	}
	built, err := board.Build()
	if err != nil {
		return nil, err
	}
	for i, panel := range built.Panels {
		panel.Panel.Id = new(uint32(i + 1))
	}
	return indented(built)
}

// light shows a gauge's present value for each lane, in one colour below a step and in another from there on.
func light(title, metric, unit, below string, step float64, above string) *stat.PanelBuilder {
	return stat.NewPanelBuilder().Title(title).Datasource(source).Span(4).Height(5).Unit(unit).Orientation(common.VizOrientationAuto).
		ColorMode(common.BigValueColorModeBackground).GraphMode(common.BigValueGraphModeNone).TextMode(common.BigValueTextModeValueAndName).
		ReduceOptions(common.NewReduceDataOptionsBuilder().Calcs([]string{"lastNotNull"})).
		Thresholds(dashboard.NewThresholdsConfigBuilder().Mode(dashboard.ThresholdsModeAbsolute).
			Steps([]dashboard.Threshold{{Color: below}, {Value: &step, Color: above}})).
		WithTarget(target("A", "{{lane}}", "max by (lane) ("+metric+chosen+")").Instant())
}

func chart(title, legend, query string) *timeseries.PanelBuilder {
	return timeseries.NewPanelBuilder().Title(title).Datasource(source).Span(8).Height(8).Min(0).NoValue("none").
		Tooltip(common.NewVizTooltipOptionsBuilder().Mode(common.TooltipDisplayModeMulti).Sort(common.SortOrderDescending)).
		Legend(common.NewVizLegendOptionsBuilder().ShowLegend(true).DisplayMode(common.LegendDisplayModeList).Placement(common.LegendPlacementBottom)).
		WithTarget(target("A", legend, query).Range())
}

func quantiles(title, histogram string) *timeseries.PanelBuilder {
	quantile := func(q float64) string {
		return fmt.Sprintf("histogram_quantile(%g, %s)", q, perMinute(histogram+"_bucket", "le"))
	}
	return chart(title, "median", quantile(0.5)).Unit(units.Seconds).WithTarget(target("B", "95th percentile", quantile(0.95)).Range())
}

func perMinute(counter, labels string) string {
	return fmt.Sprintf("60 * sum by (%s) (max by (lane, %[1]s) (rate(%s%s[$__rate_interval])))", labels, counter, chosen)
}

func target(ref, legend, query string) *prometheus.DataqueryBuilder {
	return prometheus.NewDataqueryBuilder().RefId(ref).Datasource(source).LegendFormat(legend).Expr(query)
}
