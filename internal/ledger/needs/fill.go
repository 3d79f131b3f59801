package needs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"cbq/internal/keys"
	"cbq/internal/ledger"
	"cbq/internal/ledger/packed"
	"cbq/internal/ledger/schema"
	"cbq/internal/ledger/slot"
	"cbq/tasks"
)

// Fill puts the answers that a job needs into its prompt, for good, or fails the job if they do not go in. It reports
// whether there was anything to do, in which case the job must be read again.
func Fill(ctx context.Context, l *ledger.Ledger, r *ledger.Record) (bool, error) {
	if !r.Unfilled() {
		return false, nil
	}
	whole, err := l.Job(ctx, r.ID)
	if err != nil {
		return false, err
	}
	return true, l.OnUnmovedJob(ctx, "fill", whole, func(t *ledger.Tx, job *ledger.Record) error {
		f := &filler{t: t, job: job, room: ledger.MaxPromptBytes - len(schema.Instruction(whole.Schema)), read: map[int]ledger.Texts{}}
		filled, err := f.fill(whole.Prompt)
		if bad, is := errors.AsType[*unfillable](err); is {
			// It has cost nothing, and says nothing about the lane, so the lane goes on.
			err = t.Move(job, tasks.StatusFailed, bad.code, "Nothing was sent: "+bad.why+".", "job_failed")
			job.HoldsConversationOnly = true
		} else if job.FilledSHA256 = ledger.Digest([]byte(filled)); err == nil && filled != whole.Prompt {
			t.TextsOf(job.ID).Filled = filled
		}
		return err
	})
}

// Unfill undoes Fill.
func Unfill(t *ledger.Tx, job *ledger.Record) {
	if job.FilledSHA256 != "" {
		job.FilledSHA256, t.TextsOf(job.ID).Filled = "", ""
	}
}

// unfillable says why a prompt cannot be filled in. It quotes no prompt and no answer.
type unfillable struct {
	code tasks.Code
	why  string
}

func (e *unfillable) Error() string { return e.why }

var errTooLong = &unfillable{tasks.CodePromptTooLong, fmt.Sprintf("with the answers filled in, the prompt would be longer than the limit of %d MiB", ledger.MaxPromptBytes>>20)}

// filler fills in one prompt. It stops reading once the prompt is too long.
type filler struct {
	t           *ledger.Tx
	job         *ledger.Record
	room, taken int
	read        map[int]ledger.Texts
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
	read, err := packed.List[ledger.Texts](f.t.Ledger.Values(f.t.Ctx, f.job.Needs[from:min(from+count, len(f.job.Needs))], keys.JobTexts))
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
		if err := f.load(i, ledger.TextPage); err != nil {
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
