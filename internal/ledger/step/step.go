// Package step changes Redis atomically. A step guards whatever it reads, and gathers its writes. One script then
// makes them all if the writer's leases and all that was read still stand, and otherwise none.
package step

import (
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

	ctx            context.Context
	rdb            redis.UniversalClient
	keys           []string
	index          map[string]int
	checks, writes operations
	draws          Drawn
}

// New begins a step.
func New(ctx context.Context, rdb redis.UniversalClient) *Step {
	return &Step{ctx: ctx, rdb: rdb, Fields: map[string]map[string]string{}, index: map[string]int{}}
}

// NewID returns 70 random bits that are easy to type and safe in any name.
func NewID() string { return strings.ToLower(rand.Text()[:14]) }

// Seconds is a duration as EXPIRE takes it.
func Seconds(d time.Duration) string { return strconv.Itoa(int(d.Seconds())) }

// Drawn stands, in a write, for one of the sequence numbers that the step draws, counted from 1.
type Drawn int

// MarshalBinary is how go-redis sends it.
func (d Drawn) MarshalBinary() ([]byte, error) { return strconv.AppendInt(nil, int64(d), 10), nil }

// Draw takes the next sequence number.
func (s *Step) Draw() Drawn {
	s.draws++
	return s.draws
}

// Key returns the script's index of a key.
func (s *Step) Key(name string) int {
	if s.index[name] == 0 {
		s.keys = append(s.keys, name)
		s.index[name] = len(s.keys)
	}
	return s.index[name]
}

// Guard lets the step be taken only while a hash's field has a value. Absent is "".
func (s *Step) Guard(key, field, value string) { s.checks.add("GUARD", s.Key(key), field, value) }

// GuardAbsent lets the step be taken only while a key does not exist.
func (s *Step) GuardAbsent(key string) { s.checks.add("ABSENT", s.Key(key)) }

// Write adds one of Redis's commands, or of step.lua's.
func (s *Step) Write(cmd, key string, args ...any) { s.writes.add(cmd, s.Key(key), args...) }

// Empty reports whether the step would write nothing.
func (s *Step) Empty() bool { return len(s.writes.list) == 0 }

// Commit takes the step, or reports false if another writer has come between. Each lease must hold its value.
func (s *Step) Commit(name string, leases map[string]string) (taken bool, err error) {
	crashpoint.At("before:" + name)
	once := &operation{cmd: "ONCE", key: s.Key(keys.Step(NewID())), args: []any{Seconds(replayWindow)}}
	for key, value := range leases {
		once.args = append(once.args, s.Key(key), value)
	}
	ops := append([]*operation{once}, s.checks.list...)
	if s.draws > 0 {
		ops = append(ops, &operation{cmd: "DRAW", key: s.Key(keys.Sequence), args: []any{int(s.draws)}})
	}
	outcome, err := script.Run(s.ctx, s.rdb, s.keys, flatten(append(ops, s.writes.list...))...).Text()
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
	key   int
	drawn int // the place of the first argument that is Drawn, or 0
	args  []any
}

type operations struct {
	list   []*operation
	latest map[int]*operation // on each key
}

// add joins a command to the one before it on its key, where one command with all their arguments does the same.
func (o *operations) add(cmd string, key int, args ...any) {
	drawn := 1 + slices.IndexFunc(args, func(arg any) bool { _, is := arg.(Drawn); return is })
	if last := o.latest[key]; last != nil && last.cmd == cmd && last.drawn == drawn && drawn <= 1 && len(last.args) < argumentLimit &&
		slices.Contains([]string{"GUARD", "HSET", "HDEL", "ZADD", "ZREM", "RPUSH"}, cmd) && (cmd != "ZADD" || len(args)%2+len(last.args)%2 == 0) { // an odd one has an option
		last.args = append(last.args, args...)
		return
	}
	if o.latest == nil {
		o.latest = map[int]*operation{}
	}
	o.latest[key] = &operation{cmd, key, drawn, args}
	o.list = append(o.list, o.latest[key])
}

func flatten(ops []*operation) []any {
	args := make([]any, 0, 8*len(ops))
	for _, op := range ops {
		args = append(append(args, len(op.args), op.drawn, op.cmd, op.key), op.args...)
	}
	return args
}
