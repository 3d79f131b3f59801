// Package rounds has the steps that a worker takes on a job: a round from prepared to finished, and its holds.
package rounds

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"cbq/internal/keys"
	"cbq/internal/ledger"
	"cbq/internal/ledger/lanes"
	"cbq/internal/ledger/recovery"
	"cbq/internal/ledger/transcripts"
	"cbq/tasks"
)

// Prepare opens a round, before anything is typed. The job must still be its lane's head, as r shows it.
func Prepare(ctx context.Context, l *ledger.Ledger, r *ledger.Record, attempt ledger.Attempt) error {
	return l.OnJob(ctx, "prepare", r, func(t *ledger.Tx, job *ledger.Record) error {
		lane, err := t.Lane(job.Lane)
		if err != nil {
			return err
		}
		head, err := l.Head(ctx, job.Lane)
		if err != nil {
			return err
		}
		if lane.Paused && !job.Urgent || job.Stage() != r.Stage() || job.Repair != r.Repair || job.Unfilled() || job.FilledSHA256 != r.FilledSHA256 || head == nil || head.ID != job.ID || job.OpenRound() != nil {
			return ledger.Refuse("job %s is no longer the one to send", job.ID)
		}
		if send, err := lostSendOf(t, job); send != nil || err != nil {
			return cmp.Or(err, ledger.Refuse("a browser remembers sending job %s", job.ID))
		}
		c, err := t.Conversation(job.ConversationKey)
		if err != nil {
			return err
		}
		if attempt.NewChat != (c.ID == "") || attempt.NewChat && c.FirstJob != job.ID {
			return ledger.Refuse("job %s does not belong in that chat", job.ID)
		}
		if job.Status == tasks.StatusPending {
			t.Progress = job.ID
		}
		job.Attempt, job.ConversationID = attempt, c.ID
		addRound(t, job, tasks.RoundPrepared)
		if attempt.Model != "" {
			job.ModelSelected, job.EffortFallback = attempt.Model, attempt.FellBack
		}
		return t.Move(job, tasks.StatusRunning, "", "", "round_prepared")
	})
}

// addRound opens the job's next round, in its conversation and at its stage of the ladder.
func addRound(t *ledger.Tx, job *ledger.Record, state tasks.RoundState) *tasks.Round {
	job.Rounds = append(job.Rounds, tasks.Round{ID: ledger.NewID(), State: state, Stage: job.Stage(), Repair: job.Repair, ConversationID: job.ConversationID, StartedAt: t.Now})
	round := job.OpenRound()
	if job.Stage() == tasks.StageBranch {
		recovery.OpenBranch(t, job, round)
	}
	return round
}

// Dispatch records that the click may come at any moment. It returns how many rounds of the lane have
// now come this far.
func Dispatch(ctx context.Context, l *ledger.Ledger, r *ledger.Record) (count int64, err error) {
	err = l.OnRound(ctx, "dispatch", r, func(t *ledger.Tx, job *ledger.Record, round *tasks.Round) error {
		if round.State != tasks.RoundPrepared {
			return ledger.Refuse("round %s is %s, and only a prepared round may be sent", round.ID, round.State)
		}
		lane, err := t.Lane(job.Lane)
		if err != nil {
			return err
		}
		lane.Dispatches++
		lane.LastDispatch, count, t.Progress = round.ID, lane.Dispatches, job.ID
		round.State, round.DispatchedAt = tasks.RoundDispatching, &t.Now
		t.Journal(job, "round_dispatching", "")
		if round.Stage != tasks.StageBranch {
			lanes.Spend(t, job.Lane, lane)
		}
		if round.Stage != 0 {
			return recovery.SpendStage(t, job, round)
		}
		return nil
	})
	return count, err
}

// Abort ends a round that is proved unsent, and puts its job back at the head of the queue.
func Abort(ctx context.Context, l *ledger.Ledger, r *ledger.Record, reason string) error {
	return l.OnRound(ctx, "abort", r, func(t *ledger.Tx, job *ledger.Record, round *tasks.Round) error {
		return Requeue(t, job, round, tasks.RoundAborted, reason)
	})
}

// Reject ends a round of which the app kept no turn, and puts its job back at the head of the queue.
func Reject(ctx context.Context, l *ledger.Ledger, r *ledger.Record, reason string) error {
	return l.OnRound(ctx, "reject", r, func(t *ledger.Tx, job *ledger.Record, round *tasks.Round) error {
		return Requeue(t, job, round, tasks.RoundRejected, reason)
	})
}

// Requeue ends a round that left no turn, and puts its job back at the head of the queue.
func Requeue(t *ledger.Tx, job *ledger.Record, round *tasks.Round, as tasks.RoundState, reason string) error {
	if err := t.MoveRound(round, as, reason); err != nil {
		return err
	}
	job.Attempt = ledger.Attempt{}
	if round.Stage != 0 { // it has not had its one go after all
		t.SetField(keys.Incident(job.Incident.ID), strconv.Itoa(int(round.Stage)), "")
	}
	t.Journal(job, "round_"+string(as), reason)
	return t.Move(job, tasks.StatusPending, "", "", "job_requeued")
}

// Sighting is our turn as a page showed it.
type Sighting struct {
	Turn ledger.Turn
	By   string // the tier of attestation
	// ConversationID and URL bind a new chat for good. They are empty while it has no stable id.
	ConversationID, URL string
}

