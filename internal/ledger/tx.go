package ledger

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"cbq/internal/keys"
	"cbq/internal/ledger/packed"
	"cbq/internal/ledger/step"
)

// tx is a step that knows the ledger's records. Those that it has loaded are saved if they were changed.
type tx struct {
	*step.Step
	ctx context.Context
	l   *Ledger
	now time.Time
	// A migration leaves alone the times at which things were last changed.
	migrating bool
	// unread is why a reading failed whose caller goes on. The step is not taken.
	unread error
	// progress names the job, if all that the step does is take its round further.
	progress string
	// awaits, if set, returns once the step may be committed.
	awaits func() error

	jobs          []*loadedJob
	jobByID       map[string]*loadedJob
	queues        map[string][]string  // the ids of each conversation's unfinished jobs
	controls      map[string][]*Record // each lane's unfinished control jobs
	conversations shelf[Conversation]
	lanes         shelf[Lane]
	batches       shelf[Batch]
	tallies       shelf[Tally]
	texts         shelf[texts]
	replaced      shelf[[]Entry]

	unissued []*Record // the jobs that need a task once the step is taken

	changedLanes   map[string]bool
	changedBatches map[string]bool // those of which a row has changed its status
}

func (l *Ledger) begin(ctx context.Context) *tx {
	return &tx{
		Step: step.New(ctx, l.rdb), ctx: ctx, l: l, now: time.Now().UTC().Truncate(time.Microsecond),
		jobByID: map[string]*loadedJob{}, queues: map[string][]string{}, controls: map[string][]*Record{},
		changedLanes: map[string]bool{}, changedBatches: map[string]bool{},
		conversations: newShelf[Conversation](keys.Conversation), lanes: newShelf[Lane](keys.Lane), batches: newShelf[Batch](keys.Batch),
		tallies: newShelf[Tally](keys.LaneTally), texts: newShelf[texts](keys.JobTexts), replaced: newShelf[[]Entry](keys.Replaced),
	}
}

// step runs decide and takes the step that it gathers, deciding afresh whenever another writer came between.
func (l *Ledger) step(ctx context.Context, name string, decide func(*tx) error) error {
	// What was only assumed is proved by a step that is taken, and by no other outcome.
	for assumed := l.memory.Recall(); ; assumed = nil {
		t := l.begin(ctx)
		t.Assumed = assumed
		if err := t.gather(name, decide); (err != nil || t.Empty()) && assumed == nil {
			return err
		} else if err != nil || t.Empty() {
			continue
		}
		taken, err := t.Commit(name, l.leases())
		if taken {
			t.Teach(l.memory)
			t.spendSeen()
			l.issueAll(ctx, t.unissued)
			t.tellAfter(name)
		}
		if taken || err != nil {
			return err
		}
	}
}

func (t *tx) gather(name string, decide func(*tx) error) error {
	if err := t.checkSeen(); err != nil {
		return err
	}
	if err := decide(t); err != nil {
		return err
	}
	err := t.followBatches()
	for i := 0; i < len(t.jobs) && err == nil; i++ {
		err = t.saveJob(t.jobs[i])
	}
	if err = cmp.Or(err, t.unread); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if t.save(); t.awaits != nil {
		return t.awaits()
	}
	return nil
}

// save writes all but the jobs, and announces the step.
func (t *tx) save() {
	t.batches.save(t, nil)
	t.tallies.save(t, nil)
	t.texts.save(t, nil)
	t.replaced.save(t, nil)
	for name := range t.changedBatches {
		t.Set(keys.BatchChanged(name), t.now.Format(time.RFC3339Nano))
	}
	t.conversations.save(t, func(key string, c *Conversation, added bool) {
		if !t.migrating {
			c.UpdatedAt = t.now
		}
		if added {
			t.Write("ZADD", keys.Conversations, t.Draw(), key)
		}
	})
	t.lanes.save(t, func(name string, _ *Lane, _ bool) { t.changedLanes[name] = true })
	for _, job := range t.jobs {
		if job.UpdatedAt.Equal(t.now) { // it was saved, and setting a string makes it last
			t.expireControl(job.Record)
		}
	}
	for name := range t.changedLanes {
		// The lane of a stored job is listed already.
		if !slices.ContainsFunc(t.jobs, func(job *loadedJob) bool { return job.was.lane == name }) {
			t.Write("SADD", keys.Lanes, name)
		}
		t.Write("PUBLISH", keys.LaneChanged(name), t.progress)
	}
}

// shelf holds the documents of one kind that a step has loaded or added. One that the ledger lacks is the zero value.
type shelf[T any] struct {
	key    func(string) string
	names  []string
	byName map[string]*T
	read   map[string]string // the stored form of each as it was; none for one that was added
}

func newShelf[T any](key func(string) string) shelf[T] {
	return shelf[T]{key: key, byName: map[string]*T{}, read: map[string]string{}}
}

func (s *shelf[T]) add(name string, value *T) {
	s.names, s.byName[name] = append(s.names, name), value
}

func (s *shelf[T]) get(t *tx, name string) (*T, error) {
	err := s.load(t, name)
	return s.byName[name], err
}

// edit is get for a caller that goes on whatever happens.
func (s *shelf[T]) edit(t *tx, name string) *T {
	value, err := s.get(t, name)
	t.unread = cmp.Or(t.unread, err)
	return cmp.Or(value, new(T))
}

// load does the reading for many calls of get at once.
func (s *shelf[T]) load(t *tx, names ...string) error {
	names = unloaded(names, s.byName)
	stored, err := t.Values(keysOf(names, s.key))
	for i := 0; i < len(stored) && err == nil; i++ {
		value := new(T)
		if err = packed.Decode(stored[i], value); stored[i] == "" {
			stored[i] = packed.Encode(value)
		}
		s.add(names[i], value)
		s.read[names[i]] = stored[i]
	}
	return err
}

// save stores those that have changed, each after a call of before if there is one.
func (s *shelf[T]) save(t *tx, before func(name string, value *T, added bool)) {
	for _, name := range s.names {
		value, was, stored := s.byName[name], s.read[name], ""
		if was != "" || before == nil {
			if stored = packed.Encode(value); stored == was {
				continue
			}
		}
		if before != nil {
			before(name, value, was == "")
			stored = packed.Encode(value)
		}
		t.Set(s.key(name), stored)
	}
}

// keysOf builds, for each name, its key in each family.
func keysOf(names []string, families ...func(string) string) []string {
	all := make([]string, 0, len(names)*len(families))
	for _, name := range names {
		for _, key := range families {
			all = append(all, key(name))
		}
	}
	return all
}

// values reads the strings that keysOf names, at one instant.
func (l *Ledger) values(ctx context.Context, names []string, families ...func(string) string) ([]string, error) {
	keys := keysOf(names, families...)
	values, err := step.ReadValues(ctx, l.rdb, keys)
	if err == nil {
		l.memory.Keep(keys, values)
	}
	return values, err
}

// unloaded returns, each once, the names that loaded lacks.
func unloaded[T any](names []string, loaded map[string]T) []string {
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { _, has := loaded[name]; return has })
	slices.Sort(names)
	return slices.Compact(names)
}

// decodeField reads and guards the record in one field of a hash. If there is none it returns value.
func decodeField[T any](t *tx, key, field string, value T) (T, error) {
	stored, err := t.Field(key, field)
	if err == nil {
		err = packed.Decode(stored, &value)
	}
	return value, err
}
