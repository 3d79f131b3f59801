package page

import (
	"context"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"cbq/internal/cli/app"
	"cbq/tasks"
)

const (
	maxScrolls    = 500
	maxQueryBytes = 1000
)

// SearchOptions are the flags of "page search".
type SearchOptions struct {
	app.TaskOptions
	scrolls     int
	All, events bool
	Open        string
}

func searchCommand(a *app.App) *cobra.Command {
	var o SearchOptions
	cmd := &cobra.Command{
		Use:   "search QUERY",
		Short: "Search the app's conversations, and perhaps open one",
		Example: `  cbq page search "tide tables" --all
  cbq page search "tide tables" --open 1 && cbq ask -c current "Go on"`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, words []string) error {
			if err := app.RefuseEmpty(cmd, "open", "lane"); err != nil {
				return err
			}
			_, err := Search(cmd.Context(), a, &o, strings.Join(words, " "))
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&o.Lane, "lane", "", "the `lane` (default \"default\")")
	flags.IntVar(&o.scrolls, "scrolls", 0, "scroll to the end of the list up to `N` times, to load more")
	flags.BoolVar(&o.All, "all", false, fmt.Sprintf("scroll until the list stops growing, at most %d times", maxScrolls))
	flags.StringVar(&o.Open, "open", "", "open the `result` with this index, or with this text in its title or id")
	flags.BoolVar(&o.events, "events", false, "print JSON lines: search_opening at the start, and then the result")
	o.Browser.Register(flags)
	cmd.MarkFlagsMutuallyExclusive("scrolls", "all")
	return cmd
}

// Search searches and prints the results. It returns the one that was opened, or nil.
func Search(ctx context.Context, a *app.App, o *SearchOptions, query string) (*tasks.SearchResult, error) {
	query, scrolls := strings.Join(strings.Fields(query), " "), o.scrolls
	switch {
	case query == "" || len(query) > maxQueryBytes || !utf8.ValidString(query) || query != app.Harmless(query):
		return nil, app.Usagef("the query must be printable text of 1 to %d bytes", maxQueryBytes)
	case scrolls < 0 || scrolls > maxScrolls:
		return nil, app.Usagef("--scrolls must be from 0 to %d", maxScrolls)
	case o.All:
		scrolls = maxScrolls
	}
	if o.events {
		if err := a.WriteJSON(map[string]any{"phase": "search_opening", "query": query, "time": time.Now()}); err != nil {
			return nil, err
		}
	}
	report, err := pageTask(ctx, a, &o.TaskOptions, tasks.PageSearch, tasks.SearchArgs{Query: query, Scrolls: scrolls, Open: o.Open})
	switch {
	case err != nil:
		return nil, err
	case a.JSON || o.events:
		return report.Opened, a.WriteJSON(report)
	}
	return report.Opened, printSearch(a, report)
}

func printSearch(a *app.App, report *tasks.SearchReport) error {
	err := app.WriteList(a, app.Each(report.Results), "#\tCONVERSATION\tTITLE\tMATCH\n", func(hit tasks.SearchResult) []string {
		return []string{fmt.Sprint(hit.Index), hit.ConversationID, app.Excerpt(hit.Title), app.Excerpt(hit.Snippet)}
	})
	switch {
	case len(report.Results) == 0:
		a.Notef("No results.")
	case report.Opened != nil:
		a.Notef("Opened result %d: %s", report.Opened.Index, report.Opened.URL)
	case report.Truncated:
		a.Notef("There may be more: use --scrolls N or --all.")
	case report.BottomConfirmationTimedOut:
		a.Notef("The end of the list could not be confirmed, so there may be more.")
	}
	return err
}
