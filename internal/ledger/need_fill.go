package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"cbq/internal/keys"
	"cbq/internal/ledger/packed"
	"cbq/internal/ledger/schema"
	"cbq/internal/ledger/slot"
	"cbq/tasks"
)

// unfilled reports whether the job cannot be sent before Fill.
func (r *Record) unfilled() bool { return len(r.Needs) > 0 && r.FilledSHA256 == "" }

// Fill puts the answers that a job needs into its prompt, for good, or fails the job if they do not go in. It reports
// whether there was anything to do, in which case the job must be read again.
func (l *Ledger) Fill(ctx context.Context, r *Record) (bool, error) {
	if !r.unfilled() {
		return false, nil
	}
	whole, err := l.Job(ctx, r.ID)
	if err != nil {
		return false, err
	}
	return true, l.onUnmovedJob(ctx, "fill", whole, func(t *tx, job *Record) error {
		f := &filler{t: t, job: job, room: MaxPromptBytes - len(schema.Instruction(whole.Schema)), read: map[int]texts{}}
		filled, err := f.fill(whole.Prompt)
		if bad, is := errors.AsType[*unfillable](err); is {
			// It has cost nothing, and says nothing about the lane, so the lane goes on.
			err = t.move(job, tasks.StatusFailed, bad.code, "Nothing was sent: "+bad.why+".", "job_failed")
			job.HoldsConversationOnly = true
		} else if job.FilledSHA256 = digest([]byte(filled)); err == nil && filled != whole.Prompt {
			t.textsOf(job.ID).Filled = filled
		}
		return err
	})
}

// unfill undoes Fill.
func (t *tx) unfill(job *Record) {
	if job.FilledSHA256 != "" {
		job.FilledSHA256, t.textsOf(job.ID).Filled = "", ""
	}
}

// unfillable says why a prompt cannot be filled in. It quotes no prompt and no answer.
type unfillable struct {
	code tasks.Code
	why  string
}

func (e *unfillable) Error() string { return e.why }

var errTooLong = &unfillable{tasks.CodePromptTooLong, fmt.Sprintf("with the answers filled in, the prompt would be longer than the limit of %d MiB", MaxPromptBytes>>20)}

// filler fills in one prompt. It stops reading once the prompt is too long.
type filler struct {
	t           *tx
	job         *Record
	room, taken int
	read        map[int]texts
}

// typeable makes of an answer what a composer can hold.
var typeable = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\x00", "\ufffd")

func (f *filler) fill(prompt string) (string, error) {
	filled, err := slot.Fill(prompt, f.job.NeedNames, func(s slot.Slot) (string, error) {
		if s.Need == slot.All {
			return f.all()
		}
		return f.one(s)
	})
	switch filled = typeable.Replace(filled); {
	case err != nil:
		return "", err
	case len(filled) > f.room:
		return "", errTooLong
	case strings.TrimSpace(filled) == "":
		return "", &unfillable{tasks.CodeNeedMissing, "with the answers filled in, the prompt is empty"}
	}
	return filled, nil
}

// load reads some needs, from this one on. An answer never changes.
func (f *filler) load(from, count int) error {
	if _, has := f.read[from]; has {
		return nil
	}
	read, err := packed.List[texts](f.t.l.values(f.t.ctx, f.job.Needs[from:min(from+count, len(f.job.Needs))], keys.JobTexts))
	for i, long := range read {
		f.read[from+i] = long
	}
	return err
}

func (f *filler) one(s slot.Slot) (string, error) {
	if err := f.load(s.Need, 1); err != nil {
		return "", err
	}
	in, id := f.read[s.Need], f.job.Needs[s.Need]
	text, found := in.Answer, in.Answer != ""
	if !found {
		return "", &unfillable{tasks.CodeNeedMissing, "job " + id + ", which it needs, has no text in its answer, or has been forgotten"}
	}
	if s.Data {
		if text, found = slot.Pick([]byte(cmp.Or(in.Data, "null")), s.Field); !found {
			return "", &unfillable{tasks.CodeNeedMissing, "the data of job " + id + " lacks a field that the prompt asks for"}
		}
	}
	if f.taken += len(text); f.taken > f.room {
		return "", errTooLong
	}
	return text, nil
}

// all gives each answer, or its data, under its name.
func (f *filler) all() (string, error) {
	parts := make([]string, len(f.job.Needs))
	for i, name := range f.job.NeedNames {
		if err := f.load(i, textPage); err != nil {
			return "", err
		}
		text, err := f.one(slot.Slot{Need: i, Data: f.read[i].Data != ""})
		if err != nil {
			return "", err
		}
		parts[i] = "=== " + name + " ===\n" + text
	}
	return strings.Join(parts, "\n\n"), nil
}

// scrubFilled takes forgotten answers out of a prompt that has not been sent. It reports whether the job keeps any.
func (l *Ledger) scrubFilled(ctx context.Context, r *Record) (keeps bool, err error) {
	if r.FilledSHA256 == "" || r.FilledSHA256 == r.PromptSHA256 {
		return false, nil
	}
	err = l.onJob(ctx, "scrub", &Record{Job: tasks.Job{ID: r.ID}}, func(t *tx, job *Record) error {
		if keeps = job.Sent() || job.OpenRound() != nil; !keeps {
			t.unfill(job)
		}
		return nil
	})
	return keeps, err
}

// needsAny reports whether one of these jobs is among a job's needs.
func (r *Record) needsAny(ids map[string]bool) bool {
	return slices.ContainsFunc(r.Needs, func(id string) bool { return ids[id] })
}
