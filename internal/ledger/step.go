package ledger

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"cbq/internal/crashpoint"
	"cbq/internal/keys"
	"cbq/internal/redisconn"
)

//go:embed step.lua
var stepSource string

var stepScript = redis.NewScript(stepSource)

// stepMemory outlasts every resend of a command by the Redis client.
const stepMemory = 10 * time.Minute

// drawn stands, in a write, for one of the sequence numbers that the step draws, counted from 1.
type drawn int

func (d drawn) MarshalBinary() ([]byte, error) { return strconv.AppendInt(nil, int64(d), 10), nil }

// tx gathers one step. Whatever it reads is guarded, so the step is taken only if all that the decision
// rested on still stands. Jobs, conversations and lanes that it loaded are saved if they were changed.
type tx struct {
	ctx context.Context
	l   *Ledger
	now time.Time
	// A migration leaves alone the times at which things were last changed.
	migrating bool

	keys  []string
	index map[string]int
	// Both are operations as step.lua reads them.
	guards, writes []any
	draws          drawn
	// The writes that many jobs of one step make to one key are each sent as one command.
	newcomers, setFields map[string][]any

	jobs          []*loadedJob
	jobByID       map[string]*loadedJob
	conversations []*loadedConversation
	convByKey     map[string]*loadedConversation
	lanes         map[string]*loadedLane
	fields        map[[2]string]string
	changedLanes  map[string]bool

	batches        map[string]*loadedBatch
	changedBatches map[string]bool // those of which a row has changed its status
}

func (l *Ledger) begin(ctx context.Context) *tx {
	t := &tx{
		ctx: ctx, l: l, now: time.Now().UTC().Truncate(time.Microsecond),
		index: map[string]int{}, jobByID: map[string]*loadedJob{}, convByKey: map[string]*loadedConversation{},
		lanes: map[string]*loadedLane{}, fields: map[[2]string]string{}, changedLanes: map[string]bool{},
		newcomers: map[string][]any{}, setFields: map[string][]any{},
		batches: map[string]*loadedBatch{}, changedBatches: map[string]bool{},
	}
	t.key(keys.Step(NewID()))
	return t
}

// step runs decide and takes the step that it gathers, deciding afresh whenever another writer came between.
func (l *Ledger) step(ctx context.Context, name string, decide func(*tx) error) error {
	for {
		t := l.begin(ctx)
		if err := t.checkSeen(); err != nil {
			return err
		}
		if err := decide(t); err != nil {
			return err
		}
		if err := errors.Join(t.followBatches(), t.tallyJobs(), t.save()); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		if len(t.writes) == 0 {
			return nil
		}
		crashpoint.At("before:" + name)
		outcome, err := t.commit()
		switch {
		case err != nil:
			return fmt.Errorf("%s: %w", name, err)
		case outcome == "fenced":
			return fmt.Errorf("%s: %w", name, ErrFenced)
		case outcome == "taken":
			crashpoint.At("after:" + name)
			t.spendSeen()
			return nil
		}
	}
}

func (t *tx) commit() (string, error) {
	args := []any{seconds(stepMemory)}
	for key, value := range t.l.leases() {
		args = t.operation(args, "LEASE", key, value)
	}
	if t.draws > 0 {
		t.guards = t.operation(t.guards, "DRAW", keys.Sequence, int(t.draws))
	}
	outcome, err := stepScript.Run(t.ctx, t.l.rdb, t.keys, slices.Concat(args, t.guards, t.writes)...).Text()
	if _, refused := errors.AsType[redis.Error](err); err != nil && !refused {
		return "", fmt.Errorf("%w: %w", ErrUnknownOutcome, err)
	}
	return outcome, redisconn.Explain(err)
}

// key returns the Lua index of a key.
func (t *tx) key(name string) int {
	if t.index[name] == 0 {
		t.keys = append(t.keys, name)
		t.index[name] = len(t.keys)
	}
	return t.index[name]
}

func (t *tx) guard(key, field, value string) {
	t.guards = t.operation(t.guards, "GUARD", key, field, value)
}

func (t *tx) write(cmd, key string, args ...any) {
	t.writes = t.operation(t.writes, cmd, key, args...)
}

func (t *tx) operation(list []any, cmd, key string, args ...any) []any {
	first := slices.IndexFunc(args, func(arg any) bool { _, is := arg.(drawn); return is })
	return append(append(list, len(args), first+1, cmd, t.key(key)), args...)
}

func (t *tx) draw() drawn {
	t.draws++
	return t.draws
}

// field reads and guards one field of a hash, or returns what this step has set it to. Absent is "".
func (t *tx) field(key, field string) (string, error) {
	if value, ok := t.fields[[2]string{key, field}]; ok {
		return value, nil
	}
	value, err := t.l.rdb.HGet(t.ctx, key, field).Result()
	if err != nil && !errors.Is(err, redis.Nil) {
		return "", fmt.Errorf("read the ledger: %w", err)
	}
	t.guard(key, field, value)
	t.fields[[2]string{key, field}] = value
	return value, nil
}

// readFields does the reading for many calls of field at once.
func (t *tx) readFields(key string, fields []string) error {
	if len(fields) == 0 {
		return nil
	}
	values, err := t.l.rdb.HMGet(t.ctx, key, fields...).Result()
	if err != nil {
		return fmt.Errorf("read the ledger: %w", err)
	}
	for i, field := range fields {
		if _, known := t.fields[[2]string{key, field}]; !known {
			t.guard(key, field, text(values[i]))
			t.fields[[2]string{key, field}] = text(values[i])
		}
	}
	return nil
}

func (t *tx) setField(key, field, value string) {
	t.fields[[2]string{key, field}] = value
	t.setFields[key] = append(t.setFields[key], field, value)
}

// encode is JSON for the ledger's own types, all of which can be marshalled.
func encode(v any) string {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(data)
}
