package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"cbq/browser"
	"cbq/browser/site"
	"cbq/internal/launch"
	"cbq/internal/ledger"
	"cbq/tasks"
)

const defaultCDP = "http://127.0.0.1:9222"

// browserOptions say which browser to use, and which app is in it.
type browserOptions struct {
	cdp, webURL, profile string
	connectMS            uint
}

func (o *browserOptions) register(flags *pflag.FlagSet) {
	flags.StringVar(&o.cdp, "cdp", "", "the browser's DevTools `URL` (default "+defaultCDP+")")
	flags.StringVar(&o.webURL, "web-url", "", "the chat app's `URL` (default: the site profile's)")
	flags.StringVar(&o.profile, "site", "", "the site profile: chatgpt (the default), llamacpp, streamlit or a `file`")
	flags.UintVar(&o.connectMS, "cdp-connect-timeout-ms", 60000, "`milliseconds` for each attempt to reach the browser")
	setting(flags, "cdp", "CHATBOT_CDP_URL")
	setting(flags, "web-url", "CHATBOT_WEB_URL")
	setting(flags, "site", "CBQ_SITE")
	setting(flags, "cdp-connect-timeout-ms", "CHATBOT_CDP_CONNECT_TIMEOUT_MS")
}

func (o *browserOptions) connectTimeout() time.Duration {
	return cmp.Or(time.Duration(o.connectMS)*time.Millisecond, time.Minute)
}

// site checks the options, and loads the profile that they name.
func (o *browserOptions) site() (*site.Profile, error) {
	profile, err := site.Load(o.profile, o.webURL)
	if err == nil && o.cdp != "" {
		_, err = browser.ParseEndpoint(o.cdp)
	}
	if err != nil {
		return nil, &exitError{exitUsage, err}
	}
	return profile, nil
}

// setup is the options as a worker records them for its lane.
func (o *browserOptions) setup() ledger.Setup {
	host, _ := os.Hostname()
	setup := ledger.Setup{Host: host, CDP: cmp.Or(o.cdp, defaultCDP), WebURL: o.webURL, Site: o.profile}
	if info, err := os.Stat(o.profile); err == nil && !info.IsDir() {
		setup.Site, _ = filepath.Abs(o.profile)
	}
	return setup
}

// setupFor says how a command is to reach a lane's browser: by its own options, and otherwise as the lane's
// latest worker did. It never guesses that the default browser is the lane's.
func (a *app) setupFor(ctx context.Context, o *browserOptions, lane string) (ledger.Setup, *site.Profile, error) {
	setup := o.setup()
	var last ledger.Setup
	if a.ledger != nil {
		state, err := a.ledger.Lane(ctx, lane)
		if err != nil {
			return setup, nil, err
		}
		last = state.Setup
	}
	switch {
	case last.Host == setup.Host:
		setup.CDP, setup.WebURL, setup.Site = cmp.Or(o.cdp, last.CDP), cmp.Or(setup.WebURL, last.WebURL), cmp.Or(setup.Site, last.Site)
	case o.cdp == "" && (last.Host != "" || lane != tasks.DefaultLane):
		return setup, nil, usagef("this machine does not know the browser of lane %q: name it with --cdp", lane)
	}
	profile, err := (&browserOptions{cdp: setup.CDP, webURL: setup.WebURL, profile: setup.Site}).site()
	return setup, profile, err
}

// watchBrowser connects to a lane's browser with no fence, so that it can only read.
func (a *app) watchBrowser(ctx context.Context, o *browserOptions, lane string) (*browser.Browser, error) {
	setup, profile, err := a.setupFor(ctx, o, cmp.Or(lane, tasks.DefaultLane))
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, o.connectTimeout())
	defer cancel()
	return browser.Connect(ctx, setup.CDP, profile)
}

var errNoneOpen = usagef("no tab of the browser has a conversation open")

