// Package step changes Redis atomically. A step guards whatever it reads, and gathers its writes. One script then
// makes them all if the writer's leases and all that was read still stand, and otherwise none.
package step

import (
	"cmp"
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"cbq/internal/crashpoint"
	"cbq/internal/keys"
	"cbq/internal/redisconn"
)

//go:embed step.lua
var source string

var script = redis.NewScript(source)

const (
	// replayWindow outlasts every resend of a command by the Redis client.
	replayWindow = 10 * time.Minute
	// argumentLimit bounds a command that is made of many. Lua unpacks at most 8,000 values.
	argumentLimit = 2000
)

// Step is one change while it is being decided.
type Step struct {
	// Fields is what the step takes hashes to hold, by key and field: what it has read, or has set.
	Fields map[string]map[string]string

	// Assumed is what it takes some strings to be without reading them.
	Assumed map[string]string

	ctx            context.Context
	rdb            redis.UniversalClient
	guarded, set   values
	deleted        map[string]bool
	checks, writes operations
	draws          Drawn
}

// values are strings with their keys.
type values struct{ keys, texts []string }

func (v *values) add(key, text string) { v.keys, v.texts = append(v.keys, key), append(v.texts, text) }

// New begins a step.
func New(ctx context.Context, rdb redis.UniversalClient) *Step {
	return &Step{ctx: ctx, rdb: rdb, Fields: map[string]map[string]string{}, deleted: map[string]bool{}}
}

// NewID returns 70 random bits that are easy to type and safe in any name.
func NewID() string { return strings.ToLower(rand.Text()[:14]) }

// Seconds is a duration as EXPIRE takes it.
func Seconds(d time.Duration) string { return strconv.Itoa(int(d.Seconds())) }

// Drawn stands, as a score of ZADD, for one of the sequence numbers that the step draws, counted from 1.
type Drawn int

// MarshalBinary is how go-redis sends it.
func (d Drawn) MarshalBinary() ([]byte, error) { return strconv.AppendInt(nil, int64(d), 10), nil }

// Draw takes the next sequence number.
func (s *Step) Draw() Drawn {
	s.draws++
	return s.draws
}

// GuardValue lets the step be taken only while a string has a value. Absent is "".
func (s *Step) GuardValue(key, value string) { s.guarded.add(key, value) }

// Guard is GuardValue for a hash's field.
func (s *Step) Guard(key, field, value string) { s.checks.add("GUARD", key, field, value) }

// GuardAbsent lets the step be taken only while a key does not exist.
func (s *Step) GuardAbsent(key string) { s.checks.add("ABSENT", "", key) }

// Set writes a string, unless the step has deleted it.
func (s *Step) Set(key, value string) {
	if s.deleted[key] {
		return
	}
	s.set.add(key, value)
	s.writes.add("MSET", "", key, value)
}

// SetNumbered writes a string that starts with a drawn number.
func (s *Step) SetNumbered(key string, n Drawn, rest string) {
	s.writes.add("NUMBERED", "", key, int(n), rest)
}

// Delete removes a key of any type.
func (s *Step) Delete(key string) {
	s.deleted[key] = true
	s.set.add(key, "")
	s.writes.add("DEL", "", key)
}

// Write adds one of Redis's commands, or of step.lua's.
func (s *Step) Write(cmd, key string, args ...any) { s.writes.add(cmd, key, args...) }

// Empty reports whether the step would write nothing.
func (s *Step) Empty() bool { return len(s.writes.list) == 0 }

// Teach tells a memory the strings as a step that was taken has left them.
func (s *Step) Teach(m *Memory) {
	for _, v := range []values{s.guarded, s.set} {
		m.Keep(v.keys, v.texts)
	}
}

// Commit takes the step, or reports false if another writer has come between. Each lease must hold its value.
func (s *Step) Commit(name string, leases map[string]string) (taken bool, err error) {
	crashpoint.At("before:" + name)
	var held values
	for key, value := range leases {
		held.add(key, value)
	}
	if s.draws > 0 {
		s.checks.add("DRAW", keys.Sequence, int(s.draws))
	}
	args := make([]any, 0, 3+2*(len(leases)+len(s.guarded.keys))+s.checks.size+s.writes.size)
	args = append(args, Seconds(replayWindow), len(leases), len(leases)+len(s.guarded.keys))
	for _, text := range slices.Concat(held.keys, s.guarded.keys, held.texts, s.guarded.texts) {
		args = append(args, text)
	}
	outcome, err := script.Run(s.ctx, s.rdb, []string{keys.Step(name + ":" + NewID()), keys.Meta}, s.writes.appendTo(s.checks.appendTo(args))...).Text()
	switch _, refused := errors.AsType[redis.Error](err); {
	case refused:
		return false, fmt.Errorf("%s: %w", name, redisconn.Explain(err))
	case err != nil:
		return false, fmt.Errorf("%s: %w: %w", name, ErrUnknownOutcome, err)
	case outcome == "fenced":
		return false, fmt.Errorf("%s: %w", name, ErrFenced)
	case outcome == "taken":
		crashpoint.At("after:" + name)
	}
	return outcome == "taken", nil
}

// operation is one check or write, as step.lua reads it.
type operation struct {
	cmd   string
	drawn int   // 2 if its scores, from the second argument on, are Drawn, and otherwise 0
	args  []any // with the key
}

type operations struct {
	list   []*operation
	latest map[string]*operation // on each key or, of a command on many, by its name
	size   int                   // at least how many arguments the script gets for them
}

// add joins a command to the one before it on its key, where one command with all their arguments does the same.
// A command on many keys has them among its arguments.
func (o *operations) add(cmd, key string, args ...any) {
	o.size += len(args)
	drawn := 0
	if slices.ContainsFunc(args, func(arg any) bool { _, is := arg.(Drawn); return is }) {
		drawn = 2
	}
	joins := key == "" || slices.Contains([]string{"GUARD", "ENTRIES", "HSET", "HDEL", "ZREM", "RPUSH"}, cmd) || cmd == "ZADD" && len(args) == 2 // a third is an option
	name, last := cmp.Or(key, cmd), o.latest[cmp.Or(key, cmd)]
	if joins && last != nil && last.cmd == cmd && last.drawn == drawn && len(last.args) < argumentLimit {
		last.args = append(last.args, args...)
		return
	}
	op := &operation{cmd: cmd, drawn: drawn, args: make([]any, 0, 1+len(args))}
	if key != "" {
		op.args = append(op.args, key)
	}
	op.args, o.list, o.size = append(op.args, args...), append(o.list, op), o.size+4
	if o.latest == nil {
		o.latest = map[string]*operation{}
	}
	if o.latest[name] = op; !joins {
		delete(o.latest, name)
	}
}

func (o *operations) appendTo(args []any) []any {
	for _, op := range o.list {
		args = append(append(args, len(op.args), op.drawn, op.cmd), op.args...)
	}
	return args
}
