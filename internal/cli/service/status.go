package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"cbq/internal/cli/app"
	"cbq/internal/cli/outcome"
	"cbq/internal/daemon"
	"cbq/internal/doctor"
	"cbq/internal/ledger"
	"cbq/internal/ledger/inspect"
	"cbq/internal/redisconn"
	"cbq/tasks"
)

type statusReport struct {
	Daemon daemonReport `json:"daemon"`
	Redis  redisReport  `json:"redis"`
	Lanes  []laneReport `json:"lanes"`

	Batches  []*inspect.BatchProgress `json:"batches"`
	Problems []doctor.Finding         `json:"problems,omitempty"`
}

type daemonReport struct {
	State        daemon.State `json:"state"`
	*daemon.Info              // only of a live one
}

type redisReport struct {
	State string `json:"state"` // up, down or none
	URL   string `json:"url"`   // empty for the private one
	Error string `json:"error,omitempty"`
}

type laneReport struct {
	Name      string                 `json:"name"`
	Worker    string                 `json:"worker"`
	Browser   string                 `json:"browser"` // present, away or unknown
	Paused    bool                   `json:"paused"`
	Counts    map[tasks.Status]int64 `json:"counts"`
	Uncertain int64                  `json:"uncertain_rounds"`
	Holds     []tasks.Job            `json:"holds"`
	Members   []string               `json:"members,omitempty"` // of a pool

	Allowances map[string]ledger.Allowance `json:"allowances,omitempty"` // by tool

	Order    string     `json:"order,omitempty"` // strict or conversation; a pool has none
	Pool     string     `json:"pool,omitempty"`
	MinGap   string     `json:"min_gap,omitempty"`
	Budget   string     `json:"budget,omitempty"`
	NextSend *time.Time `json:"next_send,omitempty"` // if the pace allows none now
}

func statusCommand(a *app.App) *cobra.Command {
	return app.Command("status", "Show the daemon, Redis, each lane with its order, pace and holds, and each batch", cobra.NoArgs, func(cmd *cobra.Command, _ []string) error {
		return showStatus(cmd.Context(), a)
	})
}

func showStatus(ctx context.Context, a *app.App) error {
	state, info, err := daemonHome(a).Look()
	if err != nil {
		return err
	}
	report := statusReport{Daemon: newDaemonReport(state, info), Redis: redisReport{State: "up", URL: redisconn.Redact(a.RedisURL)}, Lanes: []laneReport{}, Batches: []*inspect.BatchProgress{}}
	if state.Alive() && info.Redis != report.Redis.URL {
		a.Notef("The daemon uses another Redis (%s) than this command. Is --redis missing?", cmp.Or(info.Redis, "the private one"))
	}
	var lanes []*inspect.Survey
	if err = a.ConnectExisting(ctx); err == nil {
		lanes, err = a.View.Survey(ctx)
	}
	if err == nil {
		checks := doctor.New(app.Version(), false)
		checkStorage(ctx, a, checks, lanes)
		report.Problems = checks.Problems()
		var batches []*inspect.BatchProgress
		batches, err = a.View.Batches(ctx)
		report.Batches = append(report.Batches, batches...)
	}
	var failure error
	switch {
	case errors.Is(err, app.ErrNoLedger):
		report.Redis.State = "none"
	case err != nil:
		report.Redis.State, report.Redis.Error, lanes = "down", err.Error(), nil
		failure = &app.ExitError{Code: app.CodeOf(err)}
	}
	for _, lane := range lanes {
		report.Lanes = append(report.Lanes, newLaneReport(lane))
	}
	return cmp.Or(a.Show(report, "%s", report), failure)
}

func newDaemonReport(state daemon.State, info daemon.Info) daemonReport {
	if !state.Alive() {
		return daemonReport{State: state}
	}
	return daemonReport{state, &info}
}

func (d daemonReport) String() string {
	switch d.State {
	case daemon.Stopped:
		return "Daemon:    not running\n"
	case daemon.Stale:
		return "Daemon:    not running; the last one did not stop in good order\n"
	default:
		text := fmt.Sprintf("Daemon:    %s, process %d, since %s\nLog:       %s\n", d.State, d.PID, app.LocalTime(d.StartedAt), d.Log)
		if d.URL != "" {
			text += "Listener:  " + d.URL + " (cbq dashboard opens it)\n"
		}
		return text
	}
}

func (r redisReport) String() string {
	switch r.State {
	case "none":
		return "Redis:     none yet; cbq start or cbq enqueue starts a private one\n"
	case "down":
		return "Redis:     down: " + r.Error + "\n"
	}
	return "Redis:     up, " + cmp.Or(r.URL, "private") + "\n"
}

func newLaneReport(s *inspect.Survey) laneReport {
	lane := laneReport{Name: s.Name, Worker: s.Worker, Browser: "unknown", Paused: s.Paused, Counts: s.Counts, Uncertain: s.Uncertain, Holds: []tasks.Job{}, Members: s.Members}
	if lane.Allowances = s.Allowances; s.BrowserPresent() {
		lane.Browser = "present"
	} else if s.Worker != "" {
		lane.Browser = "away"
	}
	if !ledger.IsPool(s.Name) {
		lane.setPolicy(s.Policy, s.NextSend)
	}
	for _, job := range s.Holds {
		lane.Holds = append(lane.Holds, job.Job)
	}
	return lane
}

