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
	"cbq/tasks"
)

// Tx is a step that knows the ledger's records. Those that it has loaded are saved if they were changed.
type Tx struct {
	*step.Step
	Ctx    context.Context
	Ledger *Ledger
	Now    time.Time
	// A migration leaves alone the times at which things were last changed.
	migrating bool
	// Unread is why a reading failed whose caller goes on. The step is not taken.
	Unread error
	// Progress names the job, if all that the step does is take its round further.
	Progress string
	// Awaits, if set, returns once the step may be committed.
	Awaits func() error

	jobs          []*loadedJob
	JobByID       map[string]*loadedJob
	Queues        map[string][]string  // the ids of each conversation's unfinished jobs
	Controls      map[string][]*Record // each lane's unfinished control jobs
	Conversations shelf[Conversation]
	lanes         shelf[Lane]
	Batches       shelf[Batch]
	Tallies       shelf[Tally]
	Texts         shelf[Texts]
	Replaced      shelf[[]Entry]

	Unissued []*Record // the jobs that need a task once the step is taken

	ChangedLanes   map[string]bool
	changedBatches map[string]bool // those of which a row has changed its status
}

// Begin returns a step for reading only: nothing commits it.
func (l *Ledger) Begin(ctx context.Context) *Tx {
	return &Tx{
		Step: step.New(ctx, l.Redis), Ctx: ctx, Ledger: l, Now: time.Now().UTC().Truncate(time.Microsecond),
		JobByID: map[string]*loadedJob{}, Queues: map[string][]string{}, Controls: map[string][]*Record{},
		ChangedLanes: map[string]bool{}, changedBatches: map[string]bool{},
		Conversations: newShelf[Conversation](keys.Conversation), lanes: newShelf[Lane](keys.Lane), Batches: newShelf[Batch](keys.Batch),
		Tallies: newShelf[Tally](keys.LaneTally), Texts: newShelf[Texts](keys.JobTexts), Replaced: newShelf[[]Entry](keys.Replaced),
	}
}

// Step runs decide and takes the step that it gathers, deciding afresh whenever another writer came between.
func (l *Ledger) Step(ctx context.Context, name string, decide func(*Tx) error) error {
	// What was only assumed is proved by a step that is taken, and by no other outcome.
	for assumed := l.memory.Recall(); ; assumed = nil {
		t := l.Begin(ctx)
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
			l.IssueAll(ctx, t.Unissued)
			t.tellAfter(name)
		}
		if taken || err != nil {
			return err
		}
	}
}

func (t *Tx) gather(name string, decide func(*Tx) error) error {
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
	if err = cmp.Or(err, t.Unread); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if t.save(); t.Awaits != nil {
		return t.Awaits()
	}
	return nil
}

// save writes all but the jobs, and announces the step.
func (t *Tx) save() {
	t.Batches.save(t, nil)
	t.Tallies.save(t, nil)
	t.Texts.save(t, nil)
	t.Replaced.save(t, nil)
	for name := range t.changedBatches {
		t.Set(keys.BatchChanged(name), t.Now.Format(time.RFC3339Nano))
	}
	t.Conversations.save(t, func(key string, c *Conversation, added bool) {
		if !t.migrating {
			c.UpdatedAt = t.Now
		}
		if added {
			t.Write("ZADD", keys.Conversations, t.Draw(), key)
		}
	})
	t.lanes.save(t, func(name string, _ *Lane, _ bool) { t.ChangedLanes[name] = true })
	for _, job := range t.jobs {
		if job.UpdatedAt.Equal(t.Now) { // it was saved, and setting a string makes it last
			t.expireControl(job.Record)
		}
	}
	for name := range t.ChangedLanes {
		// The lane of a stored job is listed already.
		if !slices.ContainsFunc(t.jobs, func(job *loadedJob) bool { return job.was.lane == name }) {
			t.Write("SADD", keys.Lanes, name)
		}
		t.Write("PUBLISH", keys.LaneChanged(name), t.Progress)
	}
}

// shelf holds the documents of one kind that a step has loaded or added. One that the ledger lacks is the zero value.
type shelf[T any] struct {
	key    func(string) string
	Names  []string
	ByName map[string]*T
	read   map[string]string // the stored form of each as it was; none for one that was added
}

