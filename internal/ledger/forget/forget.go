// Package forget erases jobs and conversations, by name or by age, with every trace of their texts.
package forget

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"cbq/internal/keys"
	"cbq/internal/ledger"
	"cbq/internal/ledger/blob"
	"cbq/internal/ledger/packed"
	"cbq/internal/ledger/transcripts"
	"cbq/tasks"
)

// Selection names what is to be forgotten.
type Selection struct {
	Job          string
	Conversation *ledger.Conversation
	Batch        string
}

// Removal says what Forget or Prune has removed.
type Removal struct {
	Jobs, Conversations int
	Copies              []string // jobs that stay, and have the prompt of one that was forgotten, or were sent with its answer
	OnDisk              bool     // Redis would not rewrite its append-only file, so that still has the text
}

// Plan is what a selection comes to.
type Plan struct {
	Unfinished []*ledger.Record // these must be cancelled first; oldest first

	batch   string
	groups  map[string]*group // by conversation key
	prompts map[string]bool   // the jobs' SHA-256s
	since   time.Time         // no page showed the text before
}

// group is the part of a plan that lies in one conversation, and is one step.
type group struct {
	jobs   []string  // some may have been pruned, and live on in the transcript
	whole  bool      // the conversation itself was named
	shared bool      // it has other jobs
	since  time.Time // when the first of them was made
}

func (p *Plan) group(thread string, began time.Time) *group {
	if p.groups[thread] == nil {
		p.groups[thread] = &group{since: began}
	} else if began.Before(p.groups[thread].since) {
		p.groups[thread].since = began
	}
	if began.Before(p.since) {
		p.since = began
	}
	return p.groups[thread]
}

// Select finds the jobs and conversations that hold a selection's text. It refuses one with a round in
// doubt, since that could not be settled without its text.
func Select(ctx context.Context, l *ledger.Ledger, s Selection) (*Plan, error) {
	p := &Plan{batch: s.Batch, groups: map[string]*group{}, prompts: map[string]bool{}, since: time.Now()}
	named, err := namedJobs(ctx, l, s)
	if err != nil {
		return nil, err
	}
	if c := s.Conversation; c != nil {
		p.group(c.Key, c.CreatedAt).whole = true
	}
	taken, shared, syncs, sources := map[string]bool{}, map[string]bool{}, map[string][]string{}, map[[2]string]bool{}
	for r, err := range l.Jobs(ctx, ledger.Filter{}) {
		if err != nil {
			return nil, err
		}
		c := s.Conversation
		whole := c != nil && (r.ConversationKey == c.Key || c.ID != "" && r.ConversationID == c.ID)
		inBatch := s.Batch != "" && (r.Batch == s.Batch || taken[r.AgainOf] || named[r.AgainOf])
		// A recovery works on a copy of the prompt.
		recovers := r.Kind == tasks.KindRecovery && sources[[2]string{r.ConversationKey, r.PromptSHA256}]
		switch {
		case whole, inBatch, recovers, named[r.ID]:
			if r.Uncertain() {
				return nil, ledger.Refuse("cannot forget job %s: nobody knows whether its prompt was sent. First run: cbq resolve %[1]s --abandon", r.ID)
			}
			g := p.group(r.ConversationKey, r.CreatedAt)
			g.jobs, g.whole, taken[r.ID] = append(g.jobs, r.ID), g.whole || whole, true
			if r.PromptSHA256 != "" {
				p.prompts[r.PromptSHA256], sources[[2]string{r.ConversationKey, r.PromptSHA256}] = true, true
			}
			if !r.Over() {
				p.Unfinished = append(p.Unfinished, r)
			}
		case r.Kind == tasks.KindSync && r.Over(): // its result has the title
			syncs[r.ConversationKey] = append(syncs[r.ConversationKey], r.ID)
		default:
			shared[r.ConversationKey] = true
		}
	}
	maps.DeleteFunc(named, func(id string, _ bool) bool { return taken[id] })
	if err := planPruned(ctx, l, p, named); err != nil {
		return nil, err
	}
	if s.Job != "" && len(p.groups) == 0 {
		return nil, ledger.NoSuchJob(s.Job)
	}
	for thread, g := range p.groups {
		g.jobs, g.shared = append(g.jobs, syncs[thread]...), shared[thread]
	}
	return p, planControls(ctx, l, p)
}

// planControls adds the control jobs that are about to read one of the plan's conversations.
func planControls(ctx context.Context, l *ledger.Ledger, p *Plan) error {
	lanes, err := l.Lanes(ctx)
	for i := 0; i < len(lanes) && err == nil; i++ {
		var controls []*ledger.Record
		controls, err = l.JobsIn(ctx, keys.LaneControl(lanes[i]), 0, -1)
		p.Unfinished = append(p.Unfinished, slices.DeleteFunc(controls, func(r *ledger.Record) bool { return r.ConversationKey == "" || p.groups[r.ConversationKey] == nil })...)
	}
	return err
}

func namedJobs(ctx context.Context, l *ledger.Ledger, s Selection) (map[string]bool, error) {
	named := map[string]bool{}
	if s.Job != "" {
		named[s.Job] = true
	}
	if s.Batch == "" {
		return named, nil
	}
	for row, err := range l.Rows(ctx, s.Batch) {
		if err != nil {
			return nil, err
		}
		named[row.Job] = true
	}
	return named, nil
}

