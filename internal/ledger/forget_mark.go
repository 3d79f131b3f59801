package ledger

import (
	"context"
	"slices"
	"strconv"

	"cbq/internal/keys"
	"cbq/internal/ledger/packed"
)

// mark is how a forgotten turn is known when the page shows it again. The app still has its text.
type mark struct {
	MessageID string `json:"message_id,omitempty"`
	Digest    string `json:"digest,omitempty"` // as in Turn
	Prompt    string `json:"prompt,omitempty"` // the SHA-256 of what was sent
}

func (m mark) fits(e Entry) bool {
	if m.MessageID != "" && e.Turn.MessageID != "" {
		return m.MessageID == e.Turn.MessageID
	}
	return m.Digest != "" && m.Digest == e.Turn.Digest || m.Prompt != "" && m.Prompt == digest([]byte(e.Prompt))
}

// marked reports whether an entry is the page's copy of a forgotten turn. A job's own entry never is.
func marked(marks []mark, e Entry) bool {
	return e.JobID == "" && slices.ContainsFunc(marks, func(m mark) bool { return m.fits(e) })
}

// blank is the entry with only what keeps its place in the conversation.
func (e Entry) blank() Entry {
	return Entry{Turn: e.Turn, AnswerID: e.AnswerID, Gap: e.Gap, Forgotten: true}
}

func (t *tx) marks(conversationID string) ([]mark, error) {
	return decodeField(t, keys.Removed, conversationID, []mark{})
}

func (t *tx) addMarks(conversationID string, more ...mark) error {
	if conversationID == "" {
		return nil
	}
	marks, err := t.marks(conversationID)
	if err == nil {
		t.SetField(keys.Removed, conversationID, packed.JSON(append(marks, more...)))
	}
	return err
}

// HasForgotten reports whether the page of a conversation shows text that has been forgotten, or may.
func (l *Ledger) HasForgotten(ctx context.Context, conversationID string) bool {
	marks, err := l.begin(ctx).marks(conversationID)
	return err != nil || len(marks) > 0
}

// withoutForgotten returns a copy of entries that were read from the page, in which forgotten turns are blank.
func (t *tx) withoutForgotten(c *Conversation, entries []Entry) ([]Entry, error) {
	if len(entries) == 0 {
		return nil, nil
	}
	marks, err := t.marks(c.ID)
	if err != nil {
		return nil, err
	}
	entries = slices.Clone(entries)
	for i, e := range entries {
		if marked(marks, e) {
			entries[i] = e.blank()
		}
	}
	return entries, nil
}

// turns is a transcript, with the entries that have left it, while some of them are being forgotten.
type turns struct {
	entries, replaced []Entry
	blanked           []int  // the places of the entries that have changed
	marks             []mark // of those, and of the replaced ones that are gone
}

// forgetTurns works out what is left of a conversation without the entries that are chosen. It writes nothing.
func (t *tx) forgetTurns(c *Conversation, chosen func(Entry) bool) (left turns, err error) {
	if left.entries, err = t.l.Transcript(t.ctx, c.Key, 0); err != nil {
		return left, err
	}
	goes := func(e Entry) bool {
		if e.Forgotten || !chosen(e) {
			return false
		}
		left.marks = append(left.marks, mark{MessageID: e.Turn.MessageID, Digest: e.Turn.Digest})
		return true
	}
	for i, e := range left.entries {
		if goes(e) {
			left.entries[i], left.blanked = e.blank(), append(left.blanked, i)
		}
	}
	left.replaced = slices.DeleteFunc(slices.Clone(*t.replaced.edit(t, c.Key)), goes)
	return left, t.unread
}

func (left turns) empty() bool {
	return len(left.replaced) == 0 && !slices.ContainsFunc(left.entries, func(e Entry) bool { return !e.Forgotten })
}

func (t *tx) storeTurns(c *Conversation, left turns) {
	for _, i := range left.blanked {
		t.Write("LSET", keys.Transcript(c.Key), strconv.Itoa(i), packed.JSON(left.entries[i]))
	}
	*t.replaced.edit(t, c.Key) = left.replaced
	c.Title = "" // the app makes it from the text
	c.Revision++
}