// Accept records that the prompt has become a turn, and binds a new chat if its id is known.
func Accept(ctx context.Context, l *ledger.Ledger, r *ledger.Record, seen Sighting) error {
	name := "accept"
	if round := r.OpenRound(); round != nil && round.State == tasks.RoundAccepted {
		name = "bind"
	}
	return l.OnRound(ctx, name, r, func(t *ledger.Tx, job *ledger.Record, round *tasks.Round) error {
		if job.Status == tasks.StatusRunning { // otherwise a hold ends, which is news to all
			t.Progress = job.ID
		}
		job.Attempt.Turn, round.MessageID, round.AttestedBy = seen.Turn, seen.Turn.MessageID, seen.By
		if round.State != tasks.RoundAccepted {
			if err := t.MoveRound(round, tasks.RoundAccepted, ""); err != nil {
				return err
			}
			round.AcceptedAt = &t.Now
			if err := t.Move(job, tasks.StatusRunning, "", "", "round_accepted"); err != nil {
				return err
			}
		}
		if seen.ConversationID == "" || seen.ConversationID == round.ConversationID {
			return nil
		}
		return bind(t, job, round, seen)
	})
}

func bind(t *ledger.Tx, job *ledger.Record, round *tasks.Round, seen Sighting) error {
	c, err := t.Conversation(job.ConversationKey)
	if err != nil {
		return err
	}
	if round.ConversationID != "" || c.ID != "" {
		return ledger.Refuse("job %s is bound to conversation %s for good", job.ID, c.ID)
	}
	taken, err := t.Started(seen.ConversationID)
	if err != nil {
		return err
	}
	if taken {
		return ledger.Refuse("conversation %s belongs to another job", seen.ConversationID)
	}
	if c.ID, c.URL = seen.ConversationID, seen.URL; tasks.IsTabChat(c.ID) {
		c.Opening = seen.Turn
	}
	round.ConversationID, job.ConversationID = c.ID, c.ID
	t.SetField(keys.ConversationIDs, c.ID, c.Key)
	t.Journal(job, "conversation_bound", c.ID)
	return nil
}

// Rival returns another job whose open round may have started a chat with the same prompt, or "".
func Rival(ctx context.Context, l *ledger.Ledger, r *ledger.Record) (string, error) {
	claims, err := l.Redis.HGetAll(ctx, keys.Claims).Result()
	if err != nil {
		return "", fmt.Errorf("read claims: %w", err)
	}
	for id, prompt := range claims {
		if id != r.ID && prompt == r.Claim() {
			return id, nil
		}
	}
	return "", nil
}

// Answer is the outcome of a round.
type Answer struct {
	Text  string
	ID    string // the app's id for its last message
	Proof tasks.Proof
	Note  string
	Model string
	// Sources are the pages that it cites.
	Sources []tasks.Source
	Signs   ledger.Signs
	// Mismatch means that the page had asked for another model.
	Mismatch bool
	// Before holds the turns between the end of the transcript and ours.
	Before []ledger.Entry
	Gap    bool // more turns may lie directly before ours
	// Artifacts are files that Put has stored.
	Artifacts []tasks.File
	AutoSkip  bool // as in Hold
}

// Finish stores the answer, extends the transcript and ends the job, unless the answer does not fit its schema. r must
// have its long texts.
func Finish(ctx context.Context, l *ledger.Ledger, r *ledger.Record, answer Answer) error {
	return l.OnRound(ctx, "finish", r, func(t *ledger.Tx, job *ledger.Record, round *tasks.Round) error {
		if round.State != tasks.RoundAccepted || round.ConversationID == "" {
			return ledger.Refuse("round %s is not accepted in a known conversation", round.ID)
		}
		c, err := t.Conversation(job.ConversationKey)
		if err != nil {
			return err
		}
		if edited := job.Attempt.Replaces; edited != (ledger.Turn{}) && c.Turns > 0 && edited == c.Last {
			t.Write("RPOP", keys.Transcript(c.Key))
			c.Turns--
		}
		before, err := transcripts.WithoutForgotten(t, c, answer.Before)
		if err != nil {
			return err
		}
		transcripts.Transcribe(t, c, before...)
		entry := ledger.Entry{Turn: job.Attempt.Turn, AnswerID: answer.ID, JobID: job.ID, Prompt: r.Text(round.Stage), Answer: answer.Text, Gap: answer.Gap}
		if err := transcripts.TranscribeRound(t, c, round, entry); err != nil {
			return err
		}
		// A repair restates an answer, so where it has no artifacts or sources, those of the answer that it repairs stay.
		long := t.TextsOf(job.ID)
		if len(answer.Artifacts) > 0 || !job.Repairing() {
			job.Artifacts = answer.Artifacts
		}
		if len(answer.Sources) > 0 || !job.Repairing() {
			long.Sources = answer.Sources
		}
		if fits, err := judge(t, job, r.Schema, answer); !fits {
			return err
		}
		round.EndedAt = &t.Now
		job.Proof, job.Note, job.Evidence = answer.Proof, answer.Note, ledger.Drafts(job.Evidence)
		if !job.Attempt.Downgraded {
			job.ModelObserved, job.ModelMismatch = answer.Model, answer.Mismatch
		}
		if round.Stage != 0 {
			recovery.JournalStage(t, job, "succeeded")
		}
		long.Answer, long.Partial = answer.Text, ""
		lane, err := t.Lane(job.Lane)
		if err = cmp.Or(err, t.ClearFailures(job.Lane)); err != nil {
			return err
		}
		lane.Drift.Note(answer.Signs)
		if err := t.Move(job, tasks.StatusDone, "", "", "job_done"); err != nil {
			return err
		}
		return archiveAfter(t, job, c)
	})
}
