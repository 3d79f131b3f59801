package batches

import (
	"slices"

	"cbq/internal/keys"
	"cbq/internal/ledger"
	"cbq/internal/ledger/admit"
	"cbq/internal/ledger/packed"
	"cbq/tasks"
)

// When a chain's first job gives way to one that asks the same, as for another setting, every step needs a new job.
// What a person did to the old ones still holds.

// endedWithAnother reports whether a job was skipped only for what became of another.
func endedWithAnother(job *ledger.Record) bool {
	return job.Code == tasks.CodeNeedFailed || job.Code == tasks.CodeEarlierStepFailed || job.Code == tasks.CodeConversationNeverCreated
}

// parked reports whether a job is parked, or was until it ended with another.
func parked(job *ledger.Record) bool {
	if n := len(job.Events); endedWithAnother(job) && n > 1 {
		return job.Events[n-2].Status == tasks.StatusParked
	}
	return job.Status == tasks.StatusParked
}

// endAs has a row's new job start as its old one ended. A retry finds it in its new place.
func endAs(spec *ledger.Spec, job *ledger.Record) {
	spec.Status, spec.Code, spec.Message, spec.FinishedAt, spec.StopsChain = job.Status, job.Code, job.Message, job.FinishedAt, job.StopsChain
}

// asksTheSame reports whether a version asks what a row does, whichever job starts its conversation.
func (p *placer) asksTheSame(v *version, use ledger.KeyUse) (bool, error) {
	difference, err := admit.Difference(p.t, v.KeyUse, use, v.hashed)
	return err == nil && difference == "" && !v.edited(use, chain{}), err
}

// noteFormer notes, once a row that starts a chain is placed, which of its jobs have given way.
func (p *placer) noteFormer(spec *ledger.Spec, versions []*version, use ledger.KeyUse) error {
	name := "alias " + spec.Target.Alias
	for _, v := range versions {
		job := p.job(v)
		if !spec.Target.New || spec.Target.Alias == "" || !v.Withdrawn && (job == nil || !job.Removed || job.Sent()) {
			continue
		}
		if same, err := p.asksTheSame(v, use); err != nil {
			return err
		} else if c := p.chain(name); same {
			c.formerly = append(c.formerly, v.Job)
			p.changed[name] = c
		}
	}
	return nil
}

// carryOver finds the step's version that a person has ended or forgotten under a former first job. stale says that
// the row needs a new job.
func (p *placer) carryOver(spec *ledger.Spec, versions []*version, use ledger.KeyUse, opener chain) (_ *version, stale bool, err error) {
	for _, v := range slices.Backward(versions) {
		if v.Withdrawn || !slices.Contains(opener.formerly, v.Opener) {
			continue
		}
		same, err := p.asksTheSame(v, use)
		switch job := p.job(v); {
		case err != nil:
			return nil, false, err
		case !same:
			continue
		case v.hashed:
			v.Opener, v.ConversationKey = opener.opener, opener.thread
			p.t.SetField(keys.JobKeys, v.key, packed.Encode(v.KeyUse))
			return v, false, nil
		case job != nil && job.Over() && !endedWithAnother(job):
			endAs(spec, job)
		}
		break
	}
	return nil, true, nil
}
