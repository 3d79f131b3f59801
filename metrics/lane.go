package metrics

import (
	"cmp"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"cbq/internal/ledger"
	"cbq/internal/ledger/inspect"
	"cbq/tasks"
)

// exporter turns one lane into series. Each exists from the start, at zero, so that Prometheus sees its
// first rise.
type exporter struct {
	lane *inspect.Survey
	out  chan<- prometheus.Metric
}

func (e exporter) export(now time.Time) {
	e.state(now)
	if ledger.IsPool(e.lane.Name) {
		return // its jobs only wait here; the lane that takes one counts the rest
	}
	e.gauge("browser_present", "1 if the lane has a worker, and its browser answers.", oneIf(e.lane.BrowserPresent()), nil)
	e.gauge("uncertain_rounds", "Rounds of which nobody knows whether the prompt was sent.", float64(e.lane.Uncertain), nil)
	for sign, answers := range map[string]int{"proof": e.lane.Drift.Proof, "typing": e.lane.Drift.Typing} {
		e.gauge("drifting_answers", "The latest answers in a row that needed a weaker proof, or a second way of typing.", float64(answers), prometheus.Labels{"sign": sign})
	}
	e.holds(now)
	e.counters()
	e.histogram("queue_wait_seconds", "Time from enqueue to a job's first round.", ledger.TimeQueueWait)
	e.histogram("overhead_seconds", "Time from the start of a round until the page shows its prompt as a turn.", ledger.TimeOverhead)
	e.histogram("answer_seconds", "Time from an accepted prompt until its answer is stored.", ledger.TimeAnswer)
}

func (e exporter) state(now time.Time) {
	for status, count := range e.lane.Counts {
		e.gauge("jobs", "Jobs in the ledger.", float64(count), prometheus.Labels{"status": string(status)})
	}
	var age time.Duration
	if job := e.lane.OldestPending; job != nil {
		age = max(0, min(now.Sub(job.CreatedAt), now.Sub(*cmp.Or(job.NotBefore, &job.CreatedAt))))
	}
	e.gauge("oldest_pending_age_seconds", "Time for which the oldest pending job has been due, or 0.", age.Seconds(), nil)
	e.gauge("worker_present", "1 if a worker holds the lane's lease.", oneIf(e.lane.Worker != ""), nil)
	e.gauge("lane_paused", "1 if an operator has paused the lane.", oneIf(e.lane.Paused), nil)
}

func (e exporter) holds(now time.Time) {
	held := map[tasks.Code]float64{}
	for _, code := range tasks.Codes() {
		if code.Status().Holds() {
			held[code] = 0
		}
	}
	var age time.Duration
	for _, job := range e.lane.Holds {
		held[job.Code]++
		if job.HeldAt != nil && job.Code != tasks.CodePaced && job.Code != tasks.CodeResearching && job.Code != tasks.CodeToolLimited { // nothing to be paged for
			age = max(age, now.Sub(*job.HeldAt))
		}
	}
	for code, count := range held {
		labels := prometheus.Labels{"code": string(code)}
		e.gauge("held_jobs", "Jobs that are waiting, need recovery or have failed.", count, labels)
		e.counter("holds_total", "Holds and failures that jobs have met.", ledger.CountHolds, string(code), labels)
	}
	e.gauge("oldest_hold_age_seconds", "How long the oldest hold has had its present code, or 0. PACED, RESEARCHING and TOOL_LIMITED do not count.", age.Seconds(), nil)
}

func (e exporter) counters() {
	for _, state := range []tasks.RoundState{tasks.RoundAccepted, tasks.RoundAborted, tasks.RoundRejected, tasks.RoundUncertain} {
		e.counter("rounds_total", "Times that a round came to an outcome.", ledger.CountRounds, string(state), prometheus.Labels{"outcome": string(state)})
	}
	for _, proof := range []tasks.Proof{tasks.ProofStream, tasks.ProofRecord, tasks.ProofDOM} {
		e.counter("answers_total", "Answers stored.", ledger.CountAnswers, string(proof), prometheus.Labels{"proof": string(proof)})
	}
	for _, stage := range []string{"1", "2", "3"} {
		for _, outcome := range []string{"started", "succeeded", "failed"} {
			e.counter("recovery_stages_total", "Stages of the recovery ladder.", ledger.CountStages, stage+"_"+outcome, prometheus.Labels{"stage": stage, "outcome": outcome})
		}
	}
	e.counter("lease_takeovers_total", "Times that a worker took a lane that had been served before.", ledger.CountTakeovers, "", nil)
}

func (e exporter) gauge(name, help string, value float64, labels prometheus.Labels) {
	e.out <- prometheus.MustNewConstMetric(describe(name, help, labels), prometheus.GaugeValue, value, e.lane.Name)
}

func (e exporter) counter(name, help string, counter ledger.Counter, part string, labels prometheus.Labels) {
	e.out <- prometheus.MustNewConstMetric(describe(name, help, labels), prometheus.CounterValue, float64(e.lane.Tally.Count(counter, part)), e.lane.Name)
}

func (e exporter) histogram(name, help string, timer ledger.Timer) {
	count, sum, buckets := e.lane.Tally.Histogram(timer)
	e.out <- prometheus.MustNewConstHistogram(describe(name, help, nil), count, sum, buckets, e.lane.Name)
}

func describe(name, help string, labels prometheus.Labels) *prometheus.Desc {
	return prometheus.NewDesc("cbq_"+name, help, []string{"lane"}, labels)
}

func oneIf(is bool) float64 {
	if is {
		return 1
	}
	return 0
}
