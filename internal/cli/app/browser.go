package app

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/pflag"

	"cbq/browser"
	"cbq/browser/site"
	"cbq/enqueue"
	"cbq/internal/ledger"
	"cbq/internal/ledger/lanes"
	"cbq/tasks"
)

const defaultCDP = "http://127.0.0.1:9222"

// BrowserOptions say which browser to use, and which app is in it.
type BrowserOptions struct {
	CDP, WebURL, Profile string
	connectMS            uint
}

// Register adds the options as flags.
func (o *BrowserOptions) Register(flags *pflag.FlagSet) {
	flags.StringVar(&o.CDP, "cdp", "", "the browser's DevTools `URL`, or auto for your everyday Chrome (default "+defaultCDP+")")
	flags.StringVar(&o.WebURL, "web-url", "", "the chat app's `URL` (default: the site profile's)")
	flags.StringVar(&o.Profile, "site", "", "the site profile: chatgpt (the default), llamacpp, streamlit or a `file`")
	flags.UintVar(&o.connectMS, "cdp-connect-timeout-ms", 60000, "`milliseconds` for each attempt to reach the browser")
	Setting(flags, "cdp", "CBQ_CDP_URL", "CHATBOT_CDP_URL")
	Setting(flags, "web-url", "CBQ_WEB_URL", "CHATBOT_WEB_URL")
	Setting(flags, "site", "CBQ_SITE")
	Setting(flags, "cdp-connect-timeout-ms", "CBQ_CDP_CONNECT_TIMEOUT_MS", "CHATBOT_CDP_CONNECT_TIMEOUT_MS")
}

// ConnectTimeout bounds one attempt to reach the browser.
func (o *BrowserOptions) ConnectTimeout() time.Duration {
	return cmp.Or(time.Duration(o.connectMS)*time.Millisecond, time.Minute)
}

// Site checks the options, and loads the profile that they name.
func (o *BrowserOptions) Site() (*site.Profile, error) {
	profile, err := site.Load(o.Profile, o.WebURL)
	if err == nil && o.CDP != "" {
		err = browser.CheckEndpoint(o.CDP)
	}
	if err != nil {
		return nil, &ExitError{Code: ExitUsage, Cause: err}
	}
	return profile, nil
}

// Setup is the options as a worker records them for its lane.
func (o *BrowserOptions) Setup() ledger.Setup {
	host, _ := os.Hostname()
	setup := ledger.Setup{Host: host, CDP: browser.FullEndpoint(cmp.Or(o.CDP, defaultCDP)), WebURL: o.WebURL, Site: o.Profile}
	if info, err := os.Stat(o.Profile); err == nil && !info.IsDir() {
		setup.Site, _ = filepath.Abs(o.Profile)
	}
	return setup
}

// SetupFor says how a command is to reach a lane's browser: by its own options, and otherwise as the lane's
// table in the settings file says or its latest worker did. It never guesses that the default browser is the lane's.
func (a *App) SetupFor(ctx context.Context, o *BrowserOptions, lane string) (ledger.Setup, *site.Profile, error) {
	setup, own := o.Setup(), a.lanes[lane]
	var last ledger.Setup
	if a.Client != nil {
		state, errLane := a.View.Lane(ctx, lane)
		worker, errWorker := a.View.Worker(ctx, lane)
		if err := cmp.Or(errLane, errWorker); err != nil {
			return setup, nil, err
		}
		if last = state.Setup; own != nil && worker != "" && last.Host == setup.Host { // its flags may have overruled the table
			own = map[string]string{"cdp": last.CDP, "site": cmp.Or(last.Site, site.Default), "web-url": last.WebURL}
		}
	}
	o = a.overlay(o, own)
	switch setup = o.Setup(); {
	case own != nil:
	case last.Host == setup.Host:
		setup.CDP, setup.WebURL, setup.Site = browser.FullEndpoint(cmp.Or(o.CDP, last.CDP)), cmp.Or(setup.WebURL, last.WebURL), cmp.Or(setup.Site, last.Site)
	case o.CDP == "" && (last.Host != "" || lane != tasks.DefaultLane):
		return setup, nil, Usagef("this machine does not know the browser of lane %q: name it with --cdp", lane)
	}
	profile, err := (&BrowserOptions{CDP: setup.CDP, WebURL: setup.WebURL, Profile: setup.Site}).Site()
	if err == nil && a.Ledger != nil {
		var tagged bool
		if tagged, err = lanes.Tags(ctx, a.Ledger, profile.Page.Origin); tagged {
			profile.TagIDs()
		}
	}
	return setup, profile, err
}

