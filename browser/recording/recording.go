// Package recording makes a file of one round as a page played it, which can be shared and replayed.
//
// Nothing is searched for secrets. All text is masked unless a rule knows it to be the app's own: the prompt, a
// control's label that is made of stock words, and the names that code gives to things. No header is ever read.
package recording

import (
	"bytes"

	"cbq/browser"
	"cbq/browser/site"
)

// Prompt is what a person sends for a recording. It has no sign that a page would draw or escape.
const Prompt = "For a recording of this page, show a Python function of two lines in a code block, and then a small Markdown table"

// Version is that of the file's format.
const Version = 1

// File is a recording. Its addresses have no host.
type File struct {
	Version int     `json:"cbq_recording"`
	Site    string  `json:"site"` // the name of the profile in use
	Prompt  string  `json:"prompt"`
	Stages  []Stage `json:"stages"`

	Sends   []Call   `json:"sends"`         // the requests that held the prompt
	Streams []Call   `json:"streams"`       // event streams that opened after the first of them
	Frames  []string `json:"socket_frames"` // likewise
	Records []Call   `json:"records"`       // what the page loaded that held the prompt
}

// Stage is the page at one moment of the round.
type Stage struct {
	Name    string `json:"name"`
	Address string `json:"address"`
	HTML    string `json:"html"` // of the body
}

// The names of the stages, in their order. Only Answering can come more than once, or not at all.
const (
	Empty     = "empty"
	Typed     = "typed"
	Answering = "answering"
	Finished  = "finished"
)

// The attributes that a recording adds to the markup.
const (
	FieldMark   = "data-recorded-field"   // in which the prompt was typed
	ClickedMark = "data-recorded-clicked" // to send it
)

// Call is a request of the page's, with its response.
type Call struct {
	Path     string `json:"path"`
	Body     string `json:"body,omitempty"`
	Response string `json:"response"`
}

// Traffic is what the page and its server said to each other.
type Traffic struct {
	Sends, Streams, Fetched []browser.Request
	Frames                  []string
}

// File masks the round, which must have been sent.
func (r *Round) File(profile *site.Profile, traffic Traffic) (File, error) {
	m, err := newMask(profile, r.empty, r.typed)
	if err != nil {
		return File{}, err
	}
	f := File{Version: Version, Site: profile.PublicName(), Prompt: Prompt}
	stage := func(name string, frame *browser.Frame) {
		f.Stages = append(f.Stages, Stage{name, m.address(frame.URL), m.markup(frame, r.field)})
	}
	stage(Empty, r.empty)
	stage(Typed, r.typed)
	for _, frame := range r.answering {
		if frame != r.latest {
			stage(Answering, frame)
		}
	}
	stage(Finished, r.latest)

	call := func(request browser.Request) Call {
		return Call{m.code(request.Path), m.body(string(request.Body)), m.body(string(request.Response))}
	}
	for _, request := range traffic.Sends {
		f.Sends = append(f.Sends, call(request))
	}
	for _, request := range traffic.Streams {
		f.Streams = append(f.Streams, call(request))
	}
	for _, frame := range traffic.Frames {
		f.Frames = append(f.Frames, m.body(frame))
	}
	for _, request := range traffic.Fetched {
		if bytes.Contains(request.Response, []byte(Prompt)) {
			f.Records = append(f.Records, call(request))
		}
	}
	return f, nil
}
