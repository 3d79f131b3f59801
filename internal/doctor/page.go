package doctor

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"cbq/browser"
	"cbq/browser/site"
	"cbq/tasks"
)

// connectLimit is how long a browser may take to accept the doctor.
const connectLimit = 10 * time.Second

// Browser checks a browser, its tab on the site, the sign-in and the site profile.
func (r *Report) Browser(ctx context.Context, endpoint string, profile *site.Profile) {
	limit := connectLimit
	if browser.IsEveryday(endpoint) {
		limit = time.Minute // a person must find its window, and allow it
	}
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	b, err := browser.Connect(limited, endpoint, profile)
	if err != nil && browser.IsEveryday(endpoint) {
		r.Add("browser", Fail, "Then run the doctor again.", "%s", err)
		return
	} else if err != nil {
		r.Add("browser", Fail, "Run: cbq browser --cdp "+endpoint, "No browser answers at %s.", endpoint)
		return
	}
	defer b.Close()
	r.Add("browser", OK, "", "A browser answers at %s.", endpoint)
	if err := r.tabs(ctx, b, profile); err != nil {
		r.Add("tab", Fail, "Answer any message box in the tab, or reload it, and run the doctor again.", "The tab cannot be read: %s", brief(err))
	}
}

// brief leaves out of a trouble its advice, which is about jobs.
func brief(err error) string {
	if trouble, ok := errors.AsType[*browser.Trouble](err); ok && trouble.Code == tasks.CodePageUnresponsive {
		return "it does not respond."
	}
	return err.Error()
}

func (r *Report) tabs(ctx context.Context, b *browser.Browser, profile *site.Profile) error {
	tabs, err := b.Tabs(ctx)
	if err != nil {
		return err
	}
	// A conversation shows the most, and a sign-in page says more than none.
	worth := []site.Place{site.Away, site.Blank, site.SignIn, site.Elsewhere, site.NewChat, site.Provisional, site.Conversation}
	best := slices.MaxFunc(append(tabs, browser.TabInfo{}), func(a, b browser.TabInfo) int {
		return slices.Index(worth, a.Route.Place) - slices.Index(worth, b.Route.Place)
	})
	open := "Open " + profile.Address("", "") + " in that browser, or correct --web-url, and run the doctor again."
	switch best.Route.Place {
	case site.Away, site.Blank:
		r.Add("tab", Warn, open, "No tab shows the app. A worker would open one, but the sign-in and the controls cannot be checked.")
		return nil
	case site.SignIn:
		r.Add("sign-in", Fail, "Sign in, in the browser.", "The tab is on the sign-in page.")
		return nil
	default:
	}
	tab, err := b.Attach(ctx, best.ID)
	if err != nil {
		return err
	}
	view, errLook := drawn(ctx, tab, profile.Timing.Load)
	if errLook == nil && !view.Route.Place.OnSite() {
		r.Add("tab", Fail, open, "The tab could not load the app.")
		return nil
	}
	if trouble, ok := errors.AsType[*browser.Trouble](errLook); errLook != nil && (!ok || trouble.Code != tasks.CodePageNotRecognised) {
		return errLook
	}
	probes, err := tab.Checkup(ctx)
	if err != nil {
		return err
	}
	r.judge(view, errLook, probes, open)
	if r.files == nil {
		return nil
	}
	outline, errOutline := tab.Outline(ctx)
	rules, errRules := json.MarshalIndent(profile.Page, "", "  ")
	r.files[r.lane+"/page.html.txt"], r.files[r.lane+"/profile.json"] = []byte(outline), rules
	return cmp.Or(errOutline, errRules)
}

// drawLimit bounds the wait for a page that is loading. One that fits no profile never looks drawn.
const drawLimit = 3 * time.Second

func drawn(ctx context.Context, tab *browser.Tab, load time.Duration) (*browser.Snapshot, error) {
	for overdue := time.After(min(load, drawLimit)); ; {
		view, err := tab.Snapshot(ctx, browser.Query{Tail: 2, Draft: true})
		if err != nil || view.Drawn() {
			return view, err
		}
		select {
		case <-tab.Changed():
		case <-overdue:
			return view, nil
		}
	}
}

// judge reports on a tab that is on the site. view is nil if the profile is too faulty to give one.
func (r *Report) judge(view *browser.Snapshot, errLook error, probes []browser.Probe, open string) {
	faulty := slices.DeleteFunc(slices.Clone(probes), func(p browser.Probe) bool { return p.Error == "" })
	for _, probe := range faulty {
		r.Add("page."+probe.Part, Fail, amend(probe.Part), "The browser cannot use it: %s", probe.Error)
	}
	switch {
	case view == nil && len(faulty) == 0:
		r.Add("page", Fail, "Correct that selector in the profile that --site names.", "%v", errLook)
	case view == nil:
	case view.Blocker != nil:
		r.Add("tab", OK, "", "A tab shows the app.")
		// A selector that finds too much also finds things that are covered.
		r.profile(view, slices.DeleteFunc(probes, func(p browser.Probe) bool { return p.Matches < 2 || !expect(p, view, nil).once }))
		r.blocker(view.Blocker)
	case view.Route.Place == site.Elsewhere:
		r.Add("tab", Warn, open+" If it is a chat, correct the profile's routes.", "The tab is on the site, but its address is not that of a chat.")
	default:
		if view.Composers > 0 {
			r.Add("tab", OK, "", "A tab shows a chat, and nothing covers it.")
			r.Add("sign-in", OK, "", "The page offers a composer, and does not ask for a sign-in.")
		} else {
			r.Add("tab", Unseen, "", "A tab has the address of a chat, but no composer by which to tell whether it is covered or signed in.")
		}
		r.profile(view, probes)
	}
}

func (r *Report) blocker(blocker *browser.Blocker) {
	check, verdict, cure := "blocker", Fail, "Deal with it in the browser, and run the doctor again to check the controls."
	switch {
	case blocker.Code == tasks.CodeSignInRequired:
		check, cure = "sign-in", "Sign in, in the browser."
	case blocker.Closable:
		verdict, cure = Warn, "A worker closes it by itself. Close it now to have the controls checked."
	}
	r.Add(check, verdict, cure, "The page shows %s (%s).", blocker.What, blocker.Code)
}
