package ledger

import (
	"bytes"
	"errors"
	"slices"
	"strconv"

	"cbq/internal/keys"
	"cbq/internal/ledger/packed"
	"cbq/tasks"
)

// chain is what the rows so far say about an alias, or about a conversation.
type chain struct {
	// Of an alias:
	opener string // the job of the row that starts its conversation
	thread string // the conversation of its latest row
	old    bool   // that job is of format 1, whose follow-ups do not name it

	// Of a conversation:
	open    string // its latest row's job that is not over
	openSeq int64  // 0 if this run added that job
	failed  string // the job after whose failure nothing more is to be sent
}

// unqueued is the opener of a chain that starts past a run's limit.
const unqueued = "-"

// placer takes one group of a run's rows into one step.
type placer struct {
	t          *tx
	run        *Run
	rehearsing bool
	// The step may have to be decided again, so what it learns is kept apart until it is taken.
	chains, changed map[string]chain

	added     []*Record
	withdrawn int
}

func (p *placer) chain(name string) chain {
	if c, changed := p.changed[name]; changed {
		return c
	}
	return p.chains[name]
}

// job is nil for a version that has been pruned, or is settled.
func (p *placer) job(v *version) *Record {
	if loaded := p.t.jobByID[v.Job]; loaded != nil {
		return loaded.Record
	}
	return nil
}

// placeAll returns an outcome for each row before the one that it refuses.
func (p *placer) placeAll(specs []Spec) (placed []Placed, err error) {
	versions, err := p.readVersions(specs)
	if err == nil {
		err = p.load(specs, versions)
	}
	for i := 0; i < len(specs) && err == nil; i++ {
		var row Placed
		if row, err = p.place(specs[i], versions[i]); err == nil {
			placed = append(placed, row)
		}
	}
	return placed, err
}

func (p *placer) place(spec Spec, versions []*version) (Placed, error) {
	use, opener := spec.use(), chain{}
	if !spec.Target.New {
		opener = p.chain("alias " + spec.Target.Name)
		use.Opener = opener.opener
	}
	pastLimit := p.run.Next.Limit > 0 && spec.Row.Place >= p.run.Next.Limit
	v, err := p.match(versions, use, opener)
	if v == nil && pastLimit && (err == nil || errors.Is(err, ErrRefused)) {
		if spec.Target.New && spec.Target.Alias != "" {
			p.changed["alias "+spec.Target.Alias] = chain{opener: unqueued}
		}
		return Placed{}, nil
	}
	if err != nil {
		return Placed{}, err
	}
	if v != nil {
		stale, err := p.stale(&spec, v, pastLimit)
		if err != nil {
			return Placed{}, err
		}
		if !stale {
			return Placed{Job: v.Job, Listed: v.place > 0, key: v.key}, p.keep(&spec, v, pastLimit)
		}
	}
	if !p.rehearsing || spec.chained() || len(versions) > 0 { // otherwise nothing can refuse the row, or depend on it
		err = p.add(spec, use, opener, versions)
	}
	return Placed{Job: spec.ID, New: true, Listed: v != nil && v.place > 0}, err
}

// stale reports whether a job that has not been sent must give way to a new one: because a step before it is
// newer, because the failure that stopped it has left the file, or because its settings have changed.
func (p *placer) stale(spec *Spec, v *version, pastLimit bool) (bool, error) {
	job := p.job(v)
	if spec.chained() && !p.run.appends() {
		before := p.chain("thread " + v.thread(job))
		early, err := p.comesEarly(job, before)
		switch {
		case err != nil:
			return false, err
		case early && (job == nil || job.Sent()):
			return false, refuse("this step has been sent, and a step above it in its conversation is new or edited, so would come after it. " +
				"Move that step to the end, or run the whole chain again in a new batch")
		case job != nil && job.Code == tasks.CodeEarlierStepFailed:
			return before.failed == "", nil
		case early:
			return !job.Over(), nil
		}
	}
	if job == nil || job.Over() || job.Sent() || pastLimit || p.run.appends() {
		return false, nil
	}
	moved := spec.Target.New && (spec.Lane != "" && spec.Lane != job.Lane || spec.Pool != "" && spec.Pool != job.Pool)
	return moved || !bytes.Equal(v.input, compact(spec.Row)) && settings(&spec.Record) != settings(job), nil
}

