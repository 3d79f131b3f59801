package ledger

import (
	"time"

	"cbq/tasks"
)

// Conversation is a conversation with all that the ledger keeps about it.
type Conversation struct {
	tasks.Conversation

	Key        string `json:"key"`                   // the ledger's name for it, which it has before it has an id
	Last       Turn   `json:"last,omitzero"`         // the last turn of its transcript
	Base       Turn   `json:"base,omitzero"`         // for a branch, the last turn that it took from its parent; its transcript starts after that
	LastAnswer string `json:"last_answer,omitempty"` // the message id of that turn's answer

	Reached int64 `json:"reached,omitempty"` // the Seq of the latest follow-up that has been sent

	Title    string    `json:"title,omitempty"` // as the latest sync saw it
	SyncedAt time.Time `json:"synced_at,omitzero"`
	Revision int       `json:"revision,omitempty"` // counts the changes to its transcript other than new turns at the end
	Replaced int       `json:"replaced,omitempty"` // counts the entries that have left its transcript
}

// Entry is one prompt and its answer in a transcript.
type Entry struct {
	Turn     Turn   `json:"turn"`
	AnswerID string `json:"answer_id,omitempty"`
	JobID    string `json:"job_id,omitempty"` // empty for a turn that cbq did not send
	Prompt   string `json:"prompt"`
	Answer   string `json:"answer"`
	Partial  bool   `json:"partial,omitempty"` // the page did not show all of it
	Error    string `json:"error,omitempty"`   // what the app showed in place of an answer
	Gap      bool   `json:"gap,omitempty"`     // turns may be missing before it

	Forgotten bool `json:"forgotten,omitempty"` // a person had its text removed
}

// Turn identifies a user's turn on the page. A page may offer neither id.
type Turn struct {
	MessageID string `json:"message_id,omitempty"`
	TurnID    string `json:"turn_id,omitempty"`
	Digest    string `json:"digest,omitempty"` // of its text as the page shows it
}
