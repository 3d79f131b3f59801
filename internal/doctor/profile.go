package doctor

import (
	"cmp"
	"strings"

	"cbq/browser"
	"cbq/browser/site"
)

func amend(part string) string {
	return "Override page." + part + " in a file, and name that with --site. cbq doctor --bundle saves the page's structure."
}

// profile judges each part of the profile by what the page should show at this moment.
func (r *Report) profile(view *browser.Snapshot, probes []browser.Probe) {
	found := map[string]int{}
	for _, probe := range probes {
		found[probe.Part] = probe.Matches
	}
	for _, probe := range probes {
		if probe.Error != "" || strings.HasPrefix(probe.Part, "blockers.") {
			continue
		}
		check, want := "page."+probe.Part, expect(probe, view, found)
		switch {
		case probe.Matches > 1 && want.once:
			r.Add(check, Fail, amend(probe.Part), "It matches %d elements, and cbq will not guess.", probe.Matches)
		case probe.Matches == 1:
			r.Add(check, OK, "", "It matches once.")
		case probe.Matches > 1:
			r.Add(check, OK, "", "It matches %d elements.", probe.Matches)
		case want.ifAbsent == Unseen:
			r.Add(check, Unseen, "", "It shows only %s.", want.when)
		default:
			r.Add(check, want.ifAbsent, amend(probe.Part), "It matches nothing, though it should show %s.", want.when)
		}
	}
}

// expectation is what the page should show of one part.
type expectation struct {
	once     bool
	when     string
	ifAbsent Verdict
}

func expect(probe browser.Probe, view *browser.Snapshot, found map[string]int) expectation {
	due := func(now bool, verdict Verdict) Verdict {
		if now {
			return verdict
		}
		return Unseen
	}
	thread := view.Route.Place == site.Conversation
	// The one answer of a thread may be missing, or an error, with nothing wrong in the profile.
	answered := thread && found["thread.turn"] > 0 && !view.Generating && (view.Last() == nil || view.Last().Error == "")
	switch probe.Part {
	case "composers":
		return expectation{true, "in every chat", Fail}
	case "controls.send":
		if view.Composers > 0 && view.Draft == "" && !view.DraftIsOurs && !view.Generating && found["controls.voice"] == 0 {
			return expectation{true, "beside the composer, if not now then with a draft. Type one, and run the doctor again", Warn}
		}
		return expectation{true, "with a draft in the composer", due((view.Draft != "" || view.DraftIsOurs) && !view.Generating, Fail)}
	case "controls.stop":
		return expectation{true, "while an answer is written", Unseen}
	case "thread.turn":
		return expectation{false, "in a conversation", due(thread, Fail)}
	case "thread.user":
		return expectation{false, "in a conversation", due(thread && found["thread.turn"] > 0, Fail)}
	case "thread.assistant", "thread.answer", "thread.finished":
		return expectation{false, "with a finished answer", due(answered, Warn)}
	}
	if probe.Shown == "always" {
		return expectation{false, "in every chat", Warn}
	}
	return expectation{false, cmp.Or(probe.Shown, "at certain moments"), Unseen}
}
