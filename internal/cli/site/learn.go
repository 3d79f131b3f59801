package site

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/natefinch/atomic"
	"github.com/spf13/cobra"

	"cbq/browser"
	"cbq/browser/learn"
	profiles "cbq/browser/site"
	"cbq/internal/cli/app"
	"cbq/tasks"
)

type learnOptions struct {
	testOptions
	out, tab string
	whole    bool
}

func learnCommand(a *app.App) *cobra.Command {
	var o learnOptions
	cmd := &cobra.Command{
		Use:   "learn",
		Short: "Write a site profile by watching you send two prompts",
		Long: `Show two short prompts, and watch the tab while you send them in a new chat. cbq neither types nor clicks. For an app
that the site profile knows, it writes the parts that have changed; for any other, a whole profile. It then names what it
could not learn, and offers the self-test.`,
		Example: `  cbq site learn
  cbq site learn --web-url http://127.0.0.1:7860/ --out my-site.toml`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if o.timeout <= 0 {
				return app.Usagef("--timeout must be above zero")
			}
			return learnSite(cmd.Context(), a, o)
		},
	}
	flags := cmd.Flags()
	o.browser.Register(flags)
	flags.StringVar(&o.out, "out", "", "the `file` to write; an older one is kept as FILE.bak (default sites/HOST.toml in the data folder)")
	flags.StringVar(&o.lane, "lane", "", "the `lane` whose browser and site are meant (default \"default\")")
	flags.StringVar(&o.tab, "tab", "", "the tab to watch, by the start of its `id`")
	flags.BoolVar(&o.whole, "whole", false, "write a whole profile, even for an app that cbq knows")
	flags.BoolVarP(&o.yes, "yes", "y", false, "run the self-test afterwards without asking")
	flags.DurationVar(&o.timeout, "timeout", defaultTimeout, "how long to wait for each prompt and answer")
	return cmd
}

type learnReport struct {
	File   string         `json:"file,omitempty"`
	Whole  bool           `json:"whole"`
	Fields []string       `json:"fields"`
	Missed []learn.Missed `json:"not_learned"`
}

func learnSite(ctx context.Context, a *app.App, o learnOptions) error {
	report, err := o.learn(ctx, a)
	if err != nil {
		return fmt.Errorf("%w\nNo profile was written.", err) //nolint:staticcheck,revive // it is the command's last word
	}
	for _, missed := range report.Missed {
		a.Notef("Not learned: %s: %s.", missed.Field, missed.Why)
	}
	if report.File == "" {
		err = a.Show(report, "The site profile fits the page in all that cbq saw, so nothing was written.\n")
	} else {
		o.browser.Profile = report.File
		err = a.Show(report, "Learned: %s\nWrote %s. Use it with --site, or as \"site\" in the settings file.\n", strings.Join(report.Fields, ", "), report.File)
	}
	if err == nil {
		err = selfTest(ctx, a, o.testOptions)
	}
	if errors.Is(err, errDeclined) {
		later := "cbq site test --site " + cmp.Or(o.browser.Profile, profiles.Default)
		if o.lane != "" {
			later += " --lane " + o.lane
		}
		a.Notef("To test it later: %s", later)
		return nil
	}
	return err
}

// learn gives the lesson, and writes its profile once the driver has read the lesson's chat with it.
func (o *learnOptions) learn(ctx context.Context, a *app.App) (report learnReport, err error) {
	old, tabID, err := o.findTab(ctx, a)
	if err != nil {
		return report, err
	}
	address := cmp.Or(o.browser.WebURL, old.URL)
	host := strings.NewReplacer(":", "-", "[", "", "]", "").Replace(strings.SplitN(old.Page.Origin, "://", 2)[1])
	if o.out == "" {
		o.out = filepath.Join(a.DataDir, "sites", host+".toml")
		err = os.MkdirAll(filepath.Dir(o.out), 0o700)
	}
	// A file that cannot be written should show before any prompt is spent.
	draft, errDraft := os.CreateTemp(filepath.Dir(o.out), ".learning-*.toml")
	if info, errStat := os.Stat(o.out); errStat == nil && info.IsDir() {
		err = errors.New("it is a folder")
	}
	if errDraft == nil {
		defer os.Remove(draft.Name())
		defer draft.Close()
	}
	if err = cmp.Or(err, errDraft); err != nil {
		return report, app.Usagef("cannot write %s: %w", o.out, err)
	}

	tab, detach, err := o.attach(ctx, old, tabID)
	if err != nil {
		return report, err
	}
	defer detach()
	lesson, err := o.watch(ctx, a, tab, address)
	if err != nil {
		return report, err
	}
	if home, _ := url.Parse(old.URL); o.whole || o.browser.Profile == "" && home.Host != host && !lesson.Fits(old) {
		old = nil
	}
	result, err := lesson.Study(ctx, old)
	if err != nil {
		return report, err
	}
	report = learnReport{Whole: !result.Mends, Fields: []string{}, Missed: append([]learn.Missed{}, result.Missed...)}
	for _, field := range result.Fields {
		report.Fields = append(report.Fields, field.Name)
	}
	text, err := result.File(address, cmp.Or(o.browser.Profile, profiles.Default))
	if err == nil {
		_, err = draft.Write(text)
	}
	if err == nil {
		err = o.verify(ctx, lesson, draft.Name(), tabID)
	}
	if err != nil || len(result.Fields) == 0 {
		return report, err
	}
	if err := keepOlder(o.out); err != nil {
		return report, err
	}
	report.File = o.out
	return report, atomic.WriteFile(o.out, bytes.NewReader(text))
}

