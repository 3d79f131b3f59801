package batches

import (
	"cmp"
	"errors"
	"slices"
	"strconv"

	"cbq/internal/keys"
	"cbq/internal/ledger"
	"cbq/internal/ledger/admit"
	"cbq/internal/ledger/packed"
	"cbq/tasks"
)

// chain is what the rows so far say about an alias, or about a conversation.
type chain struct {
	// Of an alias:
	opener string // the job of the row that starts its conversation
	thread string // the conversation of its latest row
	old    bool   // that job is of format 1, whose follow-ups do not name it
	// formerly are the unsent jobs that asked the same before it.
	formerly []string

	// Of a conversation:
	last    string // its latest row's job
	lastSeq int64  // 0 if this run added that job
	failed  string // the job after whose failure nothing more is to be sent

	// Of a row that others need:
	row neededRow
}

// unqueued is the opener of a chain that starts past a run's limit.
const unqueued = "-"

// placer takes one group of a run's rows into one step.
type placer struct {
	t          *ledger.Tx
	run        *Run
	rehearsing bool
	// The step may have to be decided again, so what it learns is kept apart until it is taken.
	chains, changed map[string]chain

	added     []*ledger.Record
	withdrawn int
}

func (p *placer) chain(name string) chain {
	if c, changed := p.changed[name]; changed {
		return c
	}
	return p.chains[name]
}

// job is nil for a version that has been pruned, or is settled.
func (p *placer) job(v *version) *ledger.Record {
	if loaded := p.t.JobByID[v.Job]; loaded != nil {
		return loaded.Record
	}
	return nil
}