func newShelf[T any](key func(string) string) shelf[T] {
	return shelf[T]{key: key, ByName: map[string]*T{}, read: map[string]string{}}
}

func (s *shelf[T]) Add(name string, value *T) {
	s.Names, s.ByName[name] = append(s.Names, name), value
}

func (s *shelf[T]) Get(t *Tx, name string) (*T, error) {
	err := s.Load(t, name)
	return s.ByName[name], err
}

// Edit is Get for a caller that goes on whatever happens.
func (s *shelf[T]) Edit(t *Tx, name string) *T {
	value, err := s.Get(t, name)
	t.Unread = cmp.Or(t.Unread, err)
	return cmp.Or(value, new(T))
}

// Load does the reading for many calls of Get at once.
func (s *shelf[T]) Load(t *Tx, names ...string) error {
	names = unloaded(names, s.ByName)
	stored, err := t.Values(KeysOf(names, s.key))
	for i := 0; i < len(stored) && err == nil; i++ {
		value := new(T)
		if err = packed.Decode(stored[i], value); stored[i] == "" {
			stored[i] = packed.Encode(value)
		}
		s.Add(names[i], value)
		s.read[names[i]] = stored[i]
	}
	return err
}

// save stores those that have changed, each after a call of before if there is one.
func (s *shelf[T]) save(t *Tx, before func(name string, value *T, added bool)) {
	for _, name := range s.Names {
		value, was, stored := s.ByName[name], s.read[name], ""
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

// KeysOf builds, for each name, its key in each family.
func KeysOf(names []string, families ...func(string) string) []string {
	all := make([]string, 0, len(names)*len(families))
	for _, name := range names {
		for _, key := range families {
			all = append(all, key(name))
		}
	}
	return all
}

// Values reads the strings that KeysOf names, at one instant.
func (l *Ledger) Values(ctx context.Context, names []string, families ...func(string) string) ([]string, error) {
	keys := KeysOf(names, families...)
	values, err := step.ReadValues(ctx, l.Redis, keys)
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

// DecodeField reads and guards the record in one field of a hash. If there is none it returns value.
func DecodeField[T any](t *Tx, key, field string, value T) (T, error) {
	stored, err := t.Field(key, field)
	if err == nil {
		err = packed.Decode(stored, &value)
	}
	return value, err
}

// OnRound takes one step on a job's open round. If it is taken, r becomes the job as the step left it,
// keeping its long texts.
func (l *Ledger) OnRound(ctx context.Context, name string, r *Record, decide func(*Tx, *Record, *tasks.Round) error) error {
	open := r.OpenRound()
	if open == nil {
		return Refuse("job %s has no open round", r.ID)
	}
	return l.OnJob(ctx, name, r, func(t *Tx, job *Record) error {
		round := job.OpenRound()
		if round == nil || round.ID != open.ID {
			return Refuse("round %s of job %s is over", open.ID, job.ID)
		}
		return decide(t, job, round)
	})
}

// OnJob is OnRound for a step that needs no round.
func (l *Ledger) OnJob(ctx context.Context, name string, r *Record, decide func(*Tx, *Record) error) error {
	var job *Record
	err := l.Step(ctx, name, func(t *Tx) (err error) {
		if job, err = t.Job(r.ID); err != nil {
			return err
		}
		if r.stored != "" && job.PromptSHA256 != r.PromptSHA256 {
			return Refuse("job %s has been amended", job.ID)
		}
		return decide(t, job)
	})
	if err == nil {
		job.keepTexts(r)
		*r = *job
	}
	return err
}

// OnUnmovedJob is OnJob for a step that is refused if the job's status or round has changed since r was read.
func (l *Ledger) OnUnmovedJob(ctx context.Context, name string, r *Record, decide func(*Tx, *Record) error) error {
	return l.OnJob(ctx, name, r, func(t *Tx, job *Record) error {
		if job.Status != r.Status || len(job.Rounds) != len(r.Rounds) || (job.OpenRound() == nil) != (r.OpenRound() == nil) {
			return Refuse("job %s has moved on", job.ID)
		}
		return decide(t, job)
	})
}
