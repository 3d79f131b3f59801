package worker

import (
	"context"
	"slices"
	"strings"

	"cbq/browser"
	"cbq/worker/internal/answer"
)

// sighting is the evidence about one exchange of a view, with the witnesses that it was drawn from.
type sighting struct {
	answer.Evidence
	exchange *browser.Exchange
	stream   browser.Stream
	record   browser.Recorded
}

// sight reads what the page and its record say of the exchange at index.
func sight(site *browser.Site, view *browser.View, index int, stream browser.Stream, record browser.Recorded) sighting {
	ex, last := &view.Exchanges[index], index == len(view.Exchanges)-1
	// A record from before the page's latest work says nothing of how that work ended.
	if !record.Finished && !view.Generating && record.Asked.Before(view.WroteAt) || record.Newest && !last && !record.Over() {
		record = browser.Recorded{}
	}
	s := sighting{exchange: ex, stream: stream, record: record}
	server := s.server()
	s.Evidence = answer.Evidence{
		Stream: wordOf(stream.Reply), Record: wordOf(record.Reply), Page: pageOf(view, ex, last), Blocker: blockerOf(view.Blocker),
		App:    answer.App{DiesWithPage: site.AnswersDieWithPage(), HidesCuts: site.HidesCuts()},
		Notice: site.IsLimitNotice(ex.Short), StopPressed: ex.Stopped, OffPage: server.Research,
		Other: server.Finished && ex.Finished && !server.Research && server.Images == 0 &&
			server.AnswerID != "" && len(ex.AnswerIDs) > 0 && !slices.Contains(ex.AnswerIDs, server.AnswerID),
	}
	return s
}

// server is the latest word of the app's server.
func (s *sighting) server() browser.Reply {
	if s.record.Heard {
		return s.record.Reply
	}
	return s.stream.Reply
}

func wordOf(reply browser.Reply) answer.Word {
	switch {
	case reply.TooLarge:
		return answer.TooLarge
	case reply.Failure != "":
		return answer.Failed
	case reply.Cut:
		return answer.Cut
	case reply.Task != "":
		return answer.Background
	case reply.Finished && reply.Length+reply.Images > 0:
		return answer.Finished
	case reply.Ended:
		return answer.Unreadable
	case reply.Open:
		return answer.Open
	case reply.Heard:
		return answer.Dropped
	}
	return answer.Unheard
}

func pageOf(view *browser.View, ex *browser.Exchange, last bool) answer.Page {
	switch {
	case view.Generating && last:
		return answer.PageWriting
	case ex.Error != "":
		return answer.PageError
	case view.CutOff && last:
		return answer.PageCutOff
	case ex.Finished:
		return answer.PageFinished
	}
	return answer.PageIdle
}

func blockerOf(blocker *browser.Blocker) answer.Blocker {
	switch {
	case blocker == nil || blocker.Closable:
		return answer.Clear
	case blocker.Bars():
		return answer.Barred
	}
	return answer.Covered
}

// sightAsShown judges an exchange that is no round's by the page in hand, and by whatever record it has loaded.
func sightAsShown(ctx context.Context, site *browser.Site, tab *browser.Tab, view *browser.View, index int) sighting {
	var record browser.Recorded
	if id := view.Exchanges[index].Turn.MessageID; id != "" {
		record = tab.Recorded(ctx, view.Route.ID, id)
	}
	s := sight(site, view, index, browser.Stream{}, record)
	if s.Other || record.TooLarge { // the page shows another version of the answer, or is all that can be read
		s = sight(site, view, index, browser.Stream{}, browser.Recorded{})
	}
	s.Fresh, s.Confirmed, s.Blocker = true, true, answer.Clear
	return s
}

// samePrompt reports whether the app was given a prompt. Forms change line ends, and apps trim.
func samePrompt(given, prompt string) bool {
	plain := func(text string) string { return strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n")) }
	return plain(given) == plain(prompt)
}