// openThread is the address of the conversation that is open, or empty if none is.
func (a *app) openThread(ctx context.Context, o *browserOptions, lane string) (string, error) {
	address, err := a.resolveCurrent(ctx, o, lane, "current")
	if errors.Is(err, errNoneOpen) {
		return "", nil
	}
	return address, err
}

// resolveCurrent turns the conversation "current" into the address of the one that is open.
func (a *app) resolveCurrent(ctx context.Context, o *browserOptions, lane, conversation string) (string, error) {
	if conversation != "current" {
		return conversation, nil
	}
	b, err := a.watchBrowser(ctx, o, lane)
	if err != nil {
		return "", err
	}
	defer b.Close()
	tabs, err := b.Tabs(ctx)
	if err != nil {
		return "", err
	}
	var open *browser.TabInfo
	for _, tab := range tabs {
		switch {
		case tab.Route.ID == "":
		case open != nil && open.Route.ID != tab.Route.ID:
			return "", usagef("more than one conversation is open (%s and %s): name one", open.Route.ID, tab.Route.ID)
		default:
			open = &tab
		}
	}
	if open == nil {
		return "", errNoneOpen
	}
	return open.URL, nil
}

func (a *app) browserCommand() *cobra.Command {
	var o browserOptions
	var headless, foreground bool
	cmd := &cobra.Command{
		Use:   "browser",
		Short: "Open a browser with a profile of its own and a debugging port, to sign in once",
		Long: `Open Chrome, Chromium, Edge or Brave (or the program named by CBQ_BROWSER) on the chat app. It listens on the
port of --cdp, keeps one profile for each port in the data directory, and stays open after this command ends.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.openBrowser(cmd.Context(), &o, headless, foreground)
		},
	}
	o.register(cmd.Flags())
	cmd.Flags().BoolVar(&headless, "headless", false, "show no window, for a profile that is signed in or an app that needs no sign-in")
	cmd.Flags().BoolVar(&foreground, "foreground", false, "stay until the browser ends, and exit 1 if it crashed, for a service manager to restart it")
	return cmd
}

func (a *app) openBrowser(ctx context.Context, o *browserOptions, headless, foreground bool) error {
	profile, err := o.site()
	if err != nil {
		return err
	}
	endpoint, _ := browser.ParseEndpoint(o.setup().CDP) // site has checked it
	port, err := strconv.Atoi(endpoint.Port())
	if host := endpoint.Hostname(); err != nil || host != "localhost" && !net.ParseIP(host).IsLoopback() {
		return usagef("cbq can open a browser only on a port of this machine, not at %s", endpoint)
	}
	report := struct {
		CDP     string `json:"cdp"`
		Started bool   `json:"started"`
		PID     int    `json:"pid,omitempty"`
	}{CDP: endpoint.String()}

	options := launch.Options{
		ProfileDir: filepath.Join(a.dataDir, "browser", endpoint.Port()), Port: port, URL: profile.Address("", ""), Headless: headless, Detach: !foreground,
	}
	started, err := launch.Start(ctx, options)
	if inUse(err) && browser.Ping(ctx, report.CDP) == nil {
		a.notef("A browser is already open on that port.")
		if foreground {
			a.notef("Waiting to take its place when it ends.")
			started, err = startWhenFree(ctx, options)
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
		report.Started, report.PID = true, started.PID
		a.notef("The browser is open. Sign in there, leave it open, and run: cbq worker")
	}
	if a.json {
		err = a.writeJSON(report)
	} else {
		err = a.writeText(report.CDP)
	}
	if foreground {
		return errors.Join(err, attend(ctx, started))
	}
	return err
}

func inUse(err error) bool {
	return errors.Is(err, launch.ErrPortTaken) || errors.Is(err, launch.ErrProfileInUse)
}

// startWhenFree starts a browser once its port and profile are free.
func startWhenFree(ctx context.Context, options launch.Options) (*launch.Browser, error) {
	for {
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		if started, err := launch.Start(ctx, options); !inUse(err) {
			return started, err
		}
	}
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
