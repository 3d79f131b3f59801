package ledger

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	"cbq/internal/ledger/packed"
	"cbq/tasks"
)

// Record is a job with all that the ledger keeps about it.
type Record struct {
	tasks.Job
	Dependence

	Seq             int64           `json:"-"`                 // its place in the order of all jobs
	ConversationKey string          `json:"thread,omitempty"`  // the key of its conversation
	Control         bool            `json:"control,omitempty"` // it goes ahead of the lane's jobs and never holds the lane
	Args            json.RawMessage `json:"args,omitempty"`    // the arguments of its action
	Failure         tasks.Code      `json:"failure,omitempty"` // the code with which it needs a person, or did when it was skipped
	Attempt         Attempt         `json:"attempt,omitzero"`

	Urgent                bool    `json:"urgent,omitempty"`   // it goes ahead of the lane's jobs, and holds the lane only with an open round
	Delayed               bool    `json:"delayed,omitempty"`  // NotBefore has yet to come
	HoldsConversationOnly bool    `json:"aside,omitempty"`    // its hold is of its conversation only
	ByAlias               bool    `json:"by_alias,omitempty"` // it named its conversation by the alias
	Limit                 Limit   `json:"limit,omitzero"`
	Ladder                *Ladder `json:"ladder,omitempty"`

	DueAt *time.Time `json:"due_at,omitempty"` // when a hold of its conversation only is looked at again

	Unlisted   bool `json:"unlisted,omitempty"`    // its row is no longer among its batch's results
	Removed    bool `json:"removed,omitempty"`     // and it ends as soon as no answer is under way
	StopsChain bool `json:"stops_chain,omitempty"` // it was skipped for its failure, and so are later steps of its conversation

	Project string `json:"project,omitempty"` // the address at which it starts its conversation

	Repair int `json:"repair,omitempty"` // which repair its next or open round is; 0 for the prompt itself

	ArchiveTask string `json:"archive_task,omitempty"` // the task that its end added, to archive its conversation

	Events []tasks.Event `json:"events,omitempty"` // the latest of its journal, without its id

	stored string // the form in which it was read from the ledger, if it was

	filled, repairText string // long texts: the prompt once it is filled in, and what the latest repair says
}

// Attempt is what a successor needs to settle the job's latest round.
type Attempt struct {
	Tab      string   `json:"tab,omitempty"`
	Document string   `json:"document,omitempty"` // the random id of the document that was typed into
	NewChat  bool     `json:"new_chat,omitempty"`
	Baseline Turn     `json:"baseline,omitzero"` // the last turn before ours
	Chats    []string `json:"chats,omitempty"`   // for a new chat, the newest chats before ours
	Turn     Turn     `json:"turn,omitzero"`     // ours, as far as it is known

	Interrupted   bool   `json:"interrupted,omitempty"` // the answer was seen to end early, however finished it looks
	Renewed       bool   `json:"renewed,omitempty"`     // and the app was then seen at work on it again
	UserConfirmed bool   `json:"vouched,omitempty"`     // a person says that the prompt was sent
	Candidate     string `json:"candidate,omitempty"`   // the conversation in which to look for a new chat's turn, or a branch's child
	Kept          bool   `json:"kept,omitempty"`        // its turn was on the page when it met a limit
	Refused       bool   `json:"refused,omitempty"`     // or the app was seen to turn it away
	LimitExpired  bool   `json:"outwaited,omitempty"`   // its turn has no answer, though the limit that it met has reset
	Downgraded    bool   `json:"downgraded,omitempty"`  // a lesser model answered

	Looks int `json:"looks,omitempty"` // how often its research was found still at work

	Objection tasks.Code   `json:"objection,omitempty"` // a hold whose cause a later look might not see again
	Waived    []tasks.Code `json:"waived,omitempty"`    // the holds under which a person said to take the answer

	Model    string `json:"model,omitempty"` // as the picker was read back
	FellBack bool   `json:"fell_back,omitempty"`

	Replaces Turn     `json:"replaces,omitzero"` // for an edit, the turn as it was
	Version  int      `json:"version,omitempty"` // and how many versions it had
	Tabs     []string `json:"tabs,omitempty"`    // for a branch, the tabs before the click
}

