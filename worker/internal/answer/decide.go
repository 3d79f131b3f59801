package answer

import "cbq/tasks"

// Step is what to do about an answer.
type Step uint8

// The steps.
const (
	Wait        Step = iota // work goes on
	Recheck                 // work goes on, and a fresh load may show that it has ended
	LoadAfresh              // nothing says how it ended: load the conversation, and decide again
	Store                   // it is whole
	Fail                    // the app gave an error or a notice in its place
	Interrupted             // it ended early
	Replaced                // the page shows another
	Unproved                // it looks whole, and nothing can prove that
	Alarmed                 // an error may have ended it, or taken its place
	Illegible               // it is finished, and cbq cannot read it
	Oversized               // it, or its conversation, is past the size that cbq reads
	Blocked                 // something over the page may be why there is none
	Missing                 // the app is idle, and has none
	NoChatID                // the app has not given its chat an id
)

// Working reports whether the app is still at work on the answer.
func (s Step) Working() bool { return s == Wait || s == Recheck }

// Window is how long the evidence must stand unchanged before its step is taken.
type Window uint8

// The windows. A site's profile gives their lengths.
const (
	AtOnce   Window = iota
	Moment          // for the page to load the record by itself, as it does after an answer
	Steady          // for the page to finish drawing
	Idle            // a long silence
	StableID        // for a new chat to get its id
	Forever
)

// Outcome is what follows from some evidence.
type Outcome struct {
	Step  Step
	After Window
	Proof tasks.Proof // for Store: whose text to take
}

// Decide says what follows from the evidence. No news is never taken for a whole answer.
func Decide(e Evidence) Outcome {
	o := decide(e)
	switch {
	case !e.Unbound, o.Step == Wait:
		return o
	case o.Step == Fail, o.Step == Blocked:
		return Outcome{Step: o.Step, After: max(o.After, Steady)} // the id may still come
	}
	return Outcome{Step: NoChatID, After: StableID}
}

// decide takes the first row that matches.
func decide(e Evidence) Outcome {
	switch {
	case e.says(Failed):
		return Outcome{Step: Fail, After: failureWindow[e.Page]}
	case e.cut() && e.Page == PageWriting:
		return Outcome{Step: Interrupted, After: Steady}
	case e.cut():
		return Outcome{Step: Interrupted}
	case e.Stream == TooLarge, e.Record == TooLarge && e.Stream != Open:
		return Outcome{Step: Oversized}
	case e.Page == PageError && e.loadable() && !e.Fresh:
		return Outcome{Step: LoadAfresh} // a page shows the same when only its connection broke
	case e.Page == PageError && e.Record != Open && e.Record != Background:
		return Outcome{Step: Fail}
	case e.latest() == Finished:
		return serverFinished(e)
	case e.working():
		return working(e)
	}
	return pageAlone(e)
}

// failureWindow lets the page find better words for a failure, or try the send again.
var failureWindow = [...]Window{PageIdle: Steady, PageWriting: Idle, PageFinished: Steady, PageCutOff: Steady, PageError: AtOnce}

func serverFinished(e Evidence) Outcome {
	proof := tasks.ProofStream
	if e.Record == Finished {
		proof = tasks.ProofRecord
	}
	switch {
	case e.Pictures && e.Page == PageWriting:
		return working(e)
	case e.Other && proof == tasks.ProofRecord && !e.Fresh && e.loadable():
		return Outcome{Step: LoadAfresh} // the record may be older than the page
	case e.Other:
		return Outcome{Step: Replaced, After: Steady}
	case e.Page == PageFinished:
		return Outcome{Step: Store, Proof: proof}
	}
	return Outcome{Step: Store, Proof: proof, After: Steady}
}

func working(e Evidence) Outcome {
	switch {
	case !e.loadable() && e.Alarm && !e.says(Open):
		return Outcome{Step: Alarmed, After: Idle} // a page may go on showing Stop after its error
	case !e.loadable():
		return Outcome{Step: Wait, After: Forever}
	case e.Page == PageWriting, e.Stream == Open && e.Page != PageFinished:
		return Outcome{Step: Recheck, After: Idle} // news would come by itself, unless the tab is stuck
	}
	return Outcome{Step: Recheck, After: Steady}
}

// pageAlone decides when nobody is at work, and the server has given no text that can be stored.
func pageAlone(e Evidence) Outcome {
	ended, stale := e.latest() == Unreadable, !e.Fresh && !e.App.DiesWithPage
	switch {
	case e.Blocker != Clear && e.Page == PageIdle, e.Blocker == Barred && stale:
		return Outcome{Step: Blocked, After: Steady}
	case stale && e.Page != PageFinished:
		return Outcome{Step: LoadAfresh, After: Steady}
	case stale && e.Watched && e.Record == Unheard:
		return Outcome{Step: LoadAfresh, After: Moment}
	case stale:
		return Outcome{Step: LoadAfresh}
	case e.OffPage:
		return Outcome{Step: Illegible}
	case e.Notice && !ended, e.ErrorBefore && e.Page == PageIdle:
		return Outcome{Step: Fail, After: Steady}
	case e.Alarm && !ended:
		return Outcome{Step: Alarmed, After: Steady}
	case e.Page != PageFinished, e.Record == Dropped:
		return Outcome{Step: Missing, After: Idle}
	case e.Stump && !ended, e.App.DiesWithPage && e.latest() == Dropped:
		return Outcome{Step: Interrupted, After: Steady}
	case e.App.DiesWithPage && !e.Confirmed && (!e.Watched || e.App.HidesCuts && !ended):
		return Outcome{Step: Unproved, After: Steady}
	}
	return Outcome{Step: Store, Proof: tasks.ProofDOM, After: Steady}
}
