package main

import (
	"bytes"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
)

// alert fires for each series of its query that stays above a bound. Every worker exports every lane, so
// queries take the maximum over workers and never the sum.
type alert struct {
	name     string // also its heading in the runbook
	query    string
	above    float64
	lasting  string
	severity string
	summary  string // a template that both Prometheus and Grafana read; Grafana may expand a dollar sign
	onNoData bool   // the want of an answer from Prometheus is itself this alert
}

var alerts = []alert{
	{
		name: "CbqUncertainRound", lasting: "0s", severity: "critical",
		// Losing the scrape must not pass for a verdict.
		query:   `max by (lane) (cbq_uncertain_rounds) or max by (lane) (last_over_time(cbq_uncertain_rounds[1h]))`,
		summary: "Nobody knows whether a prompt on lane {{ .Labels.lane }} was sent. The lane is held until evidence or cbq resolve settles it.",
	},
	{
		name: "CbqLaneHeld", above: 15 * 60, lasting: "0s", severity: "warning",
		query:   `max by (lane) (cbq_oldest_hold_age_seconds)`,
		summary: "Lane {{ .Labels.lane }} has been held for over 15 minutes. cbq status says by what.",
	},
	{
		name: "CbqNoWorker", lasting: "2m", severity: "critical",
		query:   `max by (lane) (sum without (status) (cbq_jobs{status=~"pending|running|waiting|needs_recovery"}) * (1 - cbq_worker_present))`,
		summary: "Lane {{ .Labels.lane }} has jobs and no worker.",
	},
	{
		name: "CbqBrowserAway", lasting: "2m", severity: "warning",
		query:   `max by (lane) (cbq_worker_present - cbq_browser_present)`,
		summary: "The browser of lane {{ .Labels.lane }} does not answer.",
	},
	{
		name: "CbqSiteDrift", above: 2, lasting: "0s", severity: "warning",
		query:   `max by (lane, sign) (cbq_drifting_answers)`,
		summary: "Lane {{ .Labels.lane }} has needed a fallback for {{ .Labels.sign }} three times in a row, so its site may have changed. Run cbq site test.",
	},
	{
		name: "CbqScrapeLost", lasting: "2m", severity: "critical", onNoData: true,
		query:   `max by (instance) (1 - up{job="cbq"} or absent(up{job="cbq"}))`,
		summary: "Prometheus gets no metrics from a cbq worker. The worker or its Redis is down, and other alerts may be blind.",
	},
}

func (a alert) labels() map[string]string { return map[string]string{"severity": a.severity} }

func (a alert) annotations(runbook string) map[string]string {
	return map[string]string{"summary": a.summary, "runbook_url": runbook + "#" + strings.ToLower(a.name)}
}

func prometheusRules(runbook string) ([]byte, error) {
	type rule struct {
		Alert, Expr, For    string
		Labels, Annotations map[string]string
	}
	var rules []rule
	for _, a := range alerts {
		rules = append(rules, rule{a.name, fmt.Sprintf("(%s) > %g", a.query, a.above), a.lasting, a.labels(), a.annotations(runbook)})
	}
	text := bytes.NewBufferString("# Written by `go run ./deploy/generate`. Edit deploy/generate/alerts.go instead.\n")
	encoder := yaml.NewEncoder(text)
	encoder.SetIndent(2)
	err := encoder.Encode(map[string]any{"groups": []map[string]any{{"name": "cbq", "rules": rules}}})
	return text.Bytes(), err
}
