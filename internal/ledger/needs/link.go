// Package needs links a job to the jobs that it needs, and fills its prompt with their answers.
package needs

import (
	"cmp"
	"errors"
	"slices"

	"cbq/internal/keys"
	"cbq/internal/ledger"
	"cbq/internal/ledger/schema"
	"cbq/internal/ledger/slot"
	"cbq/tasks"
)

// FindNeeds gives a new job the ids that its NeedNames stand for: a job's id, or else its key. It leaves alone an id
// that the job has, and leaves empty one that the ledger lacks.
func FindNeeds(t *ledger.Tx, r *ledger.Record, keyPrefixes ...string) error {
	r.Needs = append(r.Needs, make([]string, len(r.NeedNames)-len(r.Needs))...)
	for i, name := range r.NeedNames {
		if r.Needs[i] != "" {
			continue
		}
		if _, err := t.Job(name); err == nil {
			r.Needs[i] = name
		} else if !errors.Is(err, ledger.ErrNotFound) {
			return err
		}
		for _, prefix := range append(keyPrefixes, "") {
			if r.Needs[i] != "" {
				break
			}
			use, err := ledger.DecodeField(t, keys.JobKeys, prefix+name, ledger.KeyUse{})
			if r.Needs[i] = use.Job; err != nil {
				return err
			}
		}
	}
	return nil
}

// CheckNeeds refuses a new job that could never have what it needs. It passes over the needs that are checked already.
func CheckNeeds(t *ledger.Tx, r *ledger.Record, checked func(need int) bool) error {
	for i, id := range r.Needs {
		if checked(i) {
			continue
		}
		need, err := t.Job(id)
		switch {
		case errors.Is(err, ledger.ErrNotFound):
			return ledger.NotFound("it needs %q, and no row or job has that id or key", r.NeedNames[i])
		case err != nil:
			return err
		case need.OneOff():
			return ledger.Refuse("it needs job %s, which is a one-off task", id)
		}
	}
	return CheckSlots(t, r, r.Prompt, checked)
}

// CheckSlots refuses a prompt that the job's needs could never fill in.
func CheckSlots(t *ledger.Tx, r *ledger.Record, prompt string, checked func(need int) bool) error {
	if len(r.NeedNames) == 0 {
		return nil
	}
	err := slot.Each(prompt, r.NeedNames, func(s slot.Slot) error {
		if !s.Data || checked(s.Need) {
			return nil
		}
		text := t.TextsOf(r.Needs[s.Need]).Schema
		if text == "" {
			return CheckField(s, nil)
		}
		wanted, err := schema.Parse([]byte(text))
		return cmp.Or(err, CheckField(s, wanted))
	})
	if err != nil {
		return cmp.Or(t.Unread, ledger.Refuse("%v", err))
	}
	return nil
}

// NoneChecked has CheckNeeds and CheckSlots look at every need.
func NoneChecked(int) bool { return false }

// CheckField refuses a slot for data that an answer with this schema, or without any, cannot have.
func CheckField(s slot.Slot, wanted *schema.Schema) error {
	switch {
	case wanted == nil:
		return ledger.Refuse("%.100s asks for the data of a job that has no schema or fields", s.Text)
	case s.Field != "" && wanted.Lacks(s.Field):
		return ledger.Refuse("%.100s asks for a field that the job's schema does not have", s.Text)
	}
	return nil
}

// NeedLatest makes a job that is asked anew need the latest asking of each job that the first one needed.
func NeedLatest(t *ledger.Tx, spec *ledger.Spec, first *ledger.Record) error {
	spec.NeedNames, spec.Needs = first.NeedNames, slices.Clone(first.Needs)
	_, err := t.LoadJobs(spec.Needs)
	for i := 0; i < len(spec.Needs) && err == nil; i++ {
		for id := spec.Needs[i]; id != "" && err == nil; {
			var found []*ledger.Record
			if found, err = t.LoadJobs([]string{id}); len(found) == 0 {
				break
			}
			if need := found[0]; !need.Status.Ended() || need.Status == tasks.StatusDone {
				spec.Needs[i] = id
			}
			id = found[0].AskedAgain
		}
	}
	return err
}
