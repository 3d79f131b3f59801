package ledger

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"cbq/internal/keys"
	"cbq/tasks"
)

// DefaultSuffix is what stage 1 adds to a prompt unless it is told otherwise.
const DefaultSuffix = "."

// Ladder is how far a job has come through its incident. Each stage is one round of the job.
type Ladder struct {
	Stage  tasks.Stage `json:"stage"` // the one under way, or next
	Last   tasks.Stage `json:"last"`
	Suffix string      `json:"suffix,omitempty"`
	From   string      `json:"from,omitempty"` // for stage 3 alone: latest, prior-assistant or a turn's id
	Start  int         `json:"start"`          // how many rounds the job had before the incident

	Failed Turn `json:"failed,omitzero"` // the turn that must be the last one, and failed, for the stage to run
	Anchor Turn `json:"anchor,omitzero"` // the turn whose answer stage 3 branches from
	Frozen bool `json:"frozen,omitempty"`
}

// Climbs reports whether the ladder goes from stage to stage, which it does only on a proved failure.
func (l *Ladder) Climbs() bool { return l.From == "" && l.Last == tasks.StageBranch }

// Stage is the stage of the job's next or open round; 0 for a plain prompt.
func (r *Record) Stage() tasks.Stage {
	if r.Ladder == nil {
		return 0
	}
	return r.Ladder.Stage
}

// Text is what the job puts into the page at a stage. r must have its prompt.
func (r *Record) Text(stage tasks.Stage) string {
	switch {
	case stage == tasks.StageEdit && r.Ladder != nil:
		return r.wording() + r.Ladder.Suffix
	case stage == tasks.StageResend:
		return "[Recovery Stage 2: " + r.Incident.ID + "] " + r.wording()
	}
	return r.wording()
}

// sentText is the text that a stage of the present incident last sent in the prompt's place, or else the prompt as
// it was sent if that is not as it was written, or "".
func (r *Record) sentText() string {
	if r.Ladder != nil {
		for _, round := range slices.Backward(r.Rounds[r.Ladder.Start:]) {
			if round.AcceptedAt != nil && round.Stage != tasks.StageBranch {
				return r.Text(round.Stage)
			}
		}
	}
	if (r.filled != "" || r.Schema != nil) && r.Sent() {
		return r.question()
	}
	return ""
}

// Recover starts the ladder for a job whose own turn the model failed, or takes it up where it was refused.
func (l *Ledger) Recover(ctx context.Context, id string) error {
	return l.onJob(ctx, "recover", &Record{Job: tasks.Job{ID: id}}, func(t *tx, job *Record) error {
		switch {
		case job.Kind != tasks.KindPrompt:
			return refuse("job %s is not a prompt", id)
		case job.Ladder != nil && (job.Status != tasks.StatusFailed || job.StageRan()):
			return nil // asking again runs no stage again
		case job.Ladder != nil:
		case !job.Sent():
			return refuse("job %s was never sent, so there is no turn to recover; run: cbq retry %[1]s", id)
		case tasks.IsTabChat(job.ConversationID):
			return refuse("the conversation of job %s has no address, so it cannot be loaded to confirm that its turn failed; run: cbq retry %[1]s", id)
		case !job.modelFailed() || job.Status != tasks.StatusFailed && job.Status != tasks.StatusSkipped:
			return refuse("job %s is %s %s; only a turn that the app failed with %s can be recovered", id, job.Status, job.Code, tasks.CodeAppError)
		default:
			t.openIncident(job)
		}
		t.unissued = []*Record{job}
		return t.move(job, tasks.StatusPending, "", "", "job_requeued")
	})
}

// modelFailed reports whether the job's own attested turn ended in the app's error, in a conversation that can be loaded.
func (r *Record) modelFailed() bool {
	n := len(r.Rounds)
	return n > 0 && r.Rounds[n-1].Code == tasks.CodeAppError && r.Rounds[n-1].ConversationID != "" && !tasks.IsTabChat(r.ConversationID) && r.Attempt.Turn != Turn{}
}

// StageRan reports whether the present stage has had its one go.
func (r *Record) StageRan() bool {
	return slices.ContainsFunc(r.Rounds[r.Ladder.Start:], func(round tasks.Round) bool {
		return round.Stage == r.Ladder.Stage && round.State != tasks.RoundAborted && round.State != tasks.RoundRejected
	})
}

func (t *tx) openIncident(job *Record) {
	job.Incident = &tasks.Incident{ID: job.ID + "-" + strconv.Itoa(len(job.Rounds)), SourceSHA256: job.PromptSHA256}
	job.Ladder = &Ladder{Stage: tasks.StageEdit, Last: tasks.StageBranch, Suffix: DefaultSuffix, Start: len(job.Rounds), Failed: job.Attempt.Turn}
	t.SetField(keys.Incident(job.Incident.ID), "job", job.ID)
	t.journal(job, "incident_opened", job.Incident.ID)
}

// climb takes a job whose round has just failed to the next stage, if it has one and the failure is the model's.
func (t *tx) climb(job *Record, h *Hold) (bool, error) {
	ladder := job.Ladder
	if ladder != nil {
		t.journalStage(job, "failed")
	}
	switch {
	case !job.modelFailed():
		return false, nil
	case ladder == nil && (h.AutoRecover || job.AutoRecover):
		t.journal(job, "turn_failed", h.Message)
		t.openIncident(job)
	case ladder == nil || ladder.Stage == ladder.Last:
		return false, nil
	case ladder.Stage == tasks.StageResend && ladder.Anchor == Turn{}:
		h.Message += " There is no earlier answer to branch from, so recovery stops after stage 2."
		return false, nil
	default:
		ladder.Stage, ladder.Failed = ladder.Stage+1, job.Attempt.Turn
	}
	return true, t.move(job, tasks.StatusPending, "", "", "job_requeued")
}