// ConnectLane is Connect for a command that may serve its own job, and so make a lane of a typing error. It
// refuses a lane that nobody has served, unless it has a table in the settings file, or the options name a browser
// that no lane has.
func (a *App) ConnectLane(ctx context.Context, o *BrowserOptions, lane string) error {
	if err := a.Connect(ctx); err != nil {
		return err
	}
	refusal := a.Client.CheckServed(ctx, enqueue.Request{Lane: lane})
	if a.lanes[lane] != nil {
		return nil
	}
	if refusal == nil || o.CDP == "" {
		return refusal
	}
	lanes, err := a.Client.Lanes(ctx)
	for _, other := range lanes {
		if state, err := a.View.Lane(ctx, other.Name); err != nil || state.Setup.CDP == o.Setup().CDP {
			return cmp.Or(err, refusal)
		}
	}
	return err
}

// WatchBrowser connects to a lane's browser with no fence, so that it can only read.
func (a *App) WatchBrowser(ctx context.Context, o *BrowserOptions, lane string) (*browser.Browser, error) {
	setup, profile, err := a.SetupFor(ctx, o, cmp.Or(lane, tasks.DefaultLane))
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, o.ConnectTimeout())
	defer cancel()
	defer a.NoteIfAsked(setup.CDP)()
	return browser.Connect(ctx, setup.CDP, profile)
}

// NoteIfAsked says why a command is waiting for an everyday browser, unless it is stopped within a second.
func (a *App) NoteIfAsked(endpoint string) (stop func() bool) {
	return time.AfterFunc(time.Second, func() {
		if browser.IsEveryday(endpoint) {
			a.Notef("This command needs a connection of its own. If the browser asks, click Allow in its window.")
		}
	}).Stop
}

// ErrNoneOpen means that there is no "current" conversation.
var ErrNoneOpen = Usagef("no tab of the browser has a conversation open")

// OpenThread is the address of the conversation that is open, or empty if none is.
func (a *App) OpenThread(ctx context.Context, o *BrowserOptions, lane string) (string, error) {
	address, err := a.ResolveCurrent(ctx, o, lane, "current")
	if errors.Is(err, ErrNoneOpen) {
		return "", nil
	}
	return address, err
}

// ResolveCurrent turns the conversation "current" into the address of the one that is open.
func (a *App) ResolveCurrent(ctx context.Context, o *BrowserOptions, lane, conversation string) (string, error) {
	if conversation != "current" {
		return conversation, nil
	}
	open, err := a.openConversations(ctx, o, cmp.Or(lane, tasks.DefaultLane))
	ids := slices.Sorted(maps.Keys(open))
	switch {
	case err != nil:
		return "", err
	case len(ids) == 0:
		return "", ErrNoneOpen
	case len(ids) > 1:
		return "", Usagef("more than one conversation is open (%s and %s): name one", ids[0], ids[1])
	}
	return open[ids[0]], nil
}

func (a *App) openConversations(ctx context.Context, o *BrowserOptions, lane string) (map[string]string, error) {
	if setup, _, err := a.SetupFor(ctx, o, lane); err == nil && a.LeavesToWorker(ctx, setup.CDP, lane) {
		read, _, err := RunTask(ctx, a, &TaskOptions{Lane: lane, Browser: *o}, tasks.PageRead, tasks.PageReadArgs{ListOpen: true})
		return cmp.Or(read, &tasks.PageReading{}).Open, err
	}
	b, err := a.WatchBrowser(ctx, o, lane)
	if err != nil {
		return nil, err
	}
	defer b.Close()
	return b.OpenConversations(ctx)
}

// LeavesToWorker reports whether a browser would ask its person about another connection, while the lane's worker has one.
func (a *App) LeavesToWorker(ctx context.Context, endpoint, lane string) bool {
	if a.Client == nil || !browser.IsEveryday(endpoint) {
		return false
	}
	state, errLane := a.View.Lane(ctx, lane)
	serving, errWorker := a.View.Worker(ctx, lane)
	return errLane == nil && errWorker == nil && serving != "" && state.Setup.CDP == endpoint
}
