package ledger

import (
	"cmp"
	"errors"
	"slices"

	"cbq/internal/keys"
	"cbq/internal/ledger/packed"
	"cbq/internal/ledger/schema"
	"cbq/internal/ledger/slot"
	"cbq/tasks"
)

// Dependence is what the ledger keeps about a job's needs, and about the jobs that need it.
type Dependence struct {
	NeedNames    []string `json:"need_names,omitempty"` // what its prompt calls each of its Needs
	Met          int      `json:"met,omitempty"`        // so many of those, counted from the last, are known to be done
	FilledSHA256 string   `json:"filled,omitempty"`     // of its prompt, once that has been filled in
	Awaited      bool     `json:"awaited,omitempty"`    // other jobs may be waiting for it
}

// findNeeds gives a new job the ids that its NeedNames stand for: a job's id, or else its key. It leaves alone an id
// that the job has, and leaves empty one that the ledger lacks.
func (t *tx) findNeeds(r *Record, keyPrefixes ...string) error {
	r.Needs = append(r.Needs, make([]string, len(r.NeedNames)-len(r.Needs))...)
	for i, name := range r.NeedNames {
		if r.Needs[i] != "" {
			continue
		}
		if _, err := t.job(name); err == nil {
			r.Needs[i] = name
		} else if !errors.Is(err, ErrNotFound) {
			return err
		}
		for _, prefix := range append(keyPrefixes, "") {
			if r.Needs[i] != "" {
				break
			}
			use, err := decodeField(t, keys.JobKeys, prefix+name, keyUse{})
			if r.Needs[i] = use.Job; err != nil {
				return err
			}
		}
	}
	return nil
}

// checkNeeds refuses a new job that could never have what it needs. It passes over the needs that are checked already.
func (t *tx) checkNeeds(r *Record, checked func(need int) bool) error {
	for i, id := range r.Needs {
		if checked(i) {
			continue
		}
		need, err := t.job(id)
		switch {
		case errors.Is(err, ErrNotFound):
			return notFound("it needs %q, and no row or job has that id or key", r.NeedNames[i])
		case err != nil:
			return err
		case need.oneOff():
			return refuse("it needs job %s, which is a one-off task", id)
		}
	}
	return t.checkSlots(r, r.Prompt, checked)
}

// checkSlots refuses a prompt that the job's needs could never fill in.
func (t *tx) checkSlots(r *Record, prompt string, checked func(need int) bool) error {
	if len(r.NeedNames) == 0 {
		return nil
	}
	err := slot.Each(prompt, r.NeedNames, func(s slot.Slot) error {
		if !s.Data || checked(s.Need) {
			return nil
		}
		text := t.textsOf(r.Needs[s.Need]).Schema
		if text == "" {
			return CheckField(s, nil)
		}
		wanted, err := schema.Parse([]byte(text))
		return cmp.Or(err, CheckField(s, wanted))
	})
	if err != nil {
		return cmp.Or(t.unread, refuse("%v", err))
	}
	return nil
}

func noneChecked(int) bool { return false }

// CheckField refuses a slot for data that an answer with this schema, or without any, cannot have.
func CheckField(s slot.Slot, wanted *schema.Schema) error {
	switch {
	case wanted == nil:
		return refuse("%.100s asks for the data of a job that has no schema or fields", s.Text)
	case s.Field != "" && wanted.Lacks(s.Field):
		return refuse("%.100s asks for a field that the job's schema does not have", s.Text)
	}
	return nil
}

// inputs names what a prompt takes from its needs, given what each need is known by. It is empty if that is nothing.
func inputs(prompt string, names, knownBy []string) string {
	if len(names) == 0 {
		return ""
	}
	var used []string
	all := false
	_ = slot.Each(prompt, names, func(s slot.Slot) error { // a slot that is wrong is refused elsewhere
		if s.Need != slot.All {
			used = append(used, knownBy[s.Need])
		} else if !all {
			used, all = append(used, knownBy...), true
		}
		return nil
	})
	if used == nil {
		return ""
	}
	return digest([]byte(packed.JSON(used)))[:24]
}

// needLatest makes a job that is asked anew need the latest asking of each job that the first one needed.
func (t *tx) needLatest(spec *Spec, first *Record) error {
	spec.NeedNames, spec.Needs = first.NeedNames, slices.Clone(first.Needs)
	_, err := t.loadJobs(spec.Needs)
	for i := 0; i < len(spec.Needs) && err == nil; i++ {
		for id := spec.Needs[i]; id != "" && err == nil; {
			var found []*Record
			if found, err = t.loadJobs([]string{id}); len(found) == 0 {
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