func (t *tx) journalStage(job *Record, what string) {
	t.count(job.Lane, CountStages, fmt.Sprintf("%d_%s", job.Stage(), what), 1)
	t.journal(job, fmt.Sprintf("recovery_stage%d_%s", job.Stage(), what), job.Incident.ID)
}

// spendStage records that a stage is about to click. Whichever job asks, an incident's stage does that once.
func (t *tx) spendStage(job *Record, round *tasks.Round) error {
	key, field := keys.Incident(job.Incident.ID), strconv.Itoa(int(round.Stage))
	if other, err := t.Field(key, field); other != "" || err != nil {
		return cmp.Or(err, refuse("stage %d of incident %s has run already", round.Stage, job.Incident.ID))
	}
	t.SetField(key, field, job.ID)
	t.journalStage(job, "started")
	return nil
}

// joinIncident makes a new job the one that works on its incident. If an earlier job has had the same task,
// and is still at it or has changed the conversation, it returns that job instead.
func (t *tx) joinIncident(r *Record, target Target) (string, error) {
	key := keys.Incident(r.Incident.ID)
	thread, err := t.lookUp(target)
	if err != nil {
		return "", err
	}
	fields := []string{"job"}
	for stage := r.Ladder.Stage; stage <= r.Ladder.Last; stage++ {
		fields = append(fields, strconv.Itoa(int(stage)))
	}
	for _, field := range fields {
		id, err := t.Field(key, field)
		if err != nil {
			return "", err
		}
		if id == "" {
			continue
		}
		earlier, err := t.job(id)
		switch {
		case err != nil:
			return "", refuse("incident %s is over; name a new one", r.Incident.ID)
		case field == "job" && (earlier.Over() || earlier.Status == tasks.StatusFailed):
		case earlier.Action == r.Action && earlier.ConversationKey == thread && (r.Prompt == "" || r.PromptSHA256 == earlier.PromptSHA256):
			return id, nil
		case field == "job":
			return "", refuse("job %s is still working on incident %s", id, r.Incident.ID)
		default:
			return "", refuse("stage %s of incident %s has run already, as job %s; name a new incident", field, r.Incident.ID, id)
		}
	}
	t.SetField(key, "job", r.ID)
	return "", nil
}

// Source is what an incident freezes before its first stage.
type Source struct {
	Prompt         string // for a job that has none of its own
	Failed, Anchor Turn
	AnchorAnswer   string // the message id of the anchor's answer
}

// Freeze fixes the prompt and the turns that the stages of the job's incident work from.
func (l *Ledger) Freeze(ctx context.Context, r *Record, source Source) error {
	err := l.onJob(ctx, "freeze", r, func(t *tx, job *Record) error {
		if job.Ladder == nil || job.Ladder.Frozen || job.Over() {
			return refuse("job %s has moved on", job.ID)
		}
		if job.PromptSHA256 == "" && source.Prompt != "" {
			job.PromptSHA256 = digest([]byte(source.Prompt))
			t.Set(keys.Prompt(job.ID), source.Prompt)
		}
		job.Ladder.Frozen, job.Ladder.Failed, job.Ladder.Anchor = true, source.Failed, source.Anchor
		job.Incident.SourceSHA256, job.Incident.Anchor = job.PromptSHA256, source.AnchorAnswer
		t.journal(job, "incident_frozen", job.Incident.ID)
		return nil
	})
	if err == nil && r.Prompt == "" {
		r.Prompt = source.Prompt
	}
	return err
}

// describeIncident derives the states of an incident and its branch from the job, so that no move can forget them.
func (r *Record) describeIncident() {
	if r.Ladder == nil {
		return
	}
	round, state := r.OpenRound(), "pending"
	switch {
	case round != nil && r.Status == tasks.StatusNeedsRecovery:
		state = "needs_reconciliation"
	case round != nil:
		state = "running"
	case r.Status == tasks.StatusFailed && !r.StageRan():
		state = "refused"
	case r.StageRan() && r.Rounds[len(r.Rounds)-1].Code != "":
		state = "failed"
	case r.Over():
		state = "stopped"
	}
	r.Incident.State = fmt.Sprintf("stage%d_%s", r.Ladder.Stage, state)

	branch := r.Incident.Branch
	switch {
	case branch != nil && branch.State == branchBound:
		r.Incident.State = "completed_stage3_bound"
	case branch != nil:
		r.describeBranch()
	case r.Status == tasks.StatusDone && r.StageRan():
		r.Incident.State = fmt.Sprint("completed_stage", r.Ladder.Stage)
	case r.Status == tasks.StatusDone:
		r.Incident.State = "not_needed"
	case state == "pending" && len(r.Rounds) == r.Ladder.Start:
		r.Incident.State = "initialized"
	}
}

// admitUrgent refuses a recovery that could not start at once.
func (t *tx) admitUrgent(r *Record, c *Conversation) error {
	if c.ID == "" {
		return refuse("that conversation has not been started, so it has nothing to recover")
	}
	head, err := t.l.Head(t.ctx, r.Lane)
	if err == nil && head != nil && head.OpenRound() != nil {
		err = refuse("%s: job %s is using the tab, and its round is not settled. Nothing was touched; see cbq job %[2]s", tasks.CodeBrowserLaneBusy, head.ID)
	}
	return err
}