// keepOlder copies a file, if there is one, to FILE.bak. An earlier copy stays, with the time in its name.
func keepOlder(path string) error {
	older, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if err := os.Rename(path+".bak", path+time.Now().Format(".bak-20060102-150405")); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return atomic.WriteFile(path+".bak", bytes.NewReader(older))
}

// findTab returns the tab to watch, and the present profile at that tab's address. If no app is named and
// none of the browser's tabs shows the default one, the only tab with a web page is meant.
func (o *learnOptions) findTab(ctx context.Context, a *app.App) (*profiles.Profile, string, error) {
	setup, _, err := a.SetupFor(ctx, &o.browser, cmp.Or(o.lane, tasks.DefaultLane))
	if err != nil {
		return nil, "", err
	}
	o.browser.CDP, o.browser.WebURL, o.browser.Profile = setup.CDP, setup.WebURL, setup.Site
	b, err := a.WatchBrowser(ctx, &o.browser, o.lane)
	if err != nil {
		return nil, "", app.ExitForTrouble(err)
	}
	defer b.Close()
	tabs, err := b.Tabs(ctx)
	if err != nil {
		return nil, "", err
	}
	tabs = slices.DeleteFunc(tabs, func(tab browser.TabInfo) bool {
		return !strings.HasPrefix(tab.URL, "http") || !strings.HasPrefix(tab.ID, strings.ToUpper(o.tab))
	})
	foreign := !slices.ContainsFunc(tabs, func(tab browser.TabInfo) bool { return tab.Route.Place != profiles.Away })
	var id string
	if page, err := url.Parse(append(tabs, browser.TabInfo{})[0].URL); foreign && o.browser.WebURL+o.browser.Profile == "" && len(tabs) == 1 && err == nil {
		id, o.browser.WebURL = tabs[0].ID, page.Scheme+"://"+page.Host+"/"
	} else {
		tab, err := b.Choose(ctx, browser.TabChoice{Tab: o.tab})
		if err != nil {
			return nil, "", app.Usagef("%w Open the app in the browser, and name it with --web-url", err)
		}
		id = tab.ID()
	}
	profile, err := o.browser.Site()
	return profile, id, err
}

// attach connects with no fence, so that nothing in the page can be changed.
func (o *learnOptions) attach(ctx context.Context, profile *profiles.Profile, id string) (tab *browser.Tab, detach func(), err error) {
	limited, cancel := context.WithTimeout(ctx, o.browser.ConnectTimeout())
	defer cancel()
	b, err := browser.Connect(limited, o.browser.Setup().CDP, profile)
	if err != nil {
		return nil, nil, err
	}
	if tab, err = b.Attach(ctx, id); err != nil {
		b.Close()
	}
	return tab, b.Close, err
}

func (o *learnOptions) watch(ctx context.Context, a *app.App, tab *browser.Tab, address string) (*learn.Lesson, error) {
	lesson, err := learn.Begin(ctx, tab)
	if err != nil {
		return nil, err
	}
	defer lesson.End(ctx)
	a.Notef("In the tab with %s, open a new chat and send these two prompts in it, the second when the first is answered.\n"+
		"Click the Send button if there is one. cbq only watches.\n\n  1. %s\n  2. %s\n", address, lesson.Prompts[0], lesson.Prompts[1])
	return lesson, lesson.Watch(ctx, o.timeout, func(number int) { a.Notef("Saw prompt %d.", number) })
}

func (o *learnOptions) verify(ctx context.Context, lesson *learn.Lesson, file, tabID string) error {
	profile, err := profiles.Load(file, "")
	if err != nil {
		return err
	}
	tab, detach, err := o.attach(ctx, profile, tabID)
	if err != nil {
		return err
	}
	defer detach()
	if err := lesson.Verify(ctx, tab, profile); err != nil {
		return fmt.Errorf("what cbq learned does not fit the page: %w", err)
	}
	return nil
}
