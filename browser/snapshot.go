package browser

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/chromedp/cdproto/page"

	"cbq/browser/site"
	"cbq/tasks"
)

// Turn identifies a user's turn. A page may offer neither id.
type Turn struct {
	MessageID string `json:"messageId"`
	TurnID    string `json:"turnId"`
	Digest    string `json:"digest"` // of its text as the page shows it
}

// Is reports whether two readings are of the same turn, by the rule of sameTurn in js/read/thread.js.
// A commit must apply it inside the page, so it stands in both languages; TestSameTurnAsInThePage ties the two.
func (t Turn) Is(other Turn) bool {
	if t.MessageID != "" && other.MessageID != "" {
		return t.MessageID == other.MessageID
	}
	return t.TurnID == other.TurnID && t.Digest == other.Digest && t.Digest != ""
}

// Exchange is a user's turn with whatever answers it.
type Exchange struct {
	Turn   Turn
	Hollow bool   // the page keeps its place but not its content
	Prompt string // if the query asked for text
	Folded bool   // the page shows only the start of the prompt
	Drawn  bool   // the page draws the prompt as Markdown
	Pasted bool   // the prompt is an attachment of pasted text

	AnswerIDs      []string
	ConversationID string   // if the answer's markup names it
	Finished       bool     // it has the marks of a finished answer, which can show early
	Signature      string   // changes with the text of a finished answer
	Length         int      // of its text, finished or not
	Short          string   // that text, or whatever stands in its place, if it is short
	Error          string   // the app's own error, in place of an answer
	Alarm          Alarm    // what only looks like one
	Stopped        bool     // Stop was pressed on it
	HTML           []string // the answer's parts, if the query asked for them
}

// AnswerID is the id of the answer's last message, if the page has one.
func (ex *Exchange) AnswerID() string {
	if len(ex.AnswerIDs) == 0 {
		return ""
	}
	return ex.AnswerIDs[len(ex.AnswerIDs)-1]
}

// Markdown rebuilds the answer of an exchange that was read with its HTML.
func (ex *Exchange) Markdown(profile *site.Profile) (string, error) {
	var parts []string
	for _, html := range ex.HTML {
		document, err := profile.Converter.Convert(html)
		if err != nil {
			return "", &Trouble{tasks.CodeAnswerUnreadable, "The answer is finished, but the page does not show all of it: " + err.Error() + "."}
		}
		if document.Markdown != "" {
			parts = append(parts, document.Markdown)
		}
	}
	return strings.Join(parts, "\n\n"), nil
}

// Blocker is something that stands between cbq and the composer.
type Blocker struct {
	Code     tasks.Code
	What     string
	Text     string
	Closable bool // the profile names a Close control for it
}

// Bars reports whether the blocker is a notice that is meant to stop us, which another tab would only sidestep.
func (b *Blocker) Bars() bool { return b != nil && !b.Closable && b.Code != tasks.CodeUIBlocked }

// Mute reports whether the blocker says nothing, like the veil that some apps draw over the composer while they take a prompt.
func (b *Blocker) Mute() bool { return b.Code == tasks.CodeUIBlocked && b.Text == "" }

// Trouble explains the blocker to a person.
func (b *Blocker) Trouble() *Trouble {
	says := ""
	if b.Text != "" {
		says = fmt.Sprintf(" (%q)", b.Text)
	}
	return troublef(b.Code, "The page shows %s%s. Deal with it in the browser; the job then goes on by itself.", b.What, says)
}

// Query says what a look is to include. Of the thread it reads back to Since if that is set, and otherwise
// the last Tail exchanges; 0 stands for all that are mounted, as does a Since that is not found.
type Query struct {
	Since Turn `json:"since,omitzero"`
	Tail  int  `json:"tail"`
	Text  bool `json:"text"`
	HTML  bool `json:"html"`
	Draft bool `json:"draft"`
	Chats bool `json:"chats"`
	// Disarm makes every commit that is still on its way refuse, so that the view's ClickedRound is final.
	Disarm       bool `json:"disarm"`
	LatestCommit bool `json:"latestCommit"`
	Lineage      bool `json:"lineage"`
	// CoverIfIdle looks for an unknown overlay, which costs the page a layout, only while the app is neither
	// writing nor, in a query without Text, done with its last turn.
	CoverIfIdle bool `json:"coverIfIdle"`
	// Expect puts the look off until the page shows this, for a moment at most.
	Expect Expectation `json:"expect,omitzero"`
}

// Expectation is something that a page is about to show.
type Expectation string

// The expectations of js/read/expect.js.
const (
	ExpectTurn Expectation = "turn" // one after the query's Since
	ExpectIdle Expectation = "idle" // no sign of writing
)

