package worker

import (
	"slices"

	"cbq/browser"
)

// verdict is what one look says about an answer.
type verdict int

const (
	writing     verdict = iota // the app is at work on it
	silent                     // not at work, and not finished either
	proved                     // stream and page agree that it is finished
	looksWhole                 // the page alone shows it finished
	brokenOff                  // the page shows it finished, but the stream ended in the middle
	replaced                   // the page shows a finished answer that is not the one that was streamed
	interrupted                // it was stopped or cut off
	errored                    // the app put an error in its place
)

// needsSteadiness reports whether the verdict counts only once it has stood for the steady window.
func (v verdict) needsSteadiness() bool { return v == looksWhole || v == brokenOff || v == replaced }

// judge weighs the page against the stream for the exchange at index.
func judge(view *browser.View, index int, s browser.Stream) verdict {
	ex, last := &view.Exchanges[index], index == len(view.Exchanges)-1
	sameAnswer := s.AnswerID == "" || len(ex.AnswerIDs) == 0 || slices.Contains(ex.AnswerIDs, s.AnswerID)
	switch {
	case view.Generating && last:
		return writing
	case s.Finished && ex.Finished && sameAnswer && ex.Error == "":
		return proved
	case ex.Error != "" || s.Failure != "":
		return errored
	case s.Cut || !s.Finished && (ex.Stopped || view.CutOff && last):
		return interrupted
	case s.Flowing && !s.Finished:
		return writing
	case !ex.Finished:
		return silent
	case s.Finished:
		return replaced
	case s.Length > 0:
		return brokenOff
	}
	return looksWhole
}
