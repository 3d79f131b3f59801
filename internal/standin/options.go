package standin

import "time"

// Layout is one of the two generations of ChatGPT's markup.
type Layout string

// The layouts. The zero value means Classic.
const (
	Classic   Layout = "classic"
	September Layout = "september"
)

// CodeStyle is a way to draw a code block.
type CodeStyle string

// The code styles. Each has a header with the language and a Copy button.
const (
	CodePlain   CodeStyle = ""        // a code element
	CodeEditor  CodeStyle = "editor"  // CodeMirror: spans and br (Classic), or one element per line (September)
	CodeVirtual CodeStyle = "virtual" // as CodeEditor, but September mounts only 36 lines at a time
)

// Options shape the page. The zero value is a healthy Classic app.
// The page reads them as JSON, under these same names.
type Options struct {
	Layout Layout
	// NodeModules is a node_modules folder with ProseMirror, which then runs the composer.
	NodeModules string `json:"-"`
	// OpaqueStream moves sends to another route and encodes requests and replies differently.
	OpaqueStream bool
	Code         CodeStyle
	// UnitKeys keeps one family of September's role attributes: "content" or "chatgpt". Empty keeps both.
	UnitKeys string
	// TurnTag is the element of a Classic turn: "section" (the default), "article" or "div".
	TurnTag string
	// NoMessageIDs leaves message ids out of the markup, and NoTurnIDs Classic's data-turn-id.
	NoMessageIDs, NoTurnIDs bool
	// Japanese translates the labels.
	Japanese bool
	// ChallengeScript makes a working page load a script from /challenge-platform/.
	ChallengeScript bool

	// ThreadGate holds back a conversation's turns after its shell is drawn.
	ThreadGate *Gate
	// IDGate keeps a new chat on its provisional route until it opens.
	IDGate *Gate
	// Mounted is how many turns have content at once; 0 is all.
	Mounted int
	// PageSize is how many exchanges load at first and on each scroll to the top; 0 is all.
	PageSize int
	// OlderGate holds back each page of older turns.
	OlderGate *Gate
	// FoldAt folds prompts of more characters than this behind "Show more"; 0 is never.
	FoldAt int

	// RestoreDraft is put into the composer after each load, once RestoreAfter has passed and RestoreGate is open.
	RestoreDraft string
	RestoreAfter time.Duration
	RestoreGate  *Gate
	// IgnoreSend makes Send and Enter do nothing but log ClickIgnoredSend.
	IgnoreSend bool
	// TurnGate lets a send reach the server while the page shows nothing of it, and keeps the draft, until it opens.
	TurnGate *Gate
	// DraftLimit cuts the draft to this many characters; 0 is no limit.
	DraftLimit int
	// SendDisabled keeps Send disabled.
	SendDisabled bool

	// Remove and Duplicate name controls that are drawn never, or twice.
	Remove, Duplicate []Control
}

// Control names a part of the page for Options.Remove and Options.Duplicate.
type Control string

// The controls that can be removed or duplicated.
const (
	ControlComposer   Control = "composer"
	ControlSend       Control = "send"
	ControlStop       Control = "stop"
	ControlCopy       Control = "copy"
	ControlClose      Control = "close"
	ControlNewChat    Control = "new-chat"
	ControlSidebar    Control = "sidebar"
	ControlPicker     Control = "picker"
	ControlFileInput  Control = "file-input"
	ControlSearch     Control = "search"
	ControlEdit       Control = "edit"
	ControlEditSend   Control = "edit-send"
	ControlVersions   Control = "versions"
	ControlRegenerate Control = "regenerate"
	ControlMore       Control = "more"
	ControlBranch     Control = "branch"
	ControlDivider    Control = "divider"
)

// gate finds a gate by the name that the page knows it by.
func (o *Options) gate(name string) *Gate {
	return map[string]*Gate{
		"IDGate": o.IDGate, "OlderGate": o.OlderGate, "RestoreGate": o.RestoreGate, "TurnGate": o.TurnGate,
	}[name]
}