// compact is a row's input as it reads once it has been stored.
func compact(row *Row) []byte {
	if row.Input == nil {
		return nil
	}
	return []byte(packed.JSON(row.Input))
}

func settings(r *Record) string {
	return packed.JSON([]any{r.TimeoutMS, r.NotBefore, r.NeedsApproval, r.StrictModel, r.AllowDowngrade, r.AutoRecover, r.NewTab})
}

// comesEarly reports whether a job stands in the queue ahead of an unfinished step that the file has above it.
func (p *placer) comesEarly(job *Record, before chain) (bool, error) {
	switch {
	case before.open == "":
		return false, nil
	case job == nil:
		return before.openSeq == 0, nil
	case before.openSeq > 0:
		return job.Seq < before.openSeq, nil
	}
	open, err := p.t.job(before.open) // a second command with the same rows may have added this job since
	if errors.Is(err, ErrNotFound) {  // in a rehearsal
		return true, nil
	}
	return err == nil && (open.Seq == 0 || job.Seq < open.Seq), err
}

func (v *version) thread(job *Record) string {
	if job != nil {
		return job.ConversationKey // it may have moved to a branch
	}
	return v.ConversationKey
}

// keep lists a row under the job that it has.
func (p *placer) keep(spec *Spec, v *version, pastLimit bool) error {
	if p.settled(spec, v) {
		return nil
	}
	job := p.job(v)
	if v.place != p.run.Next.First+spec.Row.Place {
		p.list(spec, v.key)
	}
	if spec.chained() {
		p.follow(spec, v.Job, v.thread(job), job, v.Opener == "")
	}
	if job == nil { // its text is gone, and stays so
		if v.place == 0 {
			p.t.Write("HSET", keys.BatchRows(p.run.Name), v.key, packed.Encode(Row{Job: v.Job}))
		}
		return nil
	}
	if !pastLimit && !bytes.Equal(v.input, compact(spec.Row)) {
		p.describe(spec, v.key, v.Job)
	}
	returns := job.Unlisted
	job.Unlisted, job.Removed = false, false
	if !returns || !spec.Target.New || spec.Target.Alias == "" {
		return nil
	}
	c, err := p.t.conversation(job.ConversationKey)
	if err != nil || c.Alias != "" {
		return err
	}
	alias, err := p.freeAlias(spec.Target.Alias)
	if err != nil {
		return err
	}
	return p.t.name(c, alias)
}

func (p *placer) list(spec *Spec, key string) {
	p.t.Write("ZADD", keys.BatchOrder(p.run.Name), strconv.FormatInt(p.run.Next.First+spec.Row.Place, 10), key)
}

func (p *placer) describe(spec *Spec, key, job string) {
	p.t.Write("HSET", keys.BatchRows(p.run.Name), key, packed.Encode(Row{Job: job, ID: spec.Row.ID, Input: spec.Row.Input}))
}

// follow notes a row for the later rows of its conversation.
func (p *placer) follow(spec *Spec, id, thread string, job *Record, old bool) {
	if alias := p.chain("alias " + spec.Target.Name); spec.Target.New {
		p.changed["alias "+spec.Target.Alias] = chain{opener: id, thread: thread, old: old}
	} else if alias.opener != "" && alias.thread != thread {
		alias.thread = thread
		p.changed["alias "+spec.Target.Name] = alias
	}
	c := p.chain("thread " + thread)
	switch {
	case job != nil && !job.Over():
		c = chain{open: id, openSeq: job.Seq}
	case job != nil && job.StopsChain:
		c.failed = id
	case job != nil && job.Status == tasks.StatusDone:
		c.failed = ""
	}
	p.changed["thread "+thread] = c
}

