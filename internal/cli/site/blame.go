package site

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"cbq/browser"
	profiles "cbq/browser/site"
	"cbq/internal/ledger/inspect"
	"cbq/tasks"
)

// namedField finds the profile's fields where a job's message names them.
var namedField = regexp.MustCompile(`\(((?:page|routes|stream)\.[a-z_.]+)[,)]`)

// fieldsOf has the fields to look at for the codes whose messages name none.
var fieldsOf = map[tasks.Code][]string{
	tasks.CodePageLoadFailed:        {"url"},
	tasks.CodeUIBlocked:             {"page.blockers"},
	tasks.CodeTabBusy:               {"page.controls.stop", "page.thread.writing"},
	tasks.CodeDraftMismatch:         {"page.composers"},
	tasks.CodePromptAltered:         {"page.composers"},
	tasks.CodeSendDisabled:          {"page.controls.send"},
	tasks.CodeSendUncertain:         {"page.controls.send", "page.thread.prompt"},
	tasks.CodeTurnMissing:           {"page.thread.prompt", "page.thread.whole"},
	tasks.CodeNewSessionIDUncertain: {"routes.conversation"},
	tasks.CodeAttributionMismatch:   {"routes.conversation"},
	tasks.CodeAttributionUnverified: {"routes.conversation"},
	tasks.CodeConversationLost:      {"routes.new", "page.thread.whole"},
	tasks.CodeConversationNotFound:  {"routes.open"},
	tasks.CodeAnswerMissing:         {"page.thread.finished"},
	tasks.CodeAnswerUnreadable:      {"markdown"},
}

// outside has the codes that are no fault of a profile.
var outside = []tasks.Code{
	tasks.CodeUsageLimit, tasks.CodeModelLimited, tasks.CodeToolLimited, tasks.CodeSignInRequired, tasks.CodeChallenge, tasks.CodeAppError,
	tasks.CodeBrowserUnreachable, tasks.CodeBrowserLaneBusy, tasks.CodePageUnresponsive, tasks.CodeCancelled,
}

// blame is the failure of a job or a task. about is the field that its check is about, or "".
func blame(job tasks.Job, about string) result {
	found := fail(string(job.Code) + ": " + job.Message)
	for _, match := range namedField.FindAllStringSubmatch(job.Message, -1) {
		found.Fields = append(found.Fields, match[1])
	}
	switch {
	case found.Fields != nil, slices.Contains(outside, job.Code):
	case about != "":
		found.Fields = []string{about}
	default:
		found.Fields = fieldsOf[job.Code]
	}
	return found
}

// sight is one look at the tab of a job. It is zero if the tab could not be read.
type sight struct {
	browser.Survey
	view   *browser.Snapshot
	probes []browser.Probe
}

func (t *trial) look(ctx context.Context, job *inspect.Record, p prompt) (s sight) {
	if t.watcher == nil {
		return s
	}
	tab, err := t.watcher.Choose(ctx, browser.TabChoice{Prefer: job.Attempt.Tab})
	if err != nil {
		return s
	}
	// A faulty selector spoils the snapshot, and shows in the probes.
	s.probes, _ = tab.Checkup(ctx)
	plain, _, _ := strings.Cut(p.Prompt, "\n") // the part that a page shows as it was typed
	s.Survey, _ = tab.Survey(ctx, plain)
	s.view, _ = tab.Snapshot(ctx, browser.Query{Tail: 1})
	return s
}

// misfits names the fields that do not match what the page should show at this point of a job.
func (s sight) misfits(job *inspect.Record) (fields []string) {
	found := map[string]int{}
	for _, probe := range s.probes {
		found[probe.Part] = probe.Matches
		if probe.Error != "" || probe.Matches > 1 && (probe.Part == "composers" || probe.Part == "controls.send") {
			fields = append(fields, "page."+probe.Part)
		}
	}
	if s.view == nil || s.view.Blocker != nil || slices.Contains(outside, job.Code) {
		return fields
	}
	place := s.view.Route.Place
	if s.view.Composers == 0 && place >= profiles.NewChat {
		fields = append(fields, "page.composers")
		// Where a voice control takes the place of Send, one of the two always shows.
		if voice, known := found["controls.voice"]; known && voice+found["controls.send"]+found["controls.stop"] == 0 {
			fields = append(fields, "page.controls.send", "page.controls.voice")
		}
	}
	if job.Sent() && place == profiles.Elsewhere {
		fields = append(fields, "routes.conversation")
	}
	if job.Sent() && s.ShowsWords || place == profiles.Conversation {
		fields = append(fields, s.Unmatched...)
	}
	return fields
}

// suspicion gives a verdict on a page that plainly does not fit. A worker would wait far longer, in case it is only slow.
type suspicion struct {
	message    string
	textLength int
	since      time.Time
}

// plainAfter is how long a page must stand still without a part that it has no reason to draw late.
const plainAfter = 3 * time.Second

func (d *suspicion) weigh(s sight, job *inspect.Record, timing profiles.Timing) *result {
	message, limit := "", plainAfter
	switch {
	case s.view == nil || s.view.Blocker != nil || s.view.Route.Place < profiles.NewChat:
	case len(job.Rounds) == 0 && s.view.Composers == 0 && s.Fields > 0:
		message = "Nothing was sent: the page has a text field, but no composer that the profile knows."
	case job.Sent() && s.ShowsWords && s.view.Last() == nil:
		message = "The page shows the prompt, but as no turn that the profile knows."
		if !slices.ContainsFunc(s.Unmatched, func(field string) bool { return strings.HasSuffix(field, ".turn") }) {
			limit = timing.Ready
		}
	}
	if message != d.message || s.TextLength != d.textLength {
		*d = suspicion{message, s.TextLength, time.Now()}
	}
	if message == "" || time.Since(d.since) < limit {
		return nil
	}
	return new(fail(message))
}
