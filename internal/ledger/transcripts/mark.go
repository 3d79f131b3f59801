package transcripts

import (
	"context"
	"slices"
	"strconv"

	"cbq/internal/keys"
	"cbq/internal/ledger"
	"cbq/internal/ledger/packed"
)

// Mark is how a forgotten turn is known when the page shows it again. The app still has its text.
type Mark struct {
	MessageID string `json:"message_id,omitempty"`
	Digest    string `json:"digest,omitempty"` // as in Turn
	Prompt    string `json:"prompt,omitempty"` // the SHA-256 of what was sent
}

func (m Mark) fits(e ledger.Entry) bool {
	if m.MessageID != "" && e.Turn.MessageID != "" {
		return m.MessageID == e.Turn.MessageID
	}
	return m.Digest != "" && m.Digest == e.Turn.Digest || m.Prompt != "" && m.Prompt == ledger.Digest([]byte(e.Prompt))
}

// Marked reports whether an entry is the page's copy of a forgotten turn. A job's own entry never is.
func Marked(marks []Mark, e ledger.Entry) bool {
	return e.JobID == "" && slices.ContainsFunc(marks, func(m Mark) bool { return m.fits(e) })
}

// blank is the entry with only what keeps its place in the conversation.
func blank(e ledger.Entry) ledger.Entry {
	return ledger.Entry{Turn: e.Turn, AnswerID: e.AnswerID, Gap: e.Gap, Forgotten: true}
}

func marks(t *ledger.Tx, conversationID string) ([]Mark, error) {
	return ledger.DecodeField(t, keys.Removed, conversationID, []Mark{})
}

// AddMarks remembers forgotten turns of the conversation with this id.
func AddMarks(t *ledger.Tx, conversationID string, more ...Mark) error {
	if conversationID == "" {
		return nil
	}
	marks, err := marks(t, conversationID)
	if err == nil {
		t.SetField(keys.Removed, conversationID, packed.JSON(append(marks, more...)))
	}
	return err
}

// HasForgotten reports whether the page of a conversation shows text that has been forgotten, or may.
func HasForgotten(ctx context.Context, l *ledger.Ledger, conversationID string) bool {
	marks, err := marks(l.Begin(ctx), conversationID)
	return err != nil || len(marks) > 0
}

// WithoutForgotten returns a copy of entries that were read from the page, in which forgotten turns are blank.
func WithoutForgotten(t *ledger.Tx, c *ledger.Conversation, entries []ledger.Entry) ([]ledger.Entry, error) {
	if len(entries) == 0 {
		return nil, nil
	}
	marks, err := marks(t, c.ID)
	if err != nil {
		return nil, err
	}
	entries = slices.Clone(entries)
	for i, e := range entries {
		if Marked(marks, e) {
			entries[i] = blank(e)
		}
	}
	return entries, nil
}

// Left is a transcript, with the entries that have left it, while some of them are being forgotten.
type Left struct {
	entries, replaced []ledger.Entry
	blanked           []int  // the places of the entries that have changed
	Marks             []Mark // of those, and of the replaced ones that are gone
}

// ForgetTurns works out what is left of a conversation without the entries that are chosen. It writes nothing.
func ForgetTurns(t *ledger.Tx, c *ledger.Conversation, chosen func(ledger.Entry) bool) (left Left, err error) {
	if left.entries, err = t.Ledger.Transcript(t.Ctx, c.Key, 0); err != nil {
		return left, err
	}
	goes := func(e ledger.Entry) bool {
		if e.Forgotten || !chosen(e) {
			return false
		}
		left.Marks = append(left.Marks, Mark{MessageID: e.Turn.MessageID, Digest: e.Turn.Digest})
		return true
	}
	for i, e := range left.entries {
		if goes(e) {
			left.entries[i], left.blanked = blank(e), append(left.blanked, i)
		}
	}
	left.replaced = slices.DeleteFunc(slices.Clone(*t.Replaced.Edit(t, c.Key)), goes)
	return left, t.Unread
}

// Empty reports whether no text is left.
func (left Left) Empty() bool {
	return len(left.replaced) == 0 && !slices.ContainsFunc(left.entries, func(e ledger.Entry) bool { return !e.Forgotten })
}

// StoreTurns writes what ForgetTurns has left.
func StoreTurns(t *ledger.Tx, c *ledger.Conversation, left Left) {
	for _, i := range left.blanked {
		t.Write("LSET", keys.Transcript(c.Key), strconv.Itoa(i), packed.JSON(left.entries[i]))
	}
	*t.Replaced.Edit(t, c.Key) = left.replaced
	c.Title = "" // the app makes it from the text
	c.Revision++
}
