package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"cbq/internal/cli/app"
	"cbq/internal/doctor"
	"cbq/internal/ledger/inspect"
	"cbq/internal/privateredis"
	"cbq/internal/redisconn"
	"cbq/tasks"
)

// datedBundle stands for a bundle that is given no name.
const datedBundle = "cbq-doctor-TIME.zip"

type doctorOptions struct {
	browser      app.BrowserOptions
	lane, bundle string
}

func doctorCommand(a *app.App) *cobra.Command {
	var o doctorOptions
	cmd := &cobra.Command{
		Use:   "doctor [--bundle [FILE]]",
		Short: "Check Redis, the data directory, the browser, the sign-in and the site profile",
		Long: `Check all that cbq needs, and name the cure for each fault. It sends nothing, and neither types nor clicks, so it
is safe during an answer. It exits with 1 if a check fails.`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 && o.bundle != datedBundle {
				return app.Usagef("cbq doctor takes a file only after --bundle")
			}
			if o.bundle == datedBundle {
				o.bundle = append(args, strings.Replace(datedBundle, "TIME", time.Now().Format("20060102-150405"), 1))[0]
			}
			return runDoctor(cmd.Context(), a, &o)
		},
	}
	o.browser.Register(cmd.Flags())
	cmd.Flags().StringVar(&o.lane, "lane", "", "check this `lane` (default: all that were last served from this machine)")
	cmd.Flags().StringVar(&o.bundle, "bundle", "", "save the findings, and the page's structure without its text, in a zip `file`")
	cmd.Flags().Lookup("bundle").NoOptDefVal = datedBundle
	return cmd
}

func runDoctor(ctx context.Context, a *app.App, o *doctorOptions) error {
	if _, err := o.browser.Site(); err != nil {
		return err
	}
	if err := tasks.CheckLane(cmp.Or(o.lane, tasks.DefaultLane)); err != nil {
		return &app.ExitError{Code: app.ExitUsage, Cause: err}
	}
	report := doctor.New(app.Version(), o.bundle != "")
	report.DataDir(a.DataDir)
	if err := checkRedis(ctx, a, report); err != nil {
		return err
	}
	var surveyed []*inspect.Survey
	if a.Ledger != nil {
		var err error
		if surveyed, err = inspect.Of(a.Ledger).Survey(ctx); err != nil {
			report.Add("lanes", doctor.Unseen, "", "They could not be read: %v.", err)
		}
	}
	checkStorage(ctx, a, report, surveyed)
	for _, lane := range lanesToCheck(a, report, surveyed, o) {
		report.Lane(lane)
		if setup, site, err := a.SetupFor(ctx, &o.browser, lane); err != nil {
			report.Add("browser", doctor.Fail, "Run the doctor on the lane's machine, or give it --cdp and --site.", "%v.", err)
		} else {
			stop := a.NoteIfAsked(setup.CDP)
			report.Browser(ctx, setup.CDP, site)
			stop()
		}
		if i := slices.IndexFunc(surveyed, func(s *inspect.Survey) bool { return s.Name == lane && s.Dispatches > 0 }); i >= 0 {
			report.Drift(surveyed[i].Drift)
		}
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	errBundle := saveBundle(report, o.bundle)
	if err := cmp.Or(printFindings(a, report), errBundle); err != nil || report.OK {
		return err
	}
	return &app.ExitError{Code: app.ExitBroken}
}

func checkRedis(ctx context.Context, a *app.App, report *doctor.Report) error {
	switch err := a.ConnectExisting(ctx); {
	case err == nil:
		report.Redis(ctx, a.Ledger.Redis, cmp.Or(redisconn.Redact(a.RedisURL), "The private Redis"))
	case errors.Is(err, redisconn.ErrBadURL):
		return err
	case !errors.Is(err, app.ErrNoLedger):
		report.Add("redis", doctor.Fail, "Start that Redis, or correct --redis (CBQ_REDIS_URL).", "%v.", err)
	default:
		if program, err := privateredis.Program(); err != nil {
			report.Add("redis", doctor.Fail, "Install Redis, or name one with --redis.", "%v.", err)
		} else {
			report.Add("redis", doctor.OK, "", "There is no ledger yet. cbq will run %s for it.", program)
		}
	}
	return nil
}

// checkStorage runs the checks that status shares with the doctor.
func checkStorage(ctx context.Context, a *app.App, report *doctor.Report, lanes []*inspect.Survey) {
	if a.Ledger != nil {
		report.Commands(ctx, a.Ledger)
		report.Pools(ctx, a.Ledger, lanes)
	}
	report.Transcripts(a.TranscriptDir(), lanes)
}

// lanesToCheck gives the lane that is named, else those of the settings file and those served from this machine, else the default one.
func lanesToCheck(a *app.App, report *doctor.Report, all []*inspect.Survey, o *doctorOptions) (lanes []string) {
	for _, name := range a.NamedLanes() {
		if own := a.ForLane(&app.BrowserOptions{}, name); o.lane == "" && (!a.Typed("cdp", o.browser.CDP) || o.browser.CDP == own.CDP) {
			lanes = append(lanes, name)
		}
	}
	for _, lane := range all {
		switch {
		case o.lane != "" || lane.Setup.Host == "" || slices.Contains(lanes, lane.Name):
		case lane.Setup.Host != o.browser.Setup().Host:
			report.Add("lanes", doctor.Unseen, "", "The browser of lane %s is on %s. Run the doctor there.", lane.Name, lane.Setup.Host)
		case o.browser.CDP == "" || o.browser.Setup().CDP == lane.Setup.CDP:
			lanes = append(lanes, lane.Name)
		}
	}
	if len(lanes) == 0 {
		return []string{cmp.Or(o.lane, tasks.DefaultLane)}
	}
	return lanes
}

func saveBundle(report *doctor.Report, path string) error {
	if path == "" {
		return nil
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return app.Usagef("--bundle: %w", err)
	}
	if err := errors.Join(report.WriteBundle(file), file.Close()); err != nil {
		return err
	}
	report.Bundle = path
	return nil
}

func printFindings(a *app.App, report *doctor.Report) error {
	var text strings.Builder
	table, lane := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0), ""
	for _, finding := range report.Findings {
		if finding.Lane != lane {
			lane = finding.Lane
			fmt.Fprintf(table, "\nLane %s\n", lane)
		}
		fmt.Fprintln(table, app.TableRow([]string{string(finding.Verdict), finding.Check, finding.Message}))
		if finding.Cure != "" {
			fmt.Fprintf(table, "\t\tcure: %s\n", finding.Cure)
		}
	}
	if report.Bundle != "" {
		fmt.Fprintf(table, "\nSaved %s. Look it over before you share it.\n", report.Bundle)
	}
	return cmp.Or(table.Flush(), a.Show(report, "%s", text.String()))
}
