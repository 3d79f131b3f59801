package ledger

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"cbq/internal/keys"
	"cbq/tasks"
)

// onRound takes one step on a job's open round. If it is taken, r becomes the job as the step left it,
// keeping its long texts.
func (l *Ledger) onRound(ctx context.Context, name string, r *Record, decide func(*tx, *Record, *tasks.Round) error) error {
	open := r.OpenRound()
	if open == nil {
		return refuse("job %s has no open round", r.ID)
	}
	return l.onJob(ctx, name, r, func(t *tx, job *Record) error {
		round := job.OpenRound()
		if round == nil || round.ID != open.ID {
			return refuse("round %s of job %s is over", open.ID, job.ID)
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
		if r.stored != "" && job.PromptSHA256 != r.PromptSHA256 {
			return refuse("job %s has been amended", job.ID)
		}
		return decide(t, job)
	})
	if err == nil {
		job.keepTexts(r)
		*r = *job
	}
	return err
}

// onUnmovedJob is onJob for a step that is refused if the job's status or round has changed since r was read.
func (l *Ledger) onUnmovedJob(ctx context.Context, name string, r *Record, decide func(*tx, *Record) error) error {
	return l.onJob(ctx, name, r, func(t *tx, job *Record) error {
		if job.Status != r.Status || len(job.Rounds) != len(r.Rounds) || (job.OpenRound() == nil) != (r.OpenRound() == nil) {
			return refuse("job %s has moved on", job.ID)
		}
		return decide(t, job)
	})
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
		if lane.Paused && !job.Urgent || job.Stage() != r.Stage() || job.Repair != r.Repair || job.unfilled() || job.FilledSHA256 != r.FilledSHA256 || head == nil || head.ID != job.ID || job.OpenRound() != nil {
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
		if job.Status == tasks.StatusPending {
			t.progress = job.ID
		}
		job.Attempt, job.ConversationID = attempt, c.ID
		job.Rounds = append(job.Rounds, tasks.Round{ID: NewID(), State: tasks.RoundPrepared, Stage: job.Stage(), Repair: job.Repair, ConversationID: c.ID, StartedAt: t.now})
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
		lane.LastDispatch, count, t.progress = round.ID, lane.Dispatches, job.ID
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
		t.SetField(keys.Incident(job.Incident.ID), strconv.Itoa(int(round.Stage)), "")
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
		if job.Status == tasks.StatusRunning { // otherwise a hold ends, which is news to all
			t.progress = job.ID
		}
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
	if c.ID, c.URL = seen.ConversationID, seen.URL; tasks.IsTabChat(c.ID) {
		c.Opening = seen.Turn
	}
	round.ConversationID, job.ConversationID = c.ID, c.ID
	t.SetField(keys.ConversationIDs, c.ID, c.Key)
	t.journal(job, "conversation_bound", c.ID)
	return nil
}

// Rival returns another job whose open round may have started a chat with the same prompt, or "".
func (l *Ledger) Rival(ctx context.Context, r *Record) (string, error) {
	claims, err := l.rdb.HGetAll(ctx, keys.Claims).Result()
	if err != nil {
		return "", fmt.Errorf("read claims: %w", err)
	}
	for id, prompt := range claims {
		if id != r.ID && prompt == r.claim() {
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
	Signs   Signs
	// Mismatch means that the page had asked for another model.
	Mismatch bool
	// Before holds the turns between the end of the transcript and ours.
	Before []Entry
	Gap    bool // more turns may lie directly before ours
	// Artifacts are files that Put has stored.
	Artifacts []tasks.File
	AutoSkip  bool // as in Hold
}

// Finish stores the answer, extends the transcript and ends the job, unless the answer does not fit its schema. r must
// have its long texts.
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
			t.Write("RPOP", keys.Transcript(c.Key))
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
		// A repair restates an answer, so where it has no artifacts or sources, those of the answer that it repairs stay.
		long := t.textsOf(job.ID)
		if len(answer.Artifacts) > 0 || !job.Repairing() {
			job.Artifacts = answer.Artifacts
		}
		if len(answer.Sources) > 0 || !job.Repairing() {
			long.Sources = answer.Sources
		}
		if fits, err := t.judge(job, r.Schema, answer); !fits {
			return err
		}
		round.EndedAt = &t.now
		job.Proof, job.Note, job.Evidence = answer.Proof, answer.Note, drafts(job.Evidence)
		if !job.Attempt.Downgraded {
			job.ModelObserved, job.ModelMismatch = answer.Model, answer.Mismatch
		}
		if round.Stage != 0 {
			t.journalStage(job, "succeeded")
		}
		long.Answer, long.Partial = answer.Text, ""
		lane, err := t.lane(job.Lane)
		if err = cmp.Or(err, t.clearFailures(job.Lane)); err != nil {
			return err
		}
		lane.Drift.note(answer.Signs)
		if err := t.move(job, tasks.StatusDone, "", "", "job_done"); err != nil {
			return err
		}
		return t.archiveAfter(job, c)
	})
}

func (t *tx) moveRound(round *tasks.Round, to tasks.RoundState, reason string) error {
	if round.State != to && !round.State.CanBecome(to) {
		return refuse("round %s is %s and cannot become %s", round.ID, round.State, to)
	}
	round.State, round.Reason = to, reason
	if to == tasks.RoundAborted || to == tasks.RoundRejected {
		round.EndedAt = &t.now
	}
	return nil
}