// Snapshot is the page at one instant. Off the site it has only URL, Title and Route.
type Snapshot struct {
	URL, Title string
	Route      site.Route `json:"-"`
	Document   string     // a random id that lasts as long as the document
	TabChat    string     `json:"-"` // where a chat may have no address, the id that one in this document has

	Exchanges  []Exchange
	Whole      bool // Exchanges starts with the first that is mounted
	Generating bool
	Stale      bool      // the page is behind its server, and must be loaded again before it is used
	WroteFrom  time.Time `json:"-"` // when a look last found that an idle page had begun to write
	WroteAt    time.Time `json:"-"` // when a look last found the app writing in this document, if one has
	CutOff     bool      // the app offers to continue its last answer
	Blocker    *Blocker
	Chats      []string // the ids of the newest conversations, newest first

	Composers   int
	Archived    bool   // the page offers to take its conversation out of the archive, and has no composer
	Draft       string // unless it is ours
	DraftIsOurs bool   // it is exactly what Type put there
	Mismatch    string // or else where it first differs from that, in words that quote neither
	Sends       int
	SendEnabled bool
	Chips       []Chip   // with the draft
	Alerts      []string // likewise
	Picker      string   // what the closed model picker says
	Editing     bool     // a turn's editor is open

	Tools       []string          // those that are on, with the draft
	ToolNotices map[string]string // by tool, a notice that it is used up, which is no Blocker

	BranchedFrom string // the parent's address, if the query asked for lineage
	UTCOffset    int    // of the browser's clock, in seconds

	ClickedRound string // the latest round whose draft was sent from this document
	Touched      bool   // a person has acted on the page since then
	LatestCommit Commit
}

// Last returns the newest exchange, or nil.
func (v *Snapshot) Last() *Exchange {
	if len(v.Exchanges) == 0 {
		return nil
	}
	return &v.Exchanges[len(v.Exchanges)-1]
}

// Index returns the place of a turn among the exchanges, or -1.
func (v *Snapshot) Index(turn Turn) int {
	for i := len(v.Exchanges) - 1; i >= 0; i-- {
		if v.Exchanges[i].Turn.Is(turn) {
			return i
		}
	}
	return -1
}

// Shows reports whether both the route and the thread's own markup are those of a conversation.
func (v *Snapshot) Shows(id string) bool {
	if tasks.IsTabChat(id) {
		return v.TabChat == id
	}
	for _, ex := range v.Exchanges {
		if ex.ConversationID != "" && ex.ConversationID != id {
			return false
		}
	}
	return v.Route == site.Route{Place: site.Conversation, ID: id}
}

// Drawn reports whether the page has got past loading: it shows a chat, or something in the way of one.
func (v *Snapshot) Drawn() bool {
	switch {
	case v.Blocker != nil, !v.Route.Place.OnSite():
		return true
	case v.Route.Place == site.Conversation:
		return (v.Composers > 0 || v.Archived) && v.Last() != nil && !v.Last().Hollow
	}
	return v.Composers > 0
}

// OutrankedError means that the page carries a later fence of the same ledger.
type OutrankedError struct{ Token int64 }

func (e *OutrankedError) Error() string { return "the page carries a later worker's fence" }

// Snapshot reads the page, and raises the connection's fence if it has one.
func (t *Tab) Snapshot(ctx context.Context, q Query) (*Snapshot, error) {
	if t.crashed.Load() {
		return &Snapshot{Route: site.Route{Place: site.Blank}}, nil
	}
	args := struct {
		Query
		Fence *Fence `json:"fence,omitempty"`
	}{q, t.browser.fence}
	var seen struct {
		Snapshot
		Outranked int64
	}
	err := t.call(ctx, "snapshot", args, &seen)
	// A look is safe to repeat, and a page that is loading may change its document more than once.
	for tries := 0; errors.Is(err, ErrChanged) && tries < 3 && t.ctx.Err() == nil && !t.crashed.Load(); tries++ {
		err = t.call(ctx, "snapshot", args, &seen)
	}
	switch {
	case err != nil:
		return nil, err
	case seen.Outranked > 0:
		return nil, &OutrankedError{seen.Outranked}
	case seen.Outranked < 0:
		return nil, troublef(tasks.CodeBrowserLaneBusy, "A cbq worker that uses another Redis is working in this browser.")
	}
	view, profile := &seen.Snapshot, t.browser.profile
	t.place(view)
	links := view.Chats
	view.Chats = nil
	for _, link := range links {
		if id := profile.Route(link).ID; id != "" {
			view.Chats = append(view.Chats, id)
		}
	}
	return view, nil
}

// writing is what the looks at one document have seen of the app at work.
type writing struct {
	document string
	idle     bool // at the latest look
	from, at time.Time
}

// place adds to a view what the page itself cannot say.
func (t *Tab) place(view *Snapshot) {
	view.Route = t.browser.profile.Route(view.URL)
	for i := range view.Exchanges {
		view.Exchanges[i].ConversationID = t.browser.profile.TagID(view.Exchanges[i].ConversationID)
	}
	t.nameTabChat(view)
	if view.Document != t.writing.document {
		t.writing = writing{document: view.Document}
	}
	if view.Generating {
		if t.writing.at = time.Now(); t.writing.idle {
			t.writing.from = t.writing.at
		}
	}
	t.writing.idle = !view.Generating && view.Drawn()
	view.WroteFrom, view.WroteAt = t.writing.from, t.writing.at
}

// Evidence returns the page's HTML around its latest turns, without scripts or hidden fields, and a PNG, as far as the
// tab gives them. Neither shows the titles of other conversations.
func (t *Tab) Evidence(ctx context.Context) (html string, shot []byte) {
	var seen struct {
		HTML string
		Clip *page.Viewport
	}
	_ = t.call(ctx, "evidence", nil, &seen) // off the site there is only the picture
	if t.away.Load() && t.browser.everyday {
		return "", nil
	}
	taken, _ := send(ctx, t, page.CaptureScreenshot, page.CaptureScreenshotParams{OptimizeForSpeed: new(true), Clip: seen.Clip})
	return seen.HTML, taken.Data
}