// planPruned adds the turns that these jobs, which are gone, have left in transcripts.
func planPruned(ctx context.Context, l *ledger.Ledger, p *Plan, ids map[string]bool) error {
	if len(ids) == 0 {
		return nil
	}
	for c, err := range l.Conversations(ctx) {
		if err != nil {
			return err
		}
		_, err = transcripts.ForgetTurns(l.Begin(ctx), c, func(e ledger.Entry) bool {
			if ids[e.JobID] {
				g := p.group(c.Key, c.CreatedAt)
				g.jobs = append(g.jobs, e.JobID)
			}
			return false
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Erase carries out a plan whose jobs are all over. A conversation goes too if nothing else is left in it.
func Erase(ctx context.Context, l *ledger.Ledger, p *Plan) (removed Removal, err error) {
	if err := l.TellWaiters(ctx); err != nil {
		return removed, err
	}
	owed, err := owedSince(ctx, l)
	if !owed.IsZero() && owed.Before(p.since) {
		p.since = owed
	}
	what := traces{pagesSince: p.since, prompts: p.prompts, answers: map[string]bool{}}
	for _, g := range p.groups {
		for _, id := range g.jobs {
			what.answers[id] = true
		}
	}
	// Other jobs come first too: if this is cut short, the next run could not tell what they must lose.
	if err = cmp.Or(err, scrubJobs(ctx, l, what, func(*ledger.Record, bool) {})); err != nil {
		return removed, err
	}
	for thread, g := range p.groups {
		var now Removal
		err = l.Step(ctx, "forget", func(t *ledger.Tx) (err error) {
			now, err = forgetGroup(t, thread, g)
			t.SetField(keys.Meta, scrubField, packed.JSON(p.since))
			return err
		})
		if errors.Is(err, errInUse) {
			err = ledger.Refuse("%v; run the command again", errInUse)
		}
		if err != nil {
			break
		}
		removed.Jobs, removed.Conversations = removed.Jobs+now.Jobs, removed.Conversations+now.Conversations
	}
	if what.tasksBefore = time.Now(); err == nil && p.batch != "" {
		err = emptyPrunedRows(ctx, l, p.batch)
	}
	return removed, errors.Join(err, scrub(ctx, l, what, &removed))
}

func forgetGroup(t *ledger.Tx, thread string, g *group) (removed Removal, err error) {
	erasure := Erasure{Since: g.since}
	marks, ids := map[string][]transcripts.Mark{}, map[string]bool{} // the former by conversation id
	for _, id := range g.jobs {
		ids[id] = true
		job, err := t.Job(id)
		switch {
		case errors.Is(err, ledger.ErrNotFound):
			erasure.Jobs = append(erasure.Jobs, id)
			continue
		case err != nil:
			return removed, err
		case !job.Over():
			return removed, ledger.Refuse("job %s has just become %s; run the command again", id, job.Status)
		}
		if err := removeJobs(t, []*ledger.Record{job}); err != nil {
			return removed, err
		}
		for _, file := range job.Attachments { // a job that is done no longer owns them
			blob.Drop(t.Step, file.SHA256)
		}
		markRounds(job, marks)
		erasure.include(job)
		removed.Jobs++
	}
	own, err := t.Conversation(thread)
	if errors.Is(err, ledger.ErrNotFound) {
		own, err = &ledger.Conversation{}, nil
	}
	if err != nil {
		return removed, err
	}
	if own.Key != "" {
		if erasure.Whole, err = forgetIn(t, own, g, ids, marks); err != nil {
			return removed, err
		}
	}
	if erasure.Whole {
		removed.Conversations++
	}
	if len(marks) == 0 {
		announce(t, erasure)
	}
	for id := range marks {
		e := erasure
		if e.Conversation, e.Whole = id, e.Whole && id == own.ID; id != own.ID { // the job has moved to a branch
			err = errors.Join(err, forgetInParent(t, id, ids, marks))
		}
		for _, m := range marks[id] {
			e.Messages = append(e.Messages, m.MessageID)
		}
		if err = errors.Join(err, transcripts.AddMarks(t, id, marks[id]...)); err != nil {
			return removed, err
		}
		announce(t, e)
	}
	return removed, nil
}

// markRounds adds a mark for each turn that the job has, or may have, put into a conversation.
func markRounds(r *ledger.Record, marks map[string][]transcripts.Mark) {
	for i, round := range r.Rounds {
		if round.ConversationID == "" || round.State == tasks.RoundAborted || round.Stage == tasks.StageBranch {
			continue
		}
		m := transcripts.Mark{MessageID: round.MessageID, Prompt: cmp.Or(r.FilledSHA256, r.PromptSHA256)}
		if i == len(r.Rounds)-1 {
			m.Digest = r.Attempt.Turn.Digest
		}
		marks[round.ConversationID] = append(marks[round.ConversationID], m)
	}
}

// forgetIn takes a group's turns out of a conversation, and reports whether it removed the conversation.
func forgetIn(t *ledger.Tx, c *ledger.Conversation, g *group, jobs map[string]bool, marks map[string][]transcripts.Mark) (bool, error) {
	left, err := transcripts.ForgetTurns(t, c, func(e ledger.Entry) bool { return g.whole || jobs[e.JobID] || transcripts.Marked(marks[c.ID], e) })
	if err != nil {
		return false, err
	}
	marks[c.ID] = slices.Concat(marks[c.ID], left.Marks)
	switch {
	case g.whole || !g.shared && left.Empty():
		return true, removeConversation(t, c)
	case len(marks[c.ID]) == 0: // the jobs were never sent
		delete(marks, c.ID)
	default:
		transcripts.StoreTurns(t, c, left)
	}
	return false, nil
}

func forgetInParent(t *ledger.Tx, id string, jobs map[string]bool, marks map[string][]transcripts.Mark) error {
	c, err := t.Indexed(keys.ConversationIDs, id)
	if c != nil {
		_, err = forgetIn(t, c, &group{shared: true}, jobs, marks)
	}
	return err
}
