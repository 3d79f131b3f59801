package round

import (
	"cmp"
	"context"

	"cbq/browser"
	"cbq/tasks"
	"cbq/worker/internal/answer"
	"cbq/worker/internal/witness"
)

// gather adds to what the witnesses say of the turn all that is known of its round.
func (f *follower) gather(ctx context.Context, view *browser.Snapshot, index int) (witness.Sighting, error) {
	attempt, stream := f.Job.Attempt, f.answerStream()
	loaded := view.Document == f.Tabs.Loaded && view.Document != attempt.Document
	fresh := loaded && view.WroteAt.IsZero()
	record := f.recordSince(ctx, stream, fresh && index == len(view.Exchanges)-1)
	// A turn that has no ending, and on which nothing moves, has died. One that failed may have been tried again.
	record.Open = record.Open && (record.Working || !f.stalled())
	if record.Finished && !f.Site.IsLimitNotice(record.Text) {
		stream.Failure = ""
	}
	s := witness.Sight(f.Site, view, index, stream, record)
	// Without a record, another load of a page that has fallen idle would only show the same.
	s.Fresh = fresh || loaded && s.Page == answer.PageIdle && !record.Heard
	s.Unbound = f.Job.OpenRound().ConversationID == ""
	s.Watched = view.Document == attempt.Document && (stream.Typed || !view.WroteAt.IsZero())
	s.Confirmed = attempt.Waives(tasks.CodeAnswerInterrupted)
	s.Alarm = s.Alarm && !s.Confirmed
	s.Notice = s.Notice && !attempt.Waives(tasks.CodeUsageLimit)
	s.ErrorBefore = f.errorBefore != ""
	if s.Page == answer.PageError || s.Notice {
		f.errorBefore = s.PageWords()
	}
	f.noteProgress([3]int{ofStream: stream.Activity, ofRecord: s.Recorded.Activity + s.Recorded.Length, ofPage: s.Exchange.Length})

	// Only these rare cases need the page's text before the end.
	if part := attempt.Interrupted || s.Stream == answer.Dropped && stream.Length > 0; s.Other || part && s.Page == answer.PageFinished {
		shown, err := f.textOnPage(ctx)
		if err != nil {
			return s, err
		}
		before := f.serverText(&s)
		if s.Other = s.Other && (browser.Extends(shown, before) || browser.Extends(before, shown)); attempt.Interrupted {
			before = f.Job.PartialAnswer
		}
		s.Stump = part && !browser.Extends(shown, before)
	}
	return s, nil
}

// answerStream is the round's stream, unless a person has since had the turn answered anew or overruled it.
func (r *Round) answerStream() browser.Stream {
	s := r.Stream()
	if r.Job.Attempt.Interrupted || r.Job.Attempt.Waives(tasks.CodeAnswerTooLarge) || !s.Seen && r.Job.Attempt.Waives(tasks.CodeAppError) {
		s.Reply = browser.Reply{}
	}
	return s
}

// recordSince is the round's turn in a record that the page has loaded since the stream's latest event. newest
// means that the turn is the conversation's last, by which it is found in a page that has no message ids.
func (r *Round) recordSince(ctx context.Context, stream browser.Stream, newest bool) browser.Recorded {
	round, id := r.Job.OpenRound(), cmp.Or(r.Job.Attempt.Turn.MessageID, stream.MessageID)
	if word := witness.WordOf(stream.Reply); word == answer.Finished || word == answer.Cut || id == "" && !newest {
		return browser.Recorded{}
	}
	record := r.Tabs.Active.Recorded(ctx, round.ConversationID, id)
	switch {
	case record.TooLarge && r.Job.Attempt.Waives(tasks.CodeAnswerTooLarge), record.Asked.Before(r.Tabs.LaneTab.StreamMovedAt(round.ID)),
		record.TooLarge && record.Asked.Before(round.StartedAt), id == "" && !record.TooLarge && !r.Prompt.Is(&browser.Exchange{Prompt: record.Prompt}):
		return browser.Recorded{}
	}
	return record
}

// serverText is the answer as the server last gave it.
func (r *Round) serverText(s *witness.Sighting) string {
	if s.Recorded.Heard {
		return s.Recorded.Text
	}
	return r.StreamText()
}

// textSoFar is the best text that there is of an unfinished answer.
func (r *Round) textSoFar(ctx context.Context) string {
	if s := r.answerStream(); s.Length > 0 && !s.Damaged {
		return r.StreamText()
	}
	text, _ := r.textOnPage(ctx)
	return text
}

// textOnPage leaves out what cannot be read yet.
func (r *Round) textOnPage(ctx context.Context) (string, error) {
	view, index, err := r.reread(ctx, browser.Turn(r.Job.Attempt.Turn))
	if err != nil {
		return "", err
	}
	text, _ := view.Exchanges[index].Markdown(r.Site)
	return text, nil
}

// reread looks at the round's turn again, with text and markup back to since.
func (r *Round) reread(ctx context.Context, since browser.Turn) (*browser.Snapshot, int, error) {
	view, err := r.Tabs.Look(ctx, browser.Query{Since: since, Text: true, HTML: true})
	if err != nil {
		return nil, 0, err
	}
	index, _ := attest(view, r.Job.Attempt, r.Prompt)
	if index < 0 || !r.shows(view) {
		return nil, 0, errRedrawn
	}
	return view, index, nil
}
