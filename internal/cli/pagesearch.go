package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"
)

const (
	maxScrolls    = 500
	maxQueryBytes = 1000
)

type searchOptions struct {
	taskOptions
	scrolls     int
	all, events bool
	open        string
}

// searchReport is the part of a search's result that is put into words.
type searchReport struct {
	Truncated bool
	TimedOut  bool `json:"bottom_confirmation_timed_out"`
	Results   []searchHit
	Opened    *searchHit
}

type searchHit struct {
	Index               int
	Title, Snippet, URL string
	ConversationID      string `json:"conversation_id"`
}

func (a *app) pageSearchCommand() *cobra.Command {
	var o searchOptions
	cmd := &cobra.Command{
		Use:   "search QUERY",
		Short: "Search the app's conversations, and perhaps open one",
		Example: `  cbq page search "tide tables" --all
  cbq page search "tide tables" --open 1 && cbq ask -c current "Go on"`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, words []string) error {
			if err := refuseEmpty(cmd, "open", "lane"); err != nil {
				return err
			}
			_, err := a.searchPage(cmd.Context(), &o, strings.Join(words, " "))
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&o.lane, "lane", "", "the `lane` (default \"default\")")
	flags.IntVar(&o.scrolls, "scrolls", 0, "scroll to the end of the list up to `N` times, to load more")
	flags.BoolVar(&o.all, "all", false, fmt.Sprintf("scroll until the list stops growing, at most %d times", maxScrolls))
	flags.StringVar(&o.open, "open", "", "open the `result` with this index, or with this text in its title or id")
	flags.BoolVar(&o.events, "events", false, "print JSON lines: search_opening at the start, and then the result")
	o.browser.register(flags)
	cmd.MarkFlagsMutuallyExclusive("scrolls", "all")
	return cmd
}

// searchPage searches and prints the results. It returns the one that was opened, or nil.
func (a *app) searchPage(ctx context.Context, o *searchOptions, query string) (*searchHit, error) {
	query, scrolls := strings.Join(strings.Fields(query), " "), o.scrolls
	switch {
	case query == "" || len(query) > maxQueryBytes || !utf8.ValidString(query) || query != harmless(query):
		return nil, usagef("the query must be printable text of 1 to %d bytes", maxQueryBytes)
	case scrolls < 0 || scrolls > maxScrolls:
		return nil, usagef("--scrolls must be from 0 to %d", maxScrolls)
	case o.all:
		scrolls = maxScrolls
	}
	if o.events {
		if err := a.writeJSON(map[string]any{"phase": "search_opening", "query": query, "time": time.Now()}); err != nil {
			return nil, err
		}
	}
	var result json.RawMessage
	var report searchReport
	err := a.pageTask(ctx, &o.taskOptions, "page-search", map[string]any{"query": query, "scrolls": scrolls, "open": o.open}, &result)
	if err == nil {
		err = json.Unmarshal(result, &report)
	}
	switch {
	case err != nil:
		return nil, err
	case a.json || o.events:
		return report.Opened, a.writeJSON(result)
	}
	return report.Opened, a.printSearch(&report)
}

func (a *app) printSearch(report *searchReport) error {
	err := writeList(a, each(report.Results), "#\tCONVERSATION\tTITLE\tMATCH\n", func(hit searchHit) []string {
		return []string{fmt.Sprint(hit.Index), hit.ConversationID, excerpt(hit.Title), excerpt(hit.Snippet)}
	})
	switch {
	case len(report.Results) == 0:
		a.notef("No results.")
	case report.Opened != nil:
		a.notef("Opened result %d: %s", report.Opened.Index, report.Opened.URL)
	case report.Truncated:
		a.notef("There may be more: use --scrolls N or --all.")
	case report.TimedOut:
		a.notef("The end of the list could not be confirmed, so there may be more.")
	}
	return err
}