func (l *laneReport) setPolicy(p ledger.Policy, nextSend time.Time) {
	if l.Order, l.Pool = "strict", p.Pool; p.ByConversation {
		l.Order = "conversation"
	}
	if p.MinGap > 0 {
		l.MinGap = app.ShortSpan(p.MinGap)
	}
	if p.Budget > 0 {
		l.Budget = fmt.Sprint(p.Budget, "/", app.ShortSpan(p.Period))
	}
	if nextSend.After(time.Now()) {
		l.NextSend = &nextSend
	}
}

func (l laneReport) pace() string {
	var parts []string
	if l.Budget != "" {
		parts = append(parts, "budget "+l.Budget)
	}
	if l.MinGap != "" {
		parts = append(parts, "min-gap "+l.MinGap)
	}
	if l.NextSend != nil {
		parts = append(parts, "next send at "+app.LocalTime(*l.NextSend))
	}
	return cmp.Or(strings.Join(parts, ", "), "no limit")
}

func (report statusReport) String() string {
	text := report.Daemon.String() + report.Redis.String()
	for _, finding := range report.Problems {
		text += fmt.Sprintf("Problem:   %s\n  cure:    %s\n", finding.Message, finding.Cure)
	}
	for _, lane := range report.Lanes {
		text += "\n" + lane.String()
	}
	return text + describeBatches(report.Batches)
}

func (l laneReport) String() string {
	var text strings.Builder
	line := func(label, format string, args ...any) {
		fmt.Fprintf(&text, "  %-9s%s\n", label, fmt.Sprintf(format, args...))
	}
	var counts []string
	for _, status := range tasks.Statuses() {
		if n := l.Counts[status]; n > 0 {
			counts = append(counts, strconv.FormatInt(n, 10)+" "+string(status))
		}
	}
	if pool, is := strings.CutPrefix(l.Name, ledger.PoolLane("")); is {
		fmt.Fprintf(&text, "Pool %s\n", pool)
		line("lanes:", "%s", cmp.Or(strings.Join(l.Members, ", "), "none"))
	} else {
		fmt.Fprintf(&text, "Lane %s\n", l.Name)
	}
	line("jobs:", "%s", cmp.Or(strings.Join(counts, ", "), "none"))
	line("worker:", "%s", cmp.Or(l.Worker, "none; start one: "+app.WorkerCommandFor(l.Name)))
	if l.Worker != "" {
		line("browser:", "%s", l.Browser)
	}
	if l.Order != "" {
		line("order:", "%s", l.Order)
		line("pace:", "%s", l.pace())
	}
	if l.Pool != "" {
		line("pool:", "%s", l.Pool)
	}
	if l.Paused {
		line("paused:", "until cbq resume --lane %s", l.Name)
	}
	for _, tool := range l.toolLines() {
		line("tool:", "%s", tool)
	}
	for _, job := range l.Holds {
		if _, counted := l.Allowances[job.Tool]; counted && job.Code == tasks.CodeToolLimited {
			continue
		}
		if job.Code == tasks.CodeResearching {
			line("job:", "%s: %s", job.ID, job.Message)
			continue
		}
		line("held:", "by job %s for %s, %s", job.ID, time.Since(*cmp.Or(job.HeldAt, &job.UpdatedAt)).Round(time.Second), job.Code)
		line("", "%s", job.Message)
		line("", "%s", outcome.MustAct(job))
		line("next:", "%s", job.Next)
	}
	return text.String()
}

// finishedShown is how many of the newest batches status shows though nothing is left to do about them.
const finishedShown = 3

// describeBatches is the part of status about batches, which come oldest first.
func describeBatches(batches []*inspect.BatchProgress) string {
	var text strings.Builder
	leftOut := 0
	for i, b := range batches {
		if b.Finished && len(b.Failures) == 0 && i < len(batches)-finishedShown {
			leftOut++
			continue
		}
		fmt.Fprintf(&text, "\nBatch %s\n  rows:    %s\n", b.Name, b)
		if b.SecondsLeft != nil {
			left := time.Duration(*b.SecondsLeft) * time.Second
			fmt.Fprintf(&text, "  left:    about %s, until %s\n", app.ShortSpan(left), app.LocalTime(time.Now().Add(left)))
		}
		if b.Incomplete {
			text.WriteString("  queued:  only in part; if its command has ended, run it again\n")
		}
		for _, failure := range b.Failures {
			fmt.Fprintf(&text, "  failure: job %s, %s\n", failure.JobID, failure.Code)
		}
	}
	if leftOut > 0 {
		fmt.Fprintf(&text, "\nOlder batches that have finished: %d. cbq batches lists them.\n", leftOut)
	}
	return text.String()
}
