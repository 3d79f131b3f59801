package cli

import (
	"bytes"
	"context"
	"errors"
	"iter"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"cbq/browser"
	"cbq/browser/site"
)

// tabReport is one row of "page tabs".
type tabReport struct {
	ID             string `json:"id"`
	URL            string `json:"url"`
	Title          string `json:"title"`
	OnSite         bool   `json:"on_site"`
	ConversationID string `json:"conversation_id"`
	Alias          string `json:"alias"`
	JobID          string `json:"job_id"` // the job that has an open round in it
}

func (a *app) pageTabsCommand() *cobra.Command {
	var o pageOptions
	var all bool
	cmd := o.command("tabs", "List the browser's tabs that show the app; changes nothing", func(ctx context.Context) error {
		tabs, err := a.pageTabs(ctx, &o, all)
		if err != nil {
			return err
		}
		if len(tabs) == 0 {
			a.notef("No such tab is open.")
		}
		return writeList(a, each(tabs), "TAB\tALIAS\tJOB\tTITLE\tURL\n", func(tab tabReport) []string {
			return []string{tab.ID[:min(len(tab.ID), 8)], tab.Alias, tab.JobID, excerpt(tab.Title), tab.URL}
		})
	})
	cmd.Flags().BoolVar(&all, "all", false, "also list the tabs on other sites")
	cmd.MarkFlagsMutuallyExclusive("all", "conversation")
	cmd.MarkFlagsMutuallyExclusive("all", "tab")
	return cmd
}

// each lists items that are all in hand.
func each[T any](items []T) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for _, item := range items {
			if !yield(item, nil) {
				return
			}
		}
	}
}

func (a *app) pageTabs(ctx context.Context, o *pageOptions, all bool) ([]tabReport, error) {
	p, err := a.readPage(ctx, o)
	if err != nil {
		return nil, err
	}
	defer p.browser.Close()
	wanted, err := a.knownConversation(ctx, p.options.conversation)
	if err != nil || wanted.ID == "" && o.conversation != "" {
		return nil, err
	}
	head, err := a.unsettledJob(ctx, p.options.lane)
	if err != nil {
		return nil, err
	}
	var tabs []browser.TabInfo
	if all {
		tabs, err = p.browser.Tabs(ctx)
	} else {
		tabs, err = p.browser.Candidates(ctx, browser.TabChoice{Tab: o.tab, ConversationID: wanted.ID})
	}
	reports := make([]tabReport, len(tabs))
	for i, tab := range tabs {
		c, _ := a.knownConversation(ctx, tab.Route.ID) // it only adds the alias
		reports[i] = tabReport{
			ID: tab.ID, URL: site.ShownURL(tab.URL, tab.Route), Title: tab.Title, OnSite: tab.Route.Place.OnSite(), ConversationID: tab.Route.ID, Alias: c.Alias,
		}
		if head != nil && head.Attempt.Tab == tab.ID {
			reports[i].JobID = head.ID
		}
	}
	return reports, err
}

func (a *app) pageScreenshotCommand() *cobra.Command {
	var o pageOptions
	var output string
	cmd := o.command("screenshot", "Save a PNG of the page and print its path; changes nothing", func(ctx context.Context) error {
		if output == "-" && (a.outTTY || a.json) {
			return usagef("--output - needs a pipe or a file, and cannot be combined with --json")
		}
		shot, err := a.pageScreenshot(ctx, &o)
		if err != nil {
			return err
		}
		return a.saveScreenshot(shot, output)
	})
	cmd.Flags().StringVarP(&output, "output", "o", "", "the `file`, or - for standard output (default: a new one in \"screenshots\" in the transcript folder)")
	return cmd
}

func (a *app) pageScreenshot(ctx context.Context, o *pageOptions) ([]byte, error) {
	p, err := a.readPage(ctx, o)
	if err != nil {
		return nil, err
	}
	defer p.browser.Close()
	tab, err := p.choose(ctx)
	if errors.Is(err, errNotShown) {
		var shot bytes.Buffer
		read, err := p.readInScratchTab(ctx, p.options.conversation, map[string]any{"screenshot": true})
		if err == nil {
			err = a.client.ReadFile(ctx, read.Screenshot, &shot)
		}
		return shot.Bytes(), err
	}
	if err == nil {
		_, err = tab.Status(ctx, false) // it has a tab that is behind another draw
	}
	if err != nil {
		return nil, named(err)
	}
	shot, err := tab.Screenshot(ctx)
	return shot, named(err)
}

func (a *app) saveScreenshot(shot []byte, path string) error {
	switch path {
	case "-":
		_, err := a.out.Write(shot)
		return err
	case "":
		path = filepath.Join(a.transcriptDir(), "screenshots", time.Now().UTC().Format("2006-01-02T15-04-05.000Z")+".png")
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
	}
	if err := os.WriteFile(path, shot, 0o600); err != nil {
		return usagef("save the screenshot: %w", err)
	}
	if a.json {
		return a.writeJSON(map[string]any{"path": path, "size": len(shot)})
	}
	return a.writeText(path)
}
