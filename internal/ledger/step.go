package ledger

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"cbq/internal/crashpoint"
	"cbq/internal/keys"
)

//go:embed step.lua
var stepSource string

var stepScript = redis.NewScript(stepSource)

// stepMemory outlasts every resend of a command by the Redis client.
const stepMemory = 10 * time.Minute

// drawn stands, in a write, for the number that the latest NEXT drew.
const drawn = true

type check struct {
	Key   int    `json:"key"`
	Field string `json:"field"`
	Value string `json:"value"`
}

type write struct {
	Cmd  string `json:"cmd"`
	Key  int    `json:"key"`
	Args []any  `json:"args,omitempty"`
}

type plan struct {
	Leases []check `json:"leases,omitempty"`
	Guards []check `json:"guards,omitempty"`
	Writes []write `json:"writes"`
}

// tx gathers one step. Whatever it reads is guarded, so the step is taken only if all that the decision
// rested on still stands. Jobs, conversations and lanes that it loaded are saved if they were changed.
type tx struct {
	ctx context.Context
	l   *Ledger
	now time.Time

	keys  []string
	index map[string]int
	plan  plan

	jobs          []*loadedJob
	jobByID       map[string]*loadedJob
	conversations []*loadedConversation
	convByKey     map[string]*loadedConversation
	lanes         map[string]*loadedLane
	fields        map[[2]string]string
	changedLanes  map[string]bool
}

func (l *Ledger) begin(ctx context.Context) *tx {
	t := &tx{
		ctx: ctx, l: l, now: time.Now().UTC().Truncate(time.Microsecond),
		index: map[string]int{}, jobByID: map[string]*loadedJob{}, convByKey: map[string]*loadedConversation{},
		lanes: map[string]*loadedLane{}, fields: map[[2]string]string{}, changedLanes: map[string]bool{},
	}
	t.key(keys.Step(NewID()))
	return t
}

// step runs decide and takes the step that it gathers, deciding afresh whenever another writer came between.
func (l *Ledger) step(ctx context.Context, name string, decide func(*tx) error) error {
	for {
		t := l.begin(ctx)
		if err := decide(t); err != nil {
			return err
		}
		if err := errors.Join(t.tallyJobs(), t.save()); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		if len(t.plan.Writes) == 0 {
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
			return nil
		}
	}
}

func (t *tx) commit() (string, error) {
	if !crashpoint.Off("fence") {
		for key, value := range t.l.leases() {
			t.plan.Leases = append(t.plan.Leases, check{Key: t.key(key), Value: value})
		}
	}
	outcome, err := stepScript.Run(t.ctx, t.l.rdb, t.keys, encode(t.plan), int(stepMemory.Seconds())).Text()
	if _, refused := errors.AsType[redis.Error](err); err != nil && !refused {
		return "", fmt.Errorf("%w: %w", ErrUnknownOutcome, err)
	}
	return outcome, err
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
	t.plan.Guards = append(t.plan.Guards, check{t.key(key), field, value})
}

func (t *tx) write(cmd, key string, args ...any) {
	t.plan.Writes = append(t.plan.Writes, write{cmd, t.key(key), args})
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
	t.write("HSET", key, field, value)
}

// encode is JSON for the ledger's own types, all of which can be marshalled.
func encode(v any) string {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(data)
}
