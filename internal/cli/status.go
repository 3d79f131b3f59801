package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"cbq/internal/daemon"
	"cbq/internal/ledger"
	"cbq/internal/redisconn"
	"cbq/tasks"
)

type statusReport struct {
	Daemon daemonReport `json:"daemon"`
	Redis  redisReport  `json:"redis"`
	Lanes  []laneReport `json:"lanes"`

	Batches  []*ledger.BatchProgress `json:"batches"`
	Problems problems                `json:"problems,omitempty"`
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

	Order    string     `json:"order,omitempty"` // strict or conversation; a pool has none
	Pool     string     `json:"pool,omitempty"`
	MinGap   string     `json:"min_gap,omitempty"`
	Budget   string     `json:"budget,omitempty"`
	NextSend *time.Time `json:"next_send,omitempty"` // if the pace allows none now
}

func (a *app) statusCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "status",
		Short: "Show the daemon, Redis, each lane with its order, pace and holds, and each batch",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return a.showStatus(cmd.Context()) },
	}
}

func (a *app) showStatus(ctx context.Context) error {
	state, info, err := a.home().Look()
	if err != nil {
		return err
	}
	report := statusReport{Daemon: newDaemonReport(state, info), Redis: redisReport{State: "up", URL: redisconn.Redact(a.redisURL)}, Lanes: []laneReport{}}
	if state.Alive() && info.Redis != report.Redis.URL {
		a.notef("The daemon uses another Redis (%s) than this command. Is --redis missing?", cmp.Or(info.Redis, "the private one"))
	}
	var lanes []*ledger.Survey
	if err = a.connectExisting(ctx); err == nil {
		lanes, err = a.ledger.Survey(ctx)
	}
	if err == nil {
		report.Problems = a.findProblems(ctx, lanes)
		report.Batches, err = a.ledger.Batches(ctx)
	}
	if report.Batches == nil {
		report.Batches = []*ledger.BatchProgress{}
	}
	var outcome error
	switch exit, _ := errors.AsType[*exitError](err); {
	case exit != nil && errors.Is(exit.cause, errNoLedger):
		report.Redis.State = "none"
	case err != nil:
		report.Redis.State, report.Redis.Error, lanes = "down", err.Error(), nil
		outcome = &exitError{code: codeOf(err)}
	}
	for _, lane := range lanes {
		report.Lanes = append(report.Lanes, newLaneReport(lane))
	}
	if a.json {
		return cmp.Or(a.writeJSON(report), outcome)
	}
	return cmp.Or(a.printReport(report), outcome)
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
		text := fmt.Sprintf("Daemon:    %s, process %d, since %s\nLog:       %s\n", d.State, d.PID, localTime(d.StartedAt), d.Log)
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

func newLaneReport(s *ledger.Survey) laneReport {
	lane := laneReport{Name: s.Name, Worker: s.Worker, Browser: "unknown", Paused: s.Paused, Counts: s.Counts, Uncertain: s.Uncertain, Holds: []tasks.Job{}, Members: s.Members}
	if s.BrowserPresent() {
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
		l.MinGap = shortSpan(p.MinGap)
	}
	if p.Budget > 0 {
		l.Budget = fmt.Sprint(p.Budget, "/", shortSpan(p.Period))
	}
	if nextSend.After(time.Now()) {
		l.NextSend = &nextSend
	}
}

// shortSpan spells a duration as a person would type it.
func shortSpan(d time.Duration) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.String())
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
		parts = append(parts, "next send at "+localTime(*l.NextSend))
	}
	return cmp.Or(strings.Join(parts, ", "), "no limit")
}

func (a *app) printReport(report statusReport) error {
	text := report.Daemon.String() + report.Redis.String() + report.Problems.String()
	for _, lane := range report.Lanes {
		text += "\n" + lane.String()
	}
	return a.printf("%s", text+describeBatches(report.Batches))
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
	line("worker:", "%s", cmp.Or(l.Worker, "none; start one: "+workerCommandFor(l.Name)))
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
	for _, job := range l.Holds {
		line("held:", "by job %s for %s, %s", job.ID, time.Since(*cmp.Or(job.HeldAt, &job.UpdatedAt)).Round(time.Second), job.Code)
		line("", "%s", job.Message)
		line("", "%s", mustAct(job))
		line("next:", "%s", job.Next)
	}
	return text.String()
}
