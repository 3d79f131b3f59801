// Package witness draws the evidence about an answer from the stream, the record and the page.
package witness

import (
	"cmp"
	"context"
	"slices"

	"cbq/browser"
	"cbq/browser/site"
	"cbq/internal/ledger"
	"cbq/tasks"
	"cbq/worker/internal/answer"
)

// Sighting is the evidence about one exchange of a view, with the witnesses that it was drawn from.
type Sighting struct {
	answer.Evidence
	Exchange *browser.Exchange
	Streamed browser.Stream
	Recorded browser.Recorded
}

// Sight reads what the page and its record say of the exchange at index.
func Sight(profile *site.Profile, view *browser.Snapshot, index int, stream browser.Stream, record browser.Recorded) Sighting {
	ex, last := &view.Exchanges[index], index == len(view.Exchanges)-1
	if outdated(record, view, last) {
		record = browser.Recorded{}
	}
	// A record that merely has no ending is no reason to doubt the app's error.
	record.Open = record.Open && (record.Working || ex.Error == "")
	s := Sighting{Exchange: ex, Streamed: stream, Recorded: record}
	server := s.Server()
	s.Evidence = answer.Evidence{
		Stream: WordOf(stream.Reply), Record: WordOf(record.Reply), Page: PageOf(view, ex, last), Blocker: blockerOf(view.Blocker),
		App:    appOf(profile, view),
		Notice: profile.IsLimitNotice(ex.Short), StopPressed: ex.Stopped, OffPage: server.Research, Pictures: server.Images > 0, Alarm: s.Raised().Mark != "",
		Other: server.Finished && ex.Finished && !server.Research && server.Images == 0 &&
			server.AnswerID != "" && len(ex.AnswerIDs) > 0 && !slices.Contains(ex.AnswerIDs, server.AnswerID),
	}
	return s
}

// appOf says what the answers in a view are like. A tab chat cannot be loaded again, which in an app that has temporary
// chats is all that would tell a broken answer from a whole one.
func appOf(profile *site.Profile, view *browser.Snapshot) answer.App {
	return answer.App{DiesWithPage: profile.Answers.DieWithPage || view.TabChat != "", HidesCuts: profile.Answers.HidesCuts || profile.Temporary(view.URL)}
}

// outdated reports whether the page has shown that a turn went on after its record was loaded.
func outdated(record browser.Recorded, view *browser.Snapshot, last bool) bool {
	if !last {
		return record.Newest && !record.Over()
	}
	return record.Asked.Before(view.WroteFrom) || !record.Over() && !view.Generating && record.Asked.Before(view.WroteAt)
}

// Server is the latest word of the app's server.
func (s *Sighting) Server() browser.Reply {
	if s.Recorded.Heard {
		return s.Recorded.Reply
	}
	return s.Streamed.Reply
}

// PageWords is what the page shows in place of an answer.
func (s *Sighting) PageWords() string {
	if s.Notice && s.Exchange.Error == "" {
		return s.Exchange.Short
	}
	return s.Exchange.Error
}

// Raised is what looks like an error, if anything does.
func (s *Sighting) Raised() browser.Alarm { return cmp.Or(s.Exchange.Alarm, s.Streamed.Alarm) }

// Failure is the app's words for a turn that failed.
func (s *Sighting) Failure() string {
	return cmp.Or(s.PageWords(), s.Streamed.Failure, s.Recorded.Failure)
}

// WordOf sums up a reply.
func WordOf(reply browser.Reply) answer.Word {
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

// PageOf sums up what a view shows of an exchange, which may be its last.
func PageOf(view *browser.Snapshot, ex *browser.Exchange, last bool) answer.Page {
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

// AsShown judges an exchange that is no round's by the page in hand, and by whatever record it has loaded.
func AsShown(ctx context.Context, profile *site.Profile, tab *browser.Tab, view *browser.Snapshot, index int) Sighting {
	var record browser.Recorded
	if id := view.Exchanges[index].Turn.MessageID; id != "" {
		record = tab.Recorded(ctx, view.Route.ID, id)
	}
	s := Sight(profile, view, index, browser.Stream{}, record)
	if s.Other || record.TooLarge { // the page shows another version of the answer, or is all that can be read
		s = Sight(profile, view, index, browser.Stream{}, browser.Recorded{})
	}
	s.Fresh, s.Confirmed, s.Blocker = true, true, answer.Clear
	return s
}

// EntryOf is the exchange at index, read with its text and HTML, as a transcript has it. recorded means
// that its ending is the server's own word.
func EntryOf(ctx context.Context, profile *site.Profile, tab *browser.Tab, view *browser.Snapshot, index int) (entry ledger.Entry, recorded bool) {
	s := AsShown(ctx, profile, tab, view, index)
	ex, outcome := s.Exchange, answer.Decide(s.Evidence)
	entry = ledger.Entry{Turn: ledger.Turn(ex.Turn), AnswerID: ex.AnswerID(), Prompt: cmp.Or(s.Recorded.Prompt, ex.Prompt), Answer: s.Recorded.Text}
	var err error
	if s.Recorded.Length == 0 || s.Recorded.Damaged || outcome.Proof == tasks.ProofDOM {
		entry.Answer, err = ex.Markdown(profile)
	}
	if outcome.Step == answer.Fail {
		entry.Error = s.Failure()
	}
	entry.Partial = err != nil || ex.Folded && s.Recorded.Prompt == "" || outcome.Step != answer.Store && outcome.Step != answer.Fail
	return entry, s.Record == answer.Finished || s.Record == answer.Cut
}
