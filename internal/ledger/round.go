package ledger

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"cbq/internal/keys"
	"cbq/tasks"
)

// draftPrefix starts the names of a person's drafts among a job's evidence. They outlive its holds.
const draftPrefix = "draft-"

// onRound takes one step on a job's open round. If it is taken, r becomes the job as the step left it,
// keeping its long texts.
func (l *Ledger) onRound(ctx context.Context, name string, r *Record, decide func(*tx, *Record, *tasks.Round) error) error {
	open := r.OpenRound()
	if open == nil {
		return refuse("job %s has no open round", r.ID)
	}
	return l.onJob(ctx, name, r, func(t *tx, _ *Record) error {
		job, round, err := t.round(r.ID, open.ID)
		if err != nil {
			return err
		}
		return decide(t, job, round)
	})
}

// onJob is onRound for a step that needs no round.
func (l *Ledger) onJob(ctx context.Context, name string, r *Record, decide func(*tx, *Record) error) error {
	var job *Record
	err := l.step(ctx, name, func(t *tx) (err error) {
		if job, err = t.job(r.ID); err != nil {
			return err
		}
		if r.rev != "" && job.PromptSHA256 != r.PromptSHA256 {
			return refuse("job %s has been amended", job.ID)
		}
		return decide(t, job)
	})
	if err == nil {
		job.Prompt, job.PartialAnswer = r.Prompt, r.PartialAnswer
		*r = *job
	}
	return err
}

// Prepare opens a round, before anything is typed. The job must still be its lane's head, as r shows it.
func (l *Ledger) Prepare(ctx context.Context, r *Record, attempt Attempt) error {
	return l.onJob(ctx, "prepare", r, func(t *tx, job *Record) error {
		lane, err := t.lane(job.Lane)
		if err != nil {
			return err
		}
		head, err := l.Head(ctx, job.Lane)
		if err != nil {
			return err
		}
		if lane.Paused && !job.Urgent || job.Stage() != r.Stage() || head == nil || head.ID != job.ID || job.OpenRound() != nil {
			return refuse("job %s is no longer the one to send", job.ID)
		}
		if send, err := t.lostSendOf(job); send != nil || err != nil {
			return cmp.Or(err, refuse("a browser remembers sending job %s", job.ID))
		}
		c, err := t.conversation(job.ConversationKey)
		if err != nil {
			return err
		}
		if attempt.NewChat != (c.ID == "") || attempt.NewChat && c.FirstJob != job.ID {
			return refuse("job %s does not belong in that chat", job.ID)
		}
		job.Attempt, job.ConversationID = attempt, c.ID
		job.Rounds = append(job.Rounds, tasks.Round{ID: NewID(), State: tasks.RoundPrepared, Stage: job.Stage(), ConversationID: c.ID, StartedAt: t.now})
		if attempt.Model != "" {
			job.ModelSelected, job.EffortFallback = attempt.Model, attempt.FellBack
		}
		if job.Stage() == tasks.StageBranch {
			t.openBranch(job, job.OpenRound())
		}
		return t.move(job, tasks.StatusRunning, "", "", "round_prepared")
	})
}

// Dispatch records that the click may come at any moment. It returns how many rounds of the lane have
// now come this far.
func (l *Ledger) Dispatch(ctx context.Context, r *Record) (count int64, err error) {
	err = l.onRound(ctx, "dispatch", r, func(t *tx, job *Record, round *tasks.Round) error {
		if round.State != tasks.RoundPrepared {
			return refuse("round %s is %s, and only a prepared round may be sent", round.ID, round.State)
		}
		lane, err := t.lane(job.Lane)
		if err != nil {
			return err
		}
		lane.Dispatches++
		lane.LastDispatch, count = round.ID, lane.Dispatches
		round.State, round.DispatchedAt = tasks.RoundDispatching, &t.now
		t.journal(job, "round_dispatching", "")
		if round.Stage != tasks.StageBranch {
			t.spend(job.Lane, lane)
		}
		if round.Stage != 0 {
			return t.spendStage(job, round)
		}
		return nil
	})
	return count, err
}

