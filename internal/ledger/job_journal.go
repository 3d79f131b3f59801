package ledger

import (
	"context"
	"errors"

	"cbq/internal/keys"
	"cbq/internal/ledger/journal"
	"cbq/internal/ledger/packed"
	"cbq/tasks"
)

// eventsKept is how many events a record holds before they move to the job's list. Most jobs never have one.
const eventsKept = 10

// Journal adds an event to the journal, and to the job's own.
func (t *Tx) Journal(r *Record, event, message string) {
	e := tasks.Event{Time: t.Now, Type: event, Lane: r.Lane, JobID: r.ID, Status: r.Status, Code: r.Code, Message: message}
	if n := len(r.Rounds); n > 0 && (r.Rounds[n-1].EndedAt == nil || r.Rounds[n-1].EndedAt.Equal(t.Now)) {
		e.RoundID = r.Rounds[n-1].ID
	}
	if r.Limit.Active {
		e.ResumeAt = new(r.Limit.Until)
	}
	journal.Append(t.Step, e)
	if len(r.Events) == eventsKept {
		for _, earlier := range r.Events {
			t.Write("RPUSH", keys.JobJournal(r.ID), packed.Encode(earlier))
		}
		r.Events = nil
	}
	e.JobID = ""
	r.Events = append(r.Events, e)
}

// JournalLane adds an event that is about no job.
func (t *Tx) JournalLane(lane, event, message string) {
	journal.Append(t.Step, tasks.Event{Time: t.Now, Type: event, Lane: lane, Message: message})
}

// JobJournal reads one job's events. A job that the ledger lacks has none.
func (l *Ledger) JobJournal(ctx context.Context, id string) ([]tasks.Event, error) {
	for {
		events, err := packed.List[tasks.Event](l.Redis.LRange(ctx, keys.JobJournal(id), 0, -1).Result())
		found, errRecord := l.Records(ctx, []string{id})
		listed, errList := l.Redis.LLen(ctx, keys.JobJournal(id)).Result()
		if err = errors.Join(err, errRecord, errList); err != nil || len(found) == 0 {
			return nil, err
		}
		if int(listed) == len(events) { // otherwise some have moved to the list between the reads
			events = append(events, found[0].Events...)
			for i := range events {
				events[i].JobID = id
			}
			return events, nil
		}
	}
}
