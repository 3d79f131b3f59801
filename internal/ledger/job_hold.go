package ledger

import (
	"slices"
	"strings"
	"time"

	"cbq/tasks"
)

// ByConversation reports whether a job's own trouble is to hold only its conversation.
func (t *Tx) ByConversation(job *Record, lane *Lane) (bool, error) {
	if job.Batch == "" {
		return lane.Policy.ByConversation, nil
	}
	batch, err := t.Batches.Get(t, job.Batch)
	return err == nil && !batch.Strict, err
}

// Away reports whether the job has left its lane to other conversations until DueAt, when Release brings it back.
func (r *Record) Away() bool { return r.HoldsConversationOnly && r.DueAt != nil }

// dueAt is when Release is to give the job its place, or nil if it waits for no time.
func (r *Record) dueAt() *time.Time {
	switch {
	case r.Away():
		return r.DueAt
	case r.Delayed:
		return r.NotBefore
	}
	return nil
}

// FailureLimit is how many failures in a row with one code stop automatic skipping.
const FailureLimit = 3

// Hold says why a job cannot go on. Its code decides whether the job waits, needs recovery or has failed.
type Hold struct {
	Code     tasks.Code
	Message  string
	Evidence []tasks.File // replaces that of the job's last hold

	Uncertain   bool   // the open round becomes uncertain
	MessageID   string // of a turn that the page sent but has not shown
	Interrupted bool   // the answer ended early
	Partial     string // what there is of it
	Objects     bool   // only a person's word lifts it
	AutoSkip    bool   // a failure is skipped in the same step, as SkipAutomatically would
	AutoRecover bool   // before that, a failure of the model starts the recovery ladder

	Detail           string    // follows the message in the job, but not in the journal, since it quotes the answer
	ConversationOnly bool      // the lane goes on, whatever its order
	DueAt            time.Time // likewise, and the job comes back to it at this time
	Looks            int       // as in Attempt

	Model        string // the lesser model that answered
	ResumeAt     time.Time
	Limit        Limit
	Kept         bool // the turn that met the limit is on the page
	Refused      bool // or the app was seen to turn it away
	LimitExpired bool // the limit has reset, and the turn that met it still has no answer
}

// Applies reports whether the job already has this hold.
func (h Hold) Applies(r *Record) bool {
	return r.Code == h.Code && r.Message == h.Message+h.Detail && h.DueAt.IsZero() && !h.Limit.Active && (!h.Uncertain || r.Uncertain()) && (!h.Interrupted || r.Attempt.Interrupted && !r.Attempt.UserConfirmed)
}

// Unproved reports whether it is still open whether the round's prompt was sent.
func Unproved(round *tasks.Round) bool { return round != nil && round.State != tasks.RoundAccepted }

// ClearFailures ends a lane's run of failures.
func (t *Tx) ClearFailures(name string) error {
	lane, err := t.Lane(name)
	if err == nil {
		lane.FailureCode, lane.Failures = "", 0
	}
	return err
}

// ownTrouble reports whether a hold is about the job's own prompt or answer, and not about the page, the
// account or a round in doubt.
func ownTrouble(job *Record, lane *Lane) bool {
	switch job.Code {
	case tasks.CodeAnswerMissing, tasks.CodeAnswerInterrupted, tasks.CodeAnswerUnreadable, tasks.CodeAnswerTooLarge, tasks.CodePromptAltered, tasks.CodeBranched,
		tasks.CodeWrongTool, tasks.CodeResearchQuestion, tasks.CodeConversationLost:
		return !job.Uncertain()
	default:
		return job.Status == tasks.StatusFailed && lane.Failures < FailureLimit
	}
}

// HoldConversationOnly lets a held job's lane go on, if the order of its batch or lane and the cause allow that.
func (t *Tx) HoldConversationOnly(job *Record) error {
	lane, err := t.Lane(job.Lane)
	if err != nil || job.Over() || !ownTrouble(job, lane) {
		return err
	}
	aside, err := t.ByConversation(job, lane)
	job.HoldsConversationOnly = job.HoldsConversationOnly || aside
	return err
}

// DraftPrefix starts the names of a person's drafts among a job's evidence. They outlive its holds.
const DraftPrefix = "draft-"

// HasDraft reports whether the job's evidence holds a person's draft.
func (r *Record) HasDraft() bool { return len(Drafts(r.Evidence)) > 0 }

// Drafts picks a person's drafts out of a job's evidence.
func Drafts(evidence []tasks.File) []tasks.File {
	return slices.DeleteFunc(slices.Clone(evidence), func(f tasks.File) bool { return !strings.HasPrefix(f.Name, DraftPrefix) })
}
