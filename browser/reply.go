package browser

import (
	"cmp"

	"cbq/browser/internal/stream"
)

// The most that cbq reads, in bytes, of one turn's stream and of one saved conversation.
const (
	MaxReplySize  = stream.MaxReplySize
	MaxRecordSize = stream.MaxRecordSize
)

// Reply is what the app's server has said of one turn, in the stream or in the saved conversation.
type Reply struct {
	Heard    bool   // cbq knows its format; otherwise the rest is zero
	Open     bool   // the server is at work on it
	Ended    bool   // it ended properly
	Finished bool   // and cbq understood all of it
	Cut      bool   // it was stopped, or ran into a limit
	Failure  string // the app's words for an error
	TooLarge bool
	Damaged  bool   // a part was lost or not understood, so its text may be wrong
	Unknown  string // the name of a part that cbq does not know

	Task     string // the background task that is open: "image" or "research"
	Research bool   // the text is a report, which the page does not show as a message
	Images   int
	Length   int
	Activity int // grows with each event but a heartbeat
	AnswerID string
	Model    string

	Downgraded bool // the app says that a smaller model answered than was asked for
}

func replyOf(s stream.State) Reply {
	if !s.Understood && !s.Damaged && !s.TooLarge {
		return Reply{}
	}
	r := Reply{
		Heard: true, Ended: s.Ended || s.Ending == stream.Finished, Finished: s.Ending == stream.Finished, Cut: s.Ending == stream.Cut,
		TooLarge: s.TooLarge, Damaged: s.Damaged, Unknown: s.Unknown, Task: string(s.Task), Research: s.Research,
		Images: s.Images, Length: s.Length, Activity: s.Activity, AnswerID: s.AnswerID, Model: s.Model, Downgraded: s.Downgraded,
	}
	if s.Ending == stream.Failed {
		r.Failure = cmp.Or(s.Error, "an error")
	}
	return r
}

// Over reports whether the server has named an ending of any kind.
func (r Reply) Over() bool { return r.Ended && r.Task == "" || r.Cut || r.Failure != "" || r.TooLarge }