// Abort ends a round that is proved unsent, and puts its job back at the head of the queue.
func (l *Ledger) Abort(ctx context.Context, r *Record, reason string) error {
	return l.onRound(ctx, "abort", r, func(t *tx, job *Record, round *tasks.Round) error {
		return t.requeue(job, round, tasks.RoundAborted, reason)
	})
}

// Reject ends a round of which the app kept no turn, and puts its job back at the head of the queue.
func (l *Ledger) Reject(ctx context.Context, r *Record, reason string) error {
	return l.onRound(ctx, "reject", r, func(t *tx, job *Record, round *tasks.Round) error {
		return t.requeue(job, round, tasks.RoundRejected, reason)
	})
}

func (t *tx) requeue(job *Record, round *tasks.Round, as tasks.RoundState, reason string) error {
	if err := t.moveRound(round, as, reason); err != nil {
		return err
	}
	job.Attempt = Attempt{}
	if round.Stage != 0 { // it has not had its one go after all
		t.setField(keys.Incident(job.Incident.ID), strconv.Itoa(int(round.Stage)), "")
	}
	t.journal(job, "round_"+string(as), reason)
	return t.move(job, tasks.StatusPending, "", "", "job_requeued")
}

// Sighting is our turn as a page showed it.
type Sighting struct {
	Turn Turn
	By   string // the tier of attestation
	// ConversationID and URL bind a new chat for good. They are empty while it has no stable id.
	ConversationID, URL string
}

// Accept records that the prompt has become a turn, and binds a new chat if its id is known.
func (l *Ledger) Accept(ctx context.Context, r *Record, seen Sighting) error {
	name := "accept"
	if round := r.OpenRound(); round != nil && round.State == tasks.RoundAccepted {
		name = "bind"
	}
	return l.onRound(ctx, name, r, func(t *tx, job *Record, round *tasks.Round) error {
		job.Attempt.Turn, round.MessageID, round.AttestedBy = seen.Turn, seen.Turn.MessageID, seen.By
		if round.State != tasks.RoundAccepted {
			if err := t.moveRound(round, tasks.RoundAccepted, ""); err != nil {
				return err
			}
			round.AcceptedAt = &t.now
			if err := t.move(job, tasks.StatusRunning, "", "", "round_accepted"); err != nil {
				return err
			}
		}
		if seen.ConversationID == "" || seen.ConversationID == round.ConversationID {
			return nil
		}
		return t.bind(job, round, seen)
	})
}

func (t *tx) bind(job *Record, round *tasks.Round, seen Sighting) error {
	c, err := t.conversation(job.ConversationKey)
	if err != nil {
		return err
	}
	if round.ConversationID != "" || c.ID != "" {
		return refuse("job %s is bound to conversation %s for good", job.ID, c.ID)
	}
	taken, err := t.started(seen.ConversationID)
	if err != nil {
		return err
	}
	if taken {
		return refuse("conversation %s belongs to another job", seen.ConversationID)
	}
	c.ID, c.URL = seen.ConversationID, seen.URL
	round.ConversationID, job.ConversationID = c.ID, c.ID
	t.setField(keys.ConversationIDs, c.ID, c.Key)
	t.journal(job, "conversation_bound", c.ID)
	return nil
}

// started reports whether one of the ledger's jobs started the conversation. One that was merely named
// in a follow-up, perhaps by a person who saw its id before the worker did, does not count.
func (t *tx) started(id string) (bool, error) {
	if removed, err := t.field(keys.Removed, id); removed != "" || err != nil {
		return err == nil, err
	}
	key, err := t.field(keys.ConversationIDs, id)
	if key == "" || err != nil {
		return false, err
	}
	c, err := t.conversation(key)
	return err == nil && c.FirstJob != "", err
}

// Started reports whether one of the ledger's jobs started the conversation with this id.
func (l *Ledger) Started(ctx context.Context, id string) (started bool, err error) {
	err = l.step(ctx, "read", func(t *tx) error {
		started, err = t.started(id)
		return err
	})
	return started, err
}

