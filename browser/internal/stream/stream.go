// Package stream decodes the request that a chat page sends and the reply that it receives.
//
// It is passive: the caller hands in bytes that the page exchanged anyway. Nothing here is safe
// for concurrent use.
package stream

import "io"

// MaxEventSize is the most bytes that one event may hold. A larger one is discarded, and the reply
// then counts as not understood.
const MaxEventSize = 16 << 20

// Format is one app's way of sending a prompt and streaming the answer.
type Format interface {
	// ParseSend reads a request body, and reports false if it sends no prompt.
	ParseSend(body []byte) (Send, bool)
	// NewReply starts to follow the turn that a send opened.
	NewReply(Send) Reply
}

// Lookup returns the format named "chatgpt" or "openai".
func Lookup(name string) (Format, bool) {
	switch name {
	case "chatgpt":
		return chatGPT{}, true
	case "openai":
		return openAI{}, true
	}
	return nil, false
}

// Send is a prompt as the page sent it. What a format does not carry is empty.
type Send struct {
	MessageID, ParentID, ConversationID, Model, Text string
	// Attachments holds file names.
	Attachments []string
}

// Reply gathers one turn's answer from every transport that carries a part of it.
type Reply interface {
	// Body returns a parser for one HTTP response of this turn. It takes any chunking and never
	// fails. A later response may replay the turn or carry on where the one before stopped.
	Body() io.Writer
	// Frame takes any WebSocket text frame of the page. Only this turn's topic counts.
	Frame(payload []byte)
	// State takes no longer for a long answer than for a short one.
	State() State
	// Text returns the Markdown so far: the visible messages, joined by a blank line, with
	// citation marks turned into links or plain text.
	Text() string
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

// String returns the ending's name in lower case.
func (e Ending) String() string {
	switch e {
	case Open:
		return "open"
	case Finished:
		return "finished"
	case Cut:
		return "cut"
	case Failed:
		return "failed"
	}
	return "unknown"
}

// State is what the stream has shown so far.
type State struct {
	// Understood is true once the format is recognised, for as long as nothing that could touch
	// the answer is lost. While it is false, Ending is never Finished and the text may be wrong.
	Understood bool
	// HandedOff is true once the app has said that the answer comes by another transport.
	HandedOff bool
	Ending    Ending
	// AnswerID names the last visible answer message, if there is one.
	AnswerID                     string
	Model, ConversationID, Error string
	// Length is the answer's size in bytes. Citation marks count as received, not as links.
	Length int
	Limits []Limit
}

// Limit is what remains of one of the account's allowances.
type Limit struct {
	Feature    string
	Remaining  int
	ResetAfter string
}
