// Package transcript turns the ledger's transcripts into Markdown files, exports and summaries.
package transcript

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"cbq/internal/ledger"
	"cbq/internal/ledger/inspect"
)

// Whole reports whether no turn, and no part of one, is missing up to the last entry.
func Whole(entries []ledger.Entry) bool {
	return !slices.ContainsFunc(entries, func(e ledger.Entry) bool { return e.Gap || e.Partial })
}

// Document is a conversation as it is exported.
type Document struct {
	ID       string     `json:"conversation_id"`
	Alias    string     `json:"alias"`
	Title    string     `json:"title"`
	URL      string     `json:"url"`
	Whole    bool       `json:"whole"`
	SyncedAt *time.Time `json:"synced_at"`
	Turns    []Turn     `json:"turns"`
	Replaced []Turn     `json:"replaced"` // turns that the page no longer has
}

// Turn is a prompt and its answer as they are exported.
type Turn struct {
	Prompt    string `json:"prompt"`
	Answer    string `json:"answer"`
	Error     string `json:"error,omitempty"`
	JobID     string `json:"job_id,omitempty"`
	MessageID string `json:"message_id,omitempty"`
	AnswerID  string `json:"answer_id,omitempty"`
	Partial   bool   `json:"partial,omitempty"`
	GapBefore bool   `json:"gap_before,omitempty"`
	Forgotten bool   `json:"forgotten,omitempty"`
}

// NewDocument takes a reading of a whole transcript.
func NewDocument(r *ledger.Reading, replaced []ledger.Entry) Document {
	d := Document{ID: r.ID, Alias: r.Alias, Title: r.Title, URL: r.URL, Whole: Whole(r.Entries), Turns: turnsOf(r.Entries), Replaced: turnsOf(replaced)}
	if !r.SyncedAt.IsZero() {
		d.SyncedAt = &r.SyncedAt
	}
	return d
}

func turnsOf(entries []ledger.Entry) []Turn {
	turns := make([]Turn, len(entries))
	for i, e := range entries {
		turns[i] = Turn{e.Prompt, e.Answer, e.Error, e.JobID, e.Turn.MessageID, e.AnswerID, e.Partial, e.Gap, e.Forgotten}
	}
	return turns
}

// Markdown is the document for people.
func (d Document) Markdown() string {
	return fmt.Sprintf("# %s\n\n%s", d.name(), d.facts()) + sections(d.Turns, 0)
}

func (d Document) name() string { return oneLine(cmp.Or(d.Title, d.Alias, "Conversation "+d.ID)) }

func (d Document) facts() string {
	text := "- Conversation: " + d.ID + "\n"
	if d.Alias != "" {
		text += "- Alias: " + d.Alias + "\n"
	}
	if d.URL != "" {
		text += "- Address: " + d.URL + "\n"
	}
	text += fmt.Sprintf("- Turns: %d\n", len(d.Turns))
	if !d.Whole {
		text += "- **Incomplete**: turns, or parts of them, may be missing. `cbq sync` reads them from the page.\n"
	}
	return text + "\n"
}

// sections draws turns that follow so many others.
func sections(turns []Turn, before int) string {
	var text strings.Builder
	block := func(content string) {
		if content != "" {
			text.WriteString(strings.TrimSuffix(content, "\n") + "\n\n")
		}
	}
	for i, turn := range turns {
		if turn.GapBefore {
			block("> **Incomplete:** turns may be missing here. `cbq sync` reads them from the page.")
		}
		block(fmt.Sprintf("## Prompt %d", before+i+1))
		if turn.Forgotten {
			block("> **Forgotten:** this turn's text was removed with `cbq forget`.")
			continue
		}
		block(turn.Prompt)
		block(fmt.Sprintf("## Answer %d", before+i+1))
		block(turn.Answer)
		if turn.Error != "" {
			block("> **The app showed an error:** " + oneLine(turn.Error))
		}
		if turn.Partial {
			block("> **Incomplete:** the page did not show all of this turn.")
		}
	}
	return text.String()
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// Read exports the conversation with this key.
func Read(ctx context.Context, view inspect.View, key string) (Document, error) {
	reading, err := view.Read(ctx, key, 0)
	if err != nil {
		return Document{}, err
	}
	replaced, err := view.Replaced(ctx, key)
	return NewDocument(reading, replaced), err
}