// Rival returns another job whose open round may have started a chat with the same prompt, or "".
func (l *Ledger) Rival(ctx context.Context, r *Record) (string, error) {
	claims, err := l.rdb.HGetAll(ctx, keys.Claims).Result()
	if err != nil {
		return "", fmt.Errorf("read claims: %w", err)
	}
	for id, prompt := range claims {
		if id != r.ID && prompt == r.PromptSHA256 {
			return id, nil
		}
	}
	return "", nil
}

// KeepDraft adds to a job's evidence the text that a person had in the composer. It is refused if the job
// has moved on since r was read.
func (l *Ledger) KeepDraft(ctx context.Context, r *Record, draft string) error {
	file, err := l.Put(ctx, "", strings.NewReader(draft))
	if err != nil {
		return err
	}
	return l.onJob(ctx, "draft", r, func(t *tx, job *Record) error {
		if err := r.stillIs(job); err != nil {
			return err
		}
		kept := drafts(job.Evidence)
		if !slices.ContainsFunc(kept, func(f tasks.File) bool { return f.SHA256 == file.SHA256 }) {
			file.Name = draftPrefix + strconv.Itoa(len(kept)+1) + ".txt"
			job.Evidence = append(job.Evidence, file)
			t.journal(job, "draft_kept", file.Name)
		}
		return nil
	})
}

// HasDraft reports whether the job's evidence holds a person's draft.
func (r *Record) HasDraft() bool { return len(drafts(r.Evidence)) > 0 }

func drafts(evidence []tasks.File) []tasks.File {
	return slices.DeleteFunc(slices.Clone(evidence), func(f tasks.File) bool { return !strings.HasPrefix(f.Name, draftPrefix) })
}

// Answer is the outcome of a round.
type Answer struct {
	Text  string
	ID    string // the app's id for its last message
	Proof tasks.Proof
	Note  string
	Model string
	// Mismatch means that the page had asked for another model.
	Mismatch bool
	// Before holds the turns between the end of the transcript and ours.
	Before []Entry
	Gap    bool // more turns may lie directly before ours
	// Artifacts are files that Put has stored.
	Artifacts []tasks.File
}

// Finish stores the answer, extends the transcript and ends the job. r must have its prompt.
func (l *Ledger) Finish(ctx context.Context, r *Record, answer Answer) error {
	return l.onRound(ctx, "finish", r, func(t *tx, job *Record, round *tasks.Round) error {
		if round.State != tasks.RoundAccepted || round.ConversationID == "" {
			return refuse("round %s is not accepted in a known conversation", round.ID)
		}
		c, err := t.conversation(job.ConversationKey)
		if err != nil {
			return err
		}
		if edited := job.Attempt.Replaces; edited != (Turn{}) && c.Turns > 0 && edited == c.Last {
			t.write("RPOP", keys.Transcript(c.Key))
			c.Turns--
		}
		before, err := t.withoutForgotten(c, answer.Before)
		if err != nil {
			return err
		}
		t.transcribe(c, before...)
		entry := Entry{Turn: job.Attempt.Turn, AnswerID: answer.ID, JobID: job.ID, Prompt: r.Text(round.Stage), Answer: answer.Text, Gap: answer.Gap}
		if err := t.transcribeRound(c, round, entry); err != nil {
			return err
		}
		round.EndedAt, job.Artifacts = &t.now, answer.Artifacts
		job.Proof, job.Note, job.Evidence = answer.Proof, answer.Note, drafts(job.Evidence)
		if !job.Attempt.Downgraded {
			job.ModelObserved, job.ModelMismatch = answer.Model, answer.Mismatch
		}
		if round.Stage != 0 {
			t.journalStage(job, "succeeded")
		}
		t.write("HSET", keys.Job(job.ID), "answer", answer.Text, "partial", "")
		if err := t.clearFailures(job.Lane); err != nil {
			return err
		}
		return t.move(job, tasks.StatusDone, "", "", "job_done")
	})
}

func (t *tx) transcribe(c *Conversation, entries ...Entry) {
	for _, entry := range entries {
		t.write("RPUSH", keys.Transcript(c.Key), encode(entry))
		c.Turns++
		c.Last, c.LastAnswer = entry.Turn, entry.AnswerID
	}
}
