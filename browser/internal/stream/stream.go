// Package stream says what a decoder makes of the request that a chat page sends, the reply that it receives
// and the saved conversations that it loads. Packages chatgpt and openai are the decoders.
//
// It is passive: the caller hands in bytes that the page exchanged anyway. Nothing here is safe
// for concurrent use.
package stream

import (
	"io"
	"strings"
	"unicode"
)

// MaxEventSize is the most bytes that one event may hold. A larger one makes the reply TooLarge.
const MaxEventSize = 16 << 20

// MaxReplySize is the most bytes of one turn's messages that are kept in memory. Past it all of them
// are dropped, and the state says TooLarge.
const MaxReplySize = 32 << 20

// MaxRecordSize is the most bytes of a saved conversation that ParseRecord reads.
const MaxRecordSize = 16 << 20

// Format is one app's way of sending a prompt and streaming the answer.
type Format interface {
	// ParseSend reads a request body, and reports false if it sends no prompt.
	ParseSend(body []byte) (Send, bool)
	// NewReply starts to follow the turn that a send opened.
	NewReply(Send) Reply
	// ParseRecord reads a saved conversation as the page loads it. It reports false for any other
	// body, for one past MaxRecordSize, and in a format whose app keeps none.
	ParseRecord(body []byte) (Record, bool)
}

// Send is a prompt as the page sent it. What a format does not carry is empty.
type Send struct {
	MessageID, ParentID, ConversationID, Model, Text string
	// Attachments holds file names.
	Attachments []string
	// Hints names the tools that were switched on for the prompt.
	Hints []string
}

// Record is a saved conversation, or one page of it.
type Record struct {
	ConversationID, Title string
	// Whole is true if it reaches back to the first turn.
	Whole bool
	// Latest is true if it reaches the newest turn, which an older page does not.
	Latest bool
	// Working is true if the server says that work goes on.
	Working bool
	// Turns holds the current branch, oldest first.
	Turns []Turn
}

// Turn is one prompt in a record, with what answers it.
type Turn struct {
	MessageID, Prompt string
	// AnswerIDs names every message of the assistant and its tools.
	AnswerIDs []string
	State     State
	Text      string
	Sources   []Source
	// Hints is as in Send, but nil if the record does not say.
	Hints []string
	// Plan is that of the turn's research.
	Plan []Step
}

// Source is a web page that an answer cites.
type Source struct{ Title, URL string }

// Step is one step of a plan.
type Step struct {
	Text        string
	Begun, Done bool
}

// Reply gathers one turn's answer from every transport that carries a part of it.
type Reply interface {
	// Body returns a parser for one HTTP response of this turn. It takes any chunking and never
	// fails. A later response may replay the turn or carry on where the one before stopped.
	Body() io.Writer
	// Frame takes any WebSocket text frame of the page. Only this turn's topic counts.
	Frame(payload []byte)
	// State takes no longer for a long answer than for a short one, except once, when it has ended.
	State() State
	// Text returns the Markdown so far: the visible messages, joined by a blank line, with
	// the app's own marks and tags turned into plain Markdown.
	Text() string
	// Sources returns the pages that the text cites, in its order.
	Sources() []Source
}

// Ending says how a turn ended, if it has.
type Ending int

// A closed connection, an end marker and silence all leave a turn Open.
const (
	Open     Ending = iota // no end has been proved
	Finished               // the answer itself says that it is whole
	Cut                    // stopped by a person, a length limit or a filter
	Failed                 // the app reported an error
)

// Task is work that goes on in the background after the turn's last message.
type Task string

// The kinds of background task.
const (
	TaskImage    Task = "image"
	TaskResearch Task = "research"
)

// State is what a stream or a record has shown of a turn so far.
type State struct {
	// Understood is true once the format is recognised, for as long as nothing that could touch
	// the answer is lost. While it is false, Ending is never Finished and the text may be wrong.
	Understood bool
	// Damaged is true if something that could touch the answer was lost or is not understood, as
	// opposed to a format that is not recognised yet. Understood is then false.
	Damaged bool
	// Unknown names the message type, part or tag that caused the damage, if one did.
	Unknown string
	// TooLarge is true once the turn has passed MaxReplySize. It is Damaged then, and has no text.
	TooLarge bool
	// HandedOff is true once the app has said that the answer comes by another transport.
	HandedOff bool
	Ending    Ending
	// Ended is true if the server said that the turn ended properly, even if damage keeps Ending Open.
	Ended bool
	// Stated is true if the turn's last message carries a status at all.
	Stated bool
	// Task is the background task that is still open, if any. Ending is not Finished meanwhile.
	Task Task
	// Research is true if the text is a Deep Research report, which the page does not show as a message.
	Research bool
	// Downgraded is true if the app says that a smaller model answered than was asked for.
	Downgraded bool
	// Images counts the pictures that belong to the answer.
	Images int
	// Activity grows with every event of this turn, thoughts too, but not with pings or heartbeats.
	Activity int
	// AnswerID names the last visible answer message, if there is one.
	AnswerID                     string
	Model, ConversationID, Error string
	// Length is the answer's size in bytes. Marks and tags count as received, not as links.
	Length int
	Limits []Limit
}

// Limit is what remains of one of the account's allowances.
type Limit struct {
	Feature    string
	Remaining  int
	ResetAfter string
}

// Settle lets damage keep a turn from being Finished, and nothing else from being reported.
func (s State) Settle(recognised bool) State {
	s.Unknown = shortName(s.Unknown)
	s.Damaged = s.Damaged || s.Unknown != ""
	s.Understood = recognised && !s.Damaged
	if s.Ended = s.Ending == Finished; s.Ended && !s.Understood {
		s.Ending = Open
	}
	return s
}

// shortName makes a name from the app fit for a log.
func shortName(name string) string {
	const most = 40
	return strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII || !unicode.IsPrint(r) {
			return '?'
		}
		return r
	}, name[:min(len(name), most)])
}