// Waives reports whether a person has overruled the check that gives this code.
func (a Attempt) Waives(code tasks.Code) bool { return slices.Contains(a.Waived, code) }

// Objected reports whether only a person's word can lift the round's hold.
func (a Attempt) Objected() bool {
	return a.Objection != "" && !a.Waives(a.Objection) || a.Downgraded && !a.Waives(tasks.CodeModelDowngraded)
}

// Limit is the latest usage limit that a job has met.
type Limit struct {
	Active bool      `json:"active,omitempty"` // the page has yet to be looked at after Until
	Until  time.Time `json:"until"`
	Stated bool      `json:"stated,omitempty"` // the app named that time
	Count  int       `json:"count"`
}

// Over reports whether nothing more will happen to the job unless a person asks for it.
func (r *Record) Over() bool {
	return r.Status.Ended() || r.OneOff() && r.Status == tasks.StatusFailed
}

// Followed reports whether a worker, if there is one, watches the job's answer without a break.
func (r *Record) Followed() bool {
	return r.Status == tasks.StatusRunning || r.Code == tasks.CodeResponseTimeout || r.Code == tasks.CodeAnswerStalled
}

// OneOff reports whether the job belongs to a command that wants it now, and has no place in the queue.
func (r *Record) OneOff() bool { return r.Control || r.Urgent }

// decodeRecord returns nil if there is no such job.
func decodeRecord(stored string) (*Record, error) {
	if stored == "" {
		return nil, nil
	}
	doc := strings.TrimLeft(stored, "0123456789")
	r := &Record{stored: doc}
	r.Seq, _ = strconv.ParseInt(stored[:len(stored)-len(doc)], 10, 64)
	if err := packed.Decode(doc, r); err != nil {
		return nil, err
	}
	return r, nil
}

// doc is the stored form of the record, which is without its long texts.
func (r *Record) doc() string {
	whole := r.Job
	defer func() { r.Job = whole }()
	r.Prompt, r.Answer, r.PartialAnswer, r.SentPrompt = "", "", "", ""
	r.Schema, r.Data, r.Sources, r.Amendments = nil, nil, nil, nil
	return packed.Encode(r)
}

// Texts are a job's long texts, but for its prompt.
type Texts struct {
	Answer     string            `json:"answer"`
	Partial    string            `json:"partial"`
	Schema     string            `json:"schema"`
	Data       string            `json:"data"`
	Filled     string            `json:"filled"` // the prompt once it is filled in
	Repair     string            `json:"repair"` // what the latest repair says
	Sources    []tasks.Source    `json:"sources"`
	Amendments []tasks.Amendment `json:"amendments"`
}

// TextsOf loads a job's texts, to be read or changed.
func (t *Tx) TextsOf(id string) *Texts { return t.Texts.Edit(t, id) }

// keepTexts takes from an earlier reading the long texts that a round works from.
func (r *Record) keepTexts(from *Record) {
	r.Prompt, r.PartialAnswer, r.Schema, r.filled, r.repairText = from.Prompt, from.PartialAnswer, from.Schema, from.filled, from.repairText
}

// FollowsUp reports whether the job is in a conversation that another was the first to name.
func (r *Record) FollowsUp() bool { return r.ConversationKey != "" && r.ConversationKey != r.ID }

// Dependence is what the ledger keeps about a job's needs, and about the jobs that need it.
type Dependence struct {
	NeedNames    []string `json:"need_names,omitempty"` // what its prompt calls each of its Needs
	Met          int      `json:"met,omitempty"`        // so many of those, counted from the last, are known to be done
	FilledSHA256 string   `json:"filled,omitempty"`     // of its prompt, once that has been filled in
	Awaited      bool     `json:"awaited,omitempty"`    // other jobs may be waiting for it
}