// placeAll returns an outcome for each row before the one that it refuses.
func (p *placer) placeAll(specs []ledger.Spec) (placed []Placed, err error) {
	versions, rowKeys := make([][]*version, len(specs)), make([]string, len(specs))
	for i := range specs {
		rowKeys[i] = specs[i].Key
	}
	if !p.rehearsing || !p.run.first {
		versions, err = readVersions(p.t, rowKeys)
	}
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

func (p *placer) place(spec ledger.Spec, versions []*version) (Placed, error) {
	use, opener := spec.Use(), chain{}
	if !spec.Target.New {
		opener = p.chain("alias " + spec.Target.Name)
		use.Opener = opener.opener
	}
	pastLimit := p.run.Next.Limit > 0 && spec.Row.Place >= p.run.Next.Limit
	if err := p.link(&spec, &use); err != nil {
		return Placed{}, err
	}
	v, err := p.match(versions, use, opener)
	if v == nil && pastLimit && (err == nil || errors.Is(err, ledger.ErrRefused)) {
		if spec.Target.New && spec.Target.Alias != "" {
			p.changed["alias "+spec.Target.Alias] = chain{opener: unqueued}
		}
		return Placed{}, nil
	}
	stale := true
	if v != nil && err == nil {
		stale, err = p.stale(&spec, v, pastLimit)
	} else if err == nil {
		v, stale, err = p.carryOver(&spec, versions, use, opener)
	}
	if err != nil {
		return Placed{}, err
	} else if !stale {
		if p.noteNeeded(&spec, use, v); v.Route != use.Route { // or an equal row's job would draw this row away from its own
			v.Route = use.Route
			p.t.SetField(keys.JobKeys, v.key, packed.Encode(v.KeyUse))
		}
		return Placed{Job: v.Job, Listed: v.place > 0, key: v.key}, cmp.Or(p.keep(&spec, v, pastLimit), p.noteFormer(&spec, versions, use))
	}
	if err := p.checkNeeds(&spec); err != nil {
		return Placed{}, err
	}
	p.noteNeeded(&spec, use, nil)
	if !p.rehearsing || chained(&spec) || len(versions) > 0 { // otherwise nothing can refuse the row, or depend on it
		err = cmp.Or(p.add(spec, use, opener, versions), p.noteFormer(&spec, versions, use))
	}
	return Placed{Job: spec.ID, New: true, Listed: v != nil && v.place > 0, inputs: checksum(use)}, err
}

// stale reports whether a job that has not been sent must give way to a new one: because a step before it is
// newer, because the failure that stopped it has left the file, or because its settings or needs have changed.
func (p *placer) stale(spec *ledger.Spec, v *version, pastLimit bool) (bool, error) {
	job := p.job(v)
	if p.run.appends() || job != nil && job.AgainOf != "" && chained(spec) {
		return false, nil
	}
	if !pastLimit && needsOthers(job, spec) {
		return true, nil
	}
	if chained(spec) {
		before := p.chain("thread " + v.thread(job))
		early, err := p.comesEarly(job, before)
		switch {
		case err != nil:
			return false, err
		case early && (job == nil || job.Sent()):
			return false, ledger.Refuse("this step, or an equal one, has been sent, and a step that is now above it in its conversation came or would come after it. " +
				"Restore the order, put new steps at the end, or run the whole chain again in a new batch")
		case job != nil && job.Code == tasks.CodeEarlierStepFailed:
			return early || before.failed == "", nil
		case early:
			if job.Over() {
				endAs(spec, job)
			}
			return true, nil
		}
	}
	if job != nil && job.Sent() && !pastLimit {
		return false, p.checkApp(spec, job)
	}
	if job == nil || job.Over() || pastLimit {
		return false, nil
	}
	moved := spec.Target.New && (spec.Lane != "" && spec.Lane != job.Lane || spec.Pool != "" && spec.Pool != job.Pool)
	return moved || v.Settings != spec.Row.Settings, nil
}

// checkApp refuses to pass off one app's answer as that of another, to whose lane the row has moved.
func (p *placer) checkApp(spec *ledger.Spec, job *ledger.Record) error {
	lane := spec.Lane
	if !spec.Target.New || lane == "" || lane == job.Lane {
		return nil
	}
	sites, err := p.t.Sites()
	if was, now := sites.Lanes[job.Lane].App, sites.Lanes[lane].App; was != "" && now != "" && was != now {
		return ledger.Refuse("the row was sent as job %s on lane %s, which has another app than lane %s; to ask this one too, use a new batch", job.ID, job.Lane, lane)
	}
	return err
}

// hasInput reports whether a row's input is the one that is stored for the version.
func (v *version) hasInput(row *ledger.Row) bool {
	return packed.Encode(v.input) == packed.Encode(row.Input)
}

// comesEarly reports whether a job has its turn, or had it, ahead of the step that the file has above it.
func (p *placer) comesEarly(job *ledger.Record, before chain) (bool, error) {
	switch {
	case before.last == "" || job == nil:
		return before.last != "" && before.lastSeq == 0, nil
	case before.lastSeq > 0:
		return job.Seq < before.lastSeq, nil
	}
	last, err := p.t.Job(before.last)       // a second command with the same rows may have added this job since
	if errors.Is(err, ledger.ErrNotFound) { // in a rehearsal
		return true, nil
	}
	return err == nil && (last.Seq == 0 || job.Seq < last.Seq), err
}

// thread is the conversation of the row's chain, which a first step that is asked anew has left.
func (v *version) thread(job *ledger.Record) string {
	if job != nil && (job.AgainOf == "" || !v.Target.New) {
		return job.ConversationKey // it may have moved to a branch
	}
	return v.ConversationKey
}

// keep lists a row under the job that it has.
func (p *placer) keep(spec *ledger.Spec, v *version, pastLimit bool) error {
	if p.settled(spec, v) {
		return nil
	}
	job := p.job(v)
	if v.place != p.run.Next.First+spec.Row.Place {
		p.list(spec, v.key)
	}
	if chained(spec) {
		// A failure that comes back to the file stops what was queued while it was gone.
		if job != nil && job.Unlisted && (job.StopsChain || job.Code == tasks.CodeWithdrawn) {
			if err := p.t.StopChain(job); err != nil {
				return err
			}
		}
		p.follow(spec, cmp.Or(v.Opener, v.Job), v.thread(job), job, v.Opener == "")
		if c := p.chain("thread " + v.thread(job)); job == nil && (v.StopsChain || v.Answered) {
			if c.failed = ""; v.StopsChain {
				c.failed = v.Job
			}
			p.changed["thread "+v.thread(job)] = c
		}
	}
	if job == nil { // its text is gone, and stays so
		if v.place == 0 {
			p.t.Write("HSET", keys.BatchRows(p.run.Name), v.key, packed.Encode(ledger.Row{Job: v.Job}))
		}
		return nil
	}
	if !pastLimit && !v.hasInput(spec.Row) {
		p.describe(spec, v.key, v.Job)
	}
	returns := job.Unlisted && job.AgainOf == ""
	job.Unlisted, job.Removed = false, false
	if !returns || !spec.Target.New || spec.Target.Alias == "" {
		return nil
	}
	c, err := p.t.Conversation(job.ConversationKey)
	if err != nil || c.Alias != "" {
		return err
	}
	alias, err := p.freeAlias(spec.Target.Alias)
	if err != nil {
		return err
	}
	return admit.SetAlias(p.t, c, alias)
}

func (p *placer) list(spec *ledger.Spec, key string) {
	p.t.Write("ZADD", keys.BatchOrder(p.run.Name), strconv.FormatInt(p.run.Next.First+spec.Row.Place, 10), key)
}

func (p *placer) describe(spec *ledger.Spec, key, job string) {
	p.t.Write("HSET", keys.BatchRows(p.run.Name), key, packed.Encode(ledger.Row{Job: job, ID: spec.Row.ID, Input: spec.Row.Input}))
}

// follow notes a row for the later rows of its conversation.
func (p *placer) follow(spec *ledger.Spec, opener, thread string, job *ledger.Record, old bool) {
	if alias := p.chain("alias " + spec.Target.Name); spec.Target.New {
		p.changed["alias "+spec.Target.Alias] = chain{opener: opener, thread: thread, old: old}
	} else if alias.opener != "" && alias.thread != thread {
		alias.thread = thread
		p.changed["alias "+spec.Target.Name] = alias
	}
	if job == nil || job.AgainOf != "" { // that one has its turn after all steps
		return
	}
	c := chain{last: job.ID, lastSeq: job.Seq}
	if job.StopsChain {
		c.failed = job.ID
	} else if job.Over() && job.Status != tasks.StatusDone {
		c.failed = p.chain("thread " + thread).failed
	}
	p.changed["thread "+thread] = c
}

// add gives a row a new job.
func (p *placer) add(spec ledger.Spec, use ledger.KeyUse, opener chain, versions []*version) error {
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
	if err := admit.Insert(p.t, &spec.Record, spec.Target, use); err != nil {
		return err
	}
	job := &spec.Record
	p.added = append(p.added, job)
	p.list(&spec, spec.Key)
	p.describe(&spec, spec.Key, spec.ID)
	if !chained(&written) {
		return nil
	}
	if failed := p.chain("thread " + job.ConversationKey).failed; failed != "" && !job.Over() {
		if err := p.t.StopStep(job, failed); err != nil {
			return err
		}
	}
	p.follow(&written, job.ID, job.ConversationKey, job, false)
	return nil
}

// replace withdraws a job for one with the same prompt, which inherits what a person did to it.
func (p *placer) replace(spec *ledger.Spec, v *version, job *ledger.Record) error {
	if job.NeedsApproval && (!job.Over() || endedWithAnother(job)) && v.hasInput(spec.Row) { // a forgotten flag is no approval
		spec.Status, spec.NeedsApproval = tasks.StatusAwaitingApproval, true
	} else if parked(job) && !spec.NeedsApproval {
		spec.Status = tasks.StatusParked
	}
	if job.PromptSHA256 != v.Prompt {
		amended, err := p.t.Ledger.Job(p.t.Ctx, job.ID)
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
func (p *placer) aim(target *ledger.Target, opener chain) (err error) {
	switch {
	case target.New && target.Alias != "":
		target.Alias, err = p.freeAlias(target.Alias)
	case opener.opener != "":
		if _, err := p.t.Conversation(opener.thread); errors.Is(err, ledger.ErrNotFound) {
			return ledger.NotFound("the conversation %q has been pruned or forgotten; run the whole chain again in a new batch", target.Name)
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
		owner, err := p.t.Indexed(keys.Aliases, name)
		if err != nil {
			return "", err
		}
		if owner == nil {
			continue
		}
		first, err := p.t.LoadJobs([]string{owner.FirstJob})
		if err != nil {
			return "", err
		}
		own := name != alias || slices.ContainsFunc(first, func(r *ledger.Record) bool { return r.Batch == p.run.Name })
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
