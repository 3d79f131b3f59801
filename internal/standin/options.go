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

// Editor is what the composer is made of.
type Editor string

// The editors besides ProseMirror and its imitation. Lexical and Quill need NodeModules.
const (
	EditorLexical  Editor = "lexical"
	EditorQuill    Editor = "quill"
	EditorTextarea Editor = "textarea"
	EditorBare     Editor = "bare" // a contenteditable that leaves pastes to the browser
)

// Picker is a generation of the model picker.
type Picker string

// The pickers.
const (
	PickerSlider   Picker = ""         // an effort slider, and a list of models behind "Select model"
	PickerMenu     Picker = "menu"     // effort radios, a submenu of models, and a flyout on Pro
	PickerSwitcher Picker = "switcher" // the oldest, above the thread: model rows, and efforts in a flyout
)

// Options shape the page. The zero value is a healthy Classic app.
// The page reads them as JSON, under these same names.
type Options struct {
	Layout Layout
	// NodeModules is a node_modules folder with the real editors. The composer is then ProseMirror, unless Editor says otherwise.
	NodeModules string `json:"-"`
	Editor      Editor
	// NoLiteralMark takes from September's editor the mark of literal text, so that it escapes all Markdown.
	NoLiteralMark bool
	// AlterPrompt makes the page send, and show as the turn, each " as “, which the composer does not show.
	AlterPrompt bool
	// HideStream moves sends to another route and encodes requests and replies differently. HideRecord does the same
	// to the loading of conversations. OpaqueStream does both, so that only the markup is left to read.
	OpaqueStream, HideStream, HideRecord bool
	// TreeRecord loads a conversation as a tree, all at once, and not as a paged list.
	TreeRecord bool
	// ReadLimit answers 429 to a read of a record that follows this many within ReadWindow; 0 is no limit.
	ReadLimit  int
	ReadWindow time.Duration
	// RecordLag answers 404 to reads of a conversation for this long after its first send.
	RecordLag time.Duration

	Code CodeStyle
	// UnitKeys keeps one family of September's role attributes: "content" or "chatgpt". Empty keeps both.
	UnitKeys string
	// TurnTag is the element of a Classic turn: "section" (the default), "article" or "div".
	TurnTag string
	// NoMessageIDs leaves message ids out of the markup, and NoTurnIDs Classic's data-turn-id.
	NoMessageIDs, NoTurnIDs bool
	// Japanese translates the labels. Cyrillic respells all of them, in a way that no profile can know.
	Japanese, Cyrillic bool
	// ChallengeScript makes a working page load a script from /challenge-platform/.
	ChallengeScript bool

	// IDGate keeps a new chat on its provisional route until it opens.
	IDGate *Gate
	// Mounted is how many turns have content at once; 0 is all.
	Mounted int
	// PageSize is how many exchanges load at first and on each scroll to the top. The site's is 10.
	// With 0 the page loads ten, and then the rest without being scrolled.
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
	// EditorLimit does the same to the text with which a turn's editor opens.
	EditorLimit int
	// SendDisabled keeps Send disabled.
	SendDisabled bool

	Picker Picker
	// Models and Efforts are what the picker offers; by default Latest, GPT-5.6 Sol and GPT-5.5, and Instant, Medium,
	// High, Extra High and Pro.
	Models, Efforts []string
	// Model and Effort are chosen at first; by default the first model and the second effort. A choice outlasts reloads.
	Model, Effort string
	// Locked names models and efforts that are shown but cannot be had. Trying a locked effort logs the click "upgrade".
	Locked []string
	// Limited names efforts whose allowance is used up. They join the models as disabled rows, and the slider is disabled on the first step.
	Limited []string
	// PickerForgets undoes a choice when the menu closes.
	PickerForgets bool
	// Mode shows the Chat/Work switch, set at first to "chat" or "work".
	Mode string

	// UploadGates hold back the end of an upload, by file name. Send looks enabled meanwhile, and a click is ignored.
	UploadGates map[string]*Gate `json:"-"`
	// UploadMarkAfter is how late a chip shows that its upload is under way. The site's can be 2.5 seconds.
	UploadMarkAfter time.Duration
	// RefuseFiles names files that the server refuses: the chip goes, and an alert says so.
	RefuseFiles []string
	// RenameUploads turns a.md into a(1).md. A name that was uploaded before is renamed in any case.
	RenameUploads bool
	// PasteChipAt turns a paste of this many characters into a "Pasted text" chip; 0 is never. The site's is about 10,000.
	PasteChipAt int

	Tools ToolOptions
	// TemporaryKeepsRoute leaves a temporary chat on /?temporary-chat=true, as in August. Otherwise its id enters the address.
	TemporaryKeepsRoute bool
	// TemporaryRecord gives a temporary chat's record to the page that has it open. Otherwise that too gets 404.
	TemporaryRecord bool
	// NoTemporary turns a temporary chat's address into that of an ordinary new chat.
	NoTemporary bool

	// OlderSearch gives Classic its older search dialog.
	OlderSearch bool

	// BranchSubmenu puts the branch item under "Open new branch", and BranchNewTab opens the child in a new tab.
	BranchSubmenu, BranchNewTab bool
	// BranchProvisional keeps the child on /c/WEB:... until its first send. IDGate holds it there too.
	BranchProvisional bool

	// Remove and Duplicate name controls that are drawn never, or twice.
	Remove, Duplicate []Control
}

// Control names a part of the page for Options.Remove and Options.Duplicate.
type Control string

// The controls that can be removed or duplicated.
const (
	ControlComposer Control = "composer"
	ControlSend     Control = "send"
	ControlActions  Control = "actions" // the whole bar under an answer
	ControlContinue Control = "continue"
	ControlSidebar  Control = "sidebar"
	ControlEdit     Control = "edit"
	ControlEditSend Control = "edit-send"
	ControlVersions Control = "versions"
	ControlBranch   Control = "branch"
	ControlDivider  Control = "divider"
	ControlArchive  Control = "archive"
)

// gate finds a gate by the name that the page knows it by.
func (o *Options) gate(name string) *Gate {
	return map[string]*Gate{
		"IDGate": o.IDGate, "OlderGate": o.OlderGate, "RestoreGate": o.RestoreGate, "TurnGate": o.TurnGate,
	}[name]
}
