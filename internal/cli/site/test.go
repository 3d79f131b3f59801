package site

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"cbq/internal/cli/app"
	"cbq/tasks"
)

// testOptions shape a self-test. With no lane or browser, it tests the default lane as its latest worker served it.
type testOptions struct {
	lane      string
	browser   app.BrowserOptions
	yes, full bool
	timeout   time.Duration // for each prompt
}

const defaultTimeout = 5 * time.Minute

// errDeclined means that the person did not agree to the self-test's prompts.
var errDeclined = app.Usagef("nothing was sent")

func testCommand(a *app.App) *cobra.Command {
	var o testOptions
	cmd := &cobra.Command{
		Use:   "test",
		Short: "Send a few small prompts, and report which parts of the site profile work",
		Long: `Send a few small prompts through the queue, ahead of the lane's jobs, after saying how many and asking. It checks a new
chat, a follow-up, code and tables, awkward text and a return to an older chat, and that stream, record and page agree.
It names the profile's fields for each failure, and exits with 1 on any. It needs no worker, and leaves no job held.`,
		Example: `  cbq site test
  cbq site test --yes --full --site my-site.toml`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if o.timeout <= 0 {
				return app.Usagef("--timeout must be above zero")
			}
			return selfTest(cmd.Context(), a, o)
		},
	}
	flags := cmd.Flags()
	o.browser.Register(flags)
	flags.StringVar(&o.lane, "lane", "", "the `lane` to test (default \"default\")")
	flags.BoolVarP(&o.yes, "yes", "y", false, "send the prompts without asking")
	flags.BoolVar(&o.full, "full", false, "also check Stop, a file, the model picker and tools")
	flags.DurationVar(&o.timeout, "timeout", defaultTimeout, "how long each answer may take")
	return cmd
}

// selfTest asks, runs the checks and prints their table. It returns errDeclined, or an exit with 1 if a check fails.
func selfTest(ctx context.Context, a *app.App, o testOptions) error {
	t, err := newTrial(ctx, a, o)
	if err != nil {
		return err
	}
	defer func() {
		if t.watcher != nil {
			t.watcher.Close()
		}
	}()
	checks, prompts := t.checks(), 0
	for _, c := range checks {
		if c.sends && c.lacks == "" {
			prompts++
		}
	}
	a.Notef("The self-test sends %d short prompts to %s, in new chats. They count against your usage.", prompts, t.profile.Address("", ""))
	if !o.yes {
		if agreed, err := confirm(ctx, a, "Send them?"); !agreed {
			return cmp.Or(err, errDeclined)
		}
	}

	report := testReport{OK: true, Lane: t.lane, Site: t.profile.Name}
	for _, c := range checks {
		var found result
		switch {
		case c.lacks != "":
			found = result{Verdict: notOffered, Message: "The profile has no " + c.lacks + "."}
		case slices.ContainsFunc(c.needs, func(job *tasks.Job) bool { return job.Status != tasks.StatusDone }):
			found = result{Verdict: skipped, Message: "It needs an earlier check to pass."}
		default:
			if c.sends {
				a.Notef("Checking: %s", c.name)
			}
			if found, err = c.run(ctx); err != nil {
				return err
			}
		}
		found.Check = c.name
		report.Checks, report.OK = append(report.Checks, found), report.OK && found.Verdict != failed
	}
	return report.print(a)
}

// verdict is the outcome of one check.
type verdict string

const (
	passed     verdict = "ok"
	failed     verdict = "fail"
	notOffered verdict = "not offered" // by the profile
	unseen     verdict = "unseen"      // the model, or the account, gave nothing to judge by
	skipped    verdict = "skipped"
)

type result struct {
	Check   string   `json:"check"`
	Verdict verdict  `json:"verdict"`
	Fields  []string `json:"fields,omitempty"` // of the profile, to blame for a failure
	Message string   `json:"message"`
	Job     string   `json:"job,omitempty"`
}

func pass(message string) result { return result{Verdict: passed, Message: message} }

func fail(message string, fields ...string) result {
	return result{Verdict: failed, Message: message, Fields: fields}
}

type testReport struct {
	OK     bool     `json:"ok"`
	Lane   string   `json:"lane"`
	Site   string   `json:"site"`
	Checks []result `json:"checks"`
}

func (r testReport) print(a *app.App) (err error) {
	if a.JSON {
		err = a.WriteJSON(r)
	} else {
		err = app.WriteList(a, app.Each(r.Checks), "CHECK\tRESULT\tFIELDS\tDETAIL\n", func(c result) []string {
			if c.Verdict == failed && c.Job != "" {
				c.Message += fmt.Sprintf(" (cbq job %s)", c.Job)
			}
			return []string{c.Check, string(c.Verdict), strings.Join(c.Fields, ", "), c.Message}
		})
	}
	if err != nil || r.OK {
		return err
	}
	if slices.ContainsFunc(r.Checks, func(c result) bool { return len(c.Fields) > 0 }) {
		a.Notef("To mend those fields by sending a prompt yourself: cbq site learn")
	}
	return &app.ExitError{Code: app.ExitBroken}
}
