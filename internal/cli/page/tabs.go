package page

import (
	"context"

	"github.com/spf13/cobra"

	"cbq/browser"
	"cbq/browser/site"
	"cbq/internal/cli/app"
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

func tabsCommand(a *app.App) *cobra.Command {
	var o Options
	var all bool
	cmd := o.command("tabs", "List the browser's tabs that show the app; changes nothing", func(ctx context.Context) error {
		tabs, err := pageTabs(ctx, a, &o, all)
		if err != nil {
			return err
		}
		if len(tabs) == 0 {
			a.Notef("No such tab is open.")
		}
		return app.WriteList(a, app.Each(tabs), "TAB\tALIAS\tJOB\tTITLE\tURL\n", func(tab tabReport) []string {
			return []string{tab.ID[:min(len(tab.ID), 8)], tab.Alias, tab.JobID, app.Excerpt(tab.Title), tab.URL}
		})
	})
	cmd.Flags().BoolVar(&all, "all", false, "also list the tabs on other sites")
	cmd.MarkFlagsMutuallyExclusive("all", "conversation")
	cmd.MarkFlagsMutuallyExclusive("all", "tab")
	return cmd
}

func pageTabs(ctx context.Context, a *app.App, o *Options, all bool) ([]tabReport, error) {
	p, err := readPage(ctx, a, o)
	if err != nil {
		return nil, err
	}
	defer p.browser.Close()
	wanted, err := knownConversation(ctx, a, p.options.Conversation)
	if err != nil || wanted.ID == "" && o.Conversation != "" {
		return nil, err
	}
	head, err := unsettledJob(ctx, a, p.options.Lane)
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
		c, _ := knownConversation(ctx, a, tab.Route.ID) // it only adds the alias
		reports[i] = tabReport{
			ID: tab.ID, URL: site.ShownURL(tab.URL, tab.Route), Title: tab.Title, OnSite: tab.Route.Place.OnSite(), ConversationID: tab.Route.ID, Alias: c.Alias,
		}
		if head != nil && head.Attempt.Tab == tab.ID {
			reports[i].JobID = head.ID
		}
	}
	return reports, err
}
