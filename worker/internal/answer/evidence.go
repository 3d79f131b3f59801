// Package answer decides what follows from the evidence about one answer. It has no clock, Redis or browser.
//
// There are three witnesses. The stream is the response to the page's send. The record is the saved conversation
// that the page loads. Both are the word of the app's server. The page is only what a person would see.
package answer

// Word is what the app's server has said of a turn, in the stream or in the record.
type Word uint8

// What the server can have said.
const (
	Unheard    Word = iota // nothing
	Open                   // it is at work on the answer
	Background             // the turn has ended, but a picture or a report is still to come
	Dropped                // its account stops short, and names no ending and no further work
	Unreadable             // the answer ended properly, but cbq lost or did not understand a part of it
	Finished               // the answer ended properly, and cbq understood all of it
	Cut                    // it was stopped, or ran into a limit on its length
	Failed
	TooLarge
)

// Page is what the markup shows of a turn.
type Page uint8

// What the page can show.
const (
	PageIdle     Page = iota // it is not at work, and has no finished answer
	PageWriting              // it says that the app is at work
	PageFinished             // the marks of a finished answer, which a stump can have too
	PageCutOff               // an offer to continue the answer
	PageError                // the app's error
)

// Blocker is what stands over the page.
type Blocker uint8

// The kinds of blocker.
const (
	Clear   Blocker = iota
	Covered         // by something that another tab need not have
	Barred          // by a notice that is meant to stop us, and which another tab would only sidestep
)

// App is what a site's profile says about its answers.
type App struct {
	DiesWithPage bool // the page runs the model's request itself, so a reload ends an answer
	HidesCuts    bool // its page shows an answer that was cut for length like any other
}

// Evidence is all that is known of one turn at one instant.
type Evidence struct {
	Stream  Word
	Record  Word // one that was loaded since the stream's latest event
	Page    Page
	Blocker Blocker
	App     App

	Notice      bool // the page's whole text for the turn reads like a notice of a usage limit
	Alarm       bool // something in the page or its traffic looks like an error, though the profile does not know it for one
	StopPressed bool // somebody pressed Stop on the turn
	Other       bool // the page shows another answer than the server's
	OffPage     bool // the server says that the answer is one which the page does not show as text
	Pictures    bool // the answer has one, and the server does not say whether another is to follow
	Fresh       bool // cbq has just loaded the page, and it has shown no work since
	Watched     bool // the page is the one that sent the prompt, and this worker saw the app at work in it
	Stump       bool // the page has no more of the answer than there was when it was dropped or cut
	ErrorBefore bool // an earlier page showed the app's error or notice for the turn
	Confirmed   bool // a person says that the page's answer is whole
	Unbound     bool // the chat has no id yet, so it can be neither stored nor loaded
}

func (e Evidence) says(word Word) bool { return e.Stream == word || e.Record == word }

// latest is the server's latest word. A record is later than the stream by definition.
func (e Evidence) latest() Word {
	if e.Record != Unheard {
		return e.Record
	}
	return e.Stream
}

// cut reports whether any witness says that the answer ended early. A stream that was heard to its proper end
// shows that Stop came too late.
func (e Evidence) cut() bool {
	return e.says(Cut) || e.Page == PageCutOff || e.StopPressed && e.Stream != Finished
}

// working reports whether any witness says that more is to come. Only a record that has the answer's end
// overrules a stream or a page that says so.
func (e Evidence) working() bool {
	ended := e.Record == Finished || e.Record == Unreadable
	return !ended && (e.says(Open) || e.says(Background) || e.Page == PageWriting)
}

// loadable reports whether loading the conversation could tell more, and do no harm.
func (e Evidence) loadable() bool { return !e.App.DiesWithPage && !e.Unbound && e.Blocker != Barred }