// add gives a row a new job.
func (p *placer) add(spec Spec, use keyUse, opener chain, versions []*version) error {
	// An unsent job with the same prompt goes in this step, or both might be sent.
	for _, v := range versions {
		if job := p.job(v); job != nil && v.Prompt == use.Prompt && !job.Sent() && !v.Withdrawn {
			if err := p.replace(&spec, v, job); err != nil {
				return err
			}
		}
	}
	written := spec
	if err := p.aim(&spec.Target, opener); err != nil {
		return err
	}
	if spec.Target.New && spec.Target.Alias != "" {
		use.Opener = spec.ID
	}
	spec.Key = versionKey(spec.Key, len(versions))
	if err := p.t.insert(&spec.Record, spec.Target, use); err != nil {
		return err
	}
	job := &spec.Record
	p.added = append(p.added, job)
	p.list(&spec, spec.Key)
	p.describe(&spec, spec.Key, spec.ID)
	if !written.chained() {
		return nil
	}
	if failed := p.chain("thread " + job.ConversationKey).failed; failed != "" && !job.Over() {
		if err := p.t.stopStep(job, failed); err != nil {
			return err
		}
	}
	p.follow(&written, job.ID, job.ConversationKey, job, false)
	return nil
}

// replace withdraws a job for one with the same prompt, which inherits what a person did to it.
func (p *placer) replace(spec *Spec, v *version, job *Record) error {
	if job.Status == tasks.StatusParked && !spec.NeedsApproval {
		spec.Status = tasks.StatusParked
	}
	if job.PromptSHA256 != v.Prompt {
		amended, err := p.t.l.Job(p.t.ctx, job.ID)
		if err != nil {
			return err
		}
		spec.Prompt, spec.PromptSHA256 = amended.Prompt, amended.PromptSHA256
	}
	if !job.Over() {
		p.withdrawn++
	}
	job.Unlisted, job.Removed = true, true
	p.t.Write("ZREM", keys.BatchOrder(p.run.Name), v.key)
	return nil
}

// aim turns the names in a row into the conversation that they mean in this batch.
func (p *placer) aim(target *Target, opener chain) (err error) {
	switch {
	case target.New && target.Alias != "":
		target.Alias, err = p.freeAlias(target.Alias)
	case opener.opener != "":
		if _, err := p.t.conversation(opener.thread); errors.Is(err, ErrNotFound) {
			return notFound("the conversation %q has been pruned or forgotten; run the whole chain again in a new batch", target.Name)
		}
		target.Key = opener.thread
	case !target.New && target.ID == "":
		target.Key, err = p.t.Field(keys.Aliases, scopedAlias(p.run.Name, target.Name))
	}
	return err
}

// scopedAlias is what a batch's conversation is called if another has its alias already.
func scopedAlias(batch, alias string) string { return batch + "/" + alias }

// freeAlias returns the alias, or else its scoped form, taking it from an earlier conversation of this batch. Any
// other conversation keeps its name, so that nothing that follows it up goes astray.
func (p *placer) freeAlias(alias string) (string, error) {
	names := []string{scopedAlias(p.run.Name, alias), alias}
	for _, name := range names {
		owner, err := p.t.indexed(keys.Aliases, name)
		if err != nil {
			return "", err
		}
		if owner == nil {
			continue
		}
		first, err := p.t.loadJobs([]string{owner.FirstJob})
		if err != nil {
			return "", err
		}
		own := name != alias || slices.ContainsFunc(first, func(r *Record) bool { return r.Batch == p.run.Name })
		switch {
		case own && p.run.appends(), owner.Abandoned:
			return name, nil // refused if it is in use
		case own:
			owner.Alias = ""
			p.t.Fields[keys.Aliases][name] = ""
			return name, nil
		}
		return names[0], nil
	}
	return alias, nil
}
