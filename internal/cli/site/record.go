package site

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"cbq/browser"
	"cbq/browser/recording"
	profiles "cbq/browser/site"
	"cbq/internal/cli/app"
	"cbq/tasks"
)

type recordOptions struct {
	browser   app.BrowserOptions
	lane, out string
	timeout   time.Duration
}

func recordCommand(a *app.App) *cobra.Command {
	var o recordOptions
	cmd := &cobra.Command{
		Use:   "record [--out FILE]",
		Short: "Save one round of the page, without its words, for a bug report",
		Long: `Show a prompt, and watch while you send it in a new chat. Save the markup at each stage, the stream and the record.
All text but that prompt and stock labels is masked, the answer's too, ids are replaced, and no header or cookie is read.
It neither types nor clicks, and works where the site profile no longer does.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if o.timeout <= 0 {
				return app.Usagef("--timeout must be above zero")
			}
			o.out = cmp.Or(o.out, "cbq-recording-"+time.Now().Format("20060102-150405")+".json")
			return app.ExitForTrouble(record(cmd.Context(), a, o))
		},
	}
	o.browser.Register(cmd.Flags())
	cmd.Flags().StringVar(&o.lane, "lane", tasks.DefaultLane, "the `lane` whose browser to watch")
	cmd.Flags().StringVarP(&o.out, "out", "o", "", "the new `file` (default cbq-recording-TIME.json)")
	cmd.Flags().DurationVar(&o.timeout, "timeout", 10*time.Minute, "how long to wait for the prompt and its answer")
	return cmd
}

func record(ctx context.Context, a *app.App, o recordOptions) (err error) {
	if err := a.ConnectExisting(ctx); err != nil && !errors.Is(err, app.ErrNoLedger) {
		return err
	}
	_, profile, err := a.SetupFor(ctx, &o.browser, o.lane)
	if err != nil {
		return err
	}
	// A prompt is not spent on a file that cannot be written.
	out, err := os.OpenFile(o.out, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return app.Usagef("--out: %w", err)
	}
	defer func() {
		if err = cmp.Or(err, out.Close()); err != nil {
			_ = os.Remove(o.out)
		}
	}()
	b, err := a.WatchBrowser(ctx, &o.browser, o.lane)
	if err != nil {
		return err
	}
	defer b.Close()
	tab, err := b.Choose(ctx, browser.TabChoice{})
	if err != nil {
		return err
	}
	file, err := watchRound(ctx, a, tab, profile, o.timeout)
	if err != nil {
		return err
	}
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", " ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(file); err != nil {
		return err
	}
	return showRecording(a, o.out, file)
}

// watchRound watches a person send the prompt, until the page has come to rest.
func watchRound(ctx context.Context, a *app.App, tab *browser.Tab, profile *profiles.Profile, timeout time.Duration) (file recording.File, err error) {
	heard, err := tab.Overhear(recording.Prompt)
	if err != nil {
		return file, err
	}
	defer tab.EndFrames(context.WithoutCancel(ctx))
	var round recording.Round
	var traffic recording.Traffic
	var showing string
	looks, began := time.NewTicker(lookEvery/2), time.Now()
	defer looks.Stop()
	for asked, still := false, began; ; {
		if err := addFrames(ctx, tab, &round); err != nil {
			return file, err
		}
		traffic.Sends = heard.Posts()
		traffic.Streams, traffic.Frames = heard.Sequels()
		switch waited := time.Since(began); {
		case !round.HasField() && waited > min(timeout, profile.Timing.Ready):
			return file, errors.New("the tab shows no chat: it has no field to type a prompt in. Nothing was saved")
		case waited > timeout && !round.Sent():
			return file, fmt.Errorf("the prompt was not sent within %s (--timeout). Nothing was saved", timeout)
		case round.HasField() && !asked:
			asked = true
			a.Notef("Open a new chat in the tab, and send exactly this:\n\n%s\n\nWatching. Ctrl-C gives up.", recording.Prompt)
		case !round.Sent():
		case profile.Route(round.SentFrom()).Place == profiles.Conversation:
			return file, errors.New("the prompt went to an older chat, and a recording needs a new one. Nothing was saved")
		case waited <= timeout && round.Showing() != showing:
			showing, still = round.Showing(), time.Now()
		case waited > timeout || atRest(ctx, tab, traffic, time.Since(still), profile.Timing): // an answer that never ends is worth recording too
			traffic.Fetched = heard.Fetched(ctx, func(string) bool { return true })
			return round.File(profile, traffic)
		}
		select {
		case <-looks.C:
		case <-ctx.Done():
			a.Notef("Nothing was saved.")
			return file, context.Cause(ctx)
		}
	}
}

func addFrames(ctx context.Context, tab *browser.Tab, round *recording.Round) error {
	frames, err := tab.Frames(ctx, true)
	switch {
	case !tab.Attached():
		return errors.New("the tab was closed. Nothing was saved")
	case err != nil && !errors.Is(err, browser.ErrChanged): // else it is loading
		return err
	}
	for i := range frames {
		if err := round.Add(&frames[i]); err != nil {
			return fmt.Errorf("%w. Nothing was saved", err)
		}
	}
	return nil
}

// atRest reports whether the answer is over: soon if the profile can tell, and otherwise after a longer silence.
func atRest(ctx context.Context, tab *browser.Tab, traffic recording.Traffic, still time.Duration, timing profiles.Timing) bool {
	if still < timing.Steady {
		return false
	}
	view, err := tab.Snapshot(ctx, browser.Query{Tail: 1})
	if err == nil && (view.Generating || view.Last() != nil && view.Last().Finished) {
		return !view.Generating
	}
	flowing := slices.ContainsFunc(slices.Concat(traffic.Sends, traffic.Streams), func(r browser.Request) bool { return r.Open })
	return !flowing && still > timing.Ready
}

// showRecording says what a file holds.
func showRecording(a *app.App, path string, file recording.File) error {
	type part struct {
		Part    string `json:"part"`
		Address string `json:"address"`
		Bytes   int    `json:"bytes"`
	}
	var parts []part
	for _, stage := range file.Stages {
		parts = append(parts, part{"markup: " + stage.Name, stage.Address, len(stage.HTML)})
	}
	for i, calls := range [][]recording.Call{file.Sends, file.Streams, file.Records} {
		for _, call := range calls {
			parts = append(parts, part{[]string{"request and response", "stream", "record"}[i], call.Path, len(call.Body) + len(call.Response)})
		}
	}
	if n := len(file.Frames); n > 0 {
		parts = append(parts, part{fmt.Sprintf("%d WebSocket frames", n), "", len(strings.Join(file.Frames, ""))})
	}
	if a.JSON {
		return a.WriteJSON(map[string]any{"file": path, "parts": parts})
	}
	err := app.WriteList(a, app.Each(parts), "PART\tADDRESS\tBYTES\n", func(p part) []string { return []string{p.Part, p.Address, fmt.Sprint(p.Bytes)} })
	return cmp.Or(err, a.Printf("\nSaved %s. Its only sentence is the prompt: other text is x's, but for stock labels and the names of\nelements, classes and fields. Ids are replaced. It has no host, header or cookie. Look it over before you share it.\n", path))
}
