package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"cbq/browser"
	"cbq/internal/cli/app"
	"cbq/internal/daemon"
	"cbq/internal/launch"
	"cbq/tasks"
)

func browserCommand(a *app.App) *cobra.Command {
	var o app.BrowserOptions
	var lane string
	var headless, foreground bool
	cmd := &cobra.Command{
		Use:   "browser",
		Short: "Open a browser with a profile of its own and a debugging port, to sign in once",
		Long: `Open Chrome, Chromium, Edge or Brave (or the program named by CBQ_BROWSER) on the chat app. It listens on the
port of --cdp, keeps one profile for each port in the data directory, and stays open after this command ends.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if lane != "" && !slices.Contains(a.NamedLanes(), lane) {
				return app.Usagef("the settings file has no [lanes.%s]; its lanes are %q", lane, a.NamedLanes())
			}
			return openBrowser(cmd.Context(), a, a.ForLane(&o, cmp.Or(lane, tasks.DefaultLane)), headless, foreground)
		},
	}
	o.Register(cmd.Flags())
	cmd.Flags().StringVar(&lane, "lane", "", "open the browser and site that the settings file gives this `lane`")
	cmd.Flags().BoolVar(&headless, "headless", false, "show no window, for a profile that is signed in or an app that needs no sign-in")
	cmd.Flags().BoolVar(&foreground, "foreground", false, "stay until the browser ends, and exit 1 if it crashed, for a service manager to restart it")
	return cmd
}

func openBrowser(ctx context.Context, a *app.App, o *app.BrowserOptions, headless, foreground bool) error {
	profile, err := o.Site()
	if err != nil {
		return err
	}
	if browser.IsEveryday(o.CDP) {
		return app.Usagef("with --cdp auto, cbq uses the browser that you open yourself. %s", browser.EverydayAdvice)
	}
	endpoint, _ := browser.ParseEndpoint(o.Setup().CDP) // site has checked it
	port, err := strconv.Atoi(endpoint.Port())
	if host := endpoint.Hostname(); err != nil || host != "localhost" && !net.ParseIP(host).IsLoopback() {
		return app.Usagef("cbq can open a browser only on a port of this machine, not at %s", endpoint)
	}
	report := struct {
		CDP     string `json:"cdp"`
		Started bool   `json:"started"`
		PID     int    `json:"pid,omitempty"`
	}{CDP: endpoint.String()}

	options := launch.Options{
		ProfileDir: filepath.Join(a.DataDir, "browser", endpoint.Port()), Port: port, URL: profile.Address("", ""), Headless: headless, Detach: !foreground,
	}
	started, err := launch.Start(ctx, options)
	if inUse(err) && browser.Ping(ctx, report.CDP) == nil {
		a.Notef("A browser is already open on that port.")
		if foreground {
			a.Notef("Waiting to take its place when it ends.")
			err = daemon.Poll(ctx, time.Second, func() (bool, error) {
				if started, err = launch.Start(ctx, options); inUse(err) {
					return false, nil
				}
				return true, err
			})
		} else {
			err = nil
		}
	}
	switch {
	case err != nil && foreground && ctx.Err() != nil:
		return nil
	case err != nil:
		return err
	case started != nil:
		report.Started, report.PID = true, started.PID()
		a.Notef("The browser is open. Sign in there, leave it open, and run: cbq worker")
	}
	err = a.Show(report, "%s\n", report.CDP)
	if foreground {
		return errors.Join(err, attend(ctx, started))
	}
	return err
}

func inUse(err error) bool {
	return errors.Is(err, launch.ErrPortTaken) || errors.Is(err, launch.ErrProfileInUse)
}

// attend waits for a browser to end, or closes it when ctx does. Only a crash is an error.
func attend(ctx context.Context, b *launch.Browser) error {
	select {
	case <-ctx.Done():
		b.Close()
	case <-b.Done():
		if err := b.Wait(); err != nil {
			return fmt.Errorf("the browser crashed: %w", err)
		}
	}
	return nil
}
