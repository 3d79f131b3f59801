package redisconn

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"
)

// Fault is something about a Redis that answers, with its cure.
type Fault struct {
	Cause, Cure string
	Stops       bool // no prompt is sent while it lasts
}

func (f Fault) String() string { return f.Cause + " " + f.Cure }

// Full is a Redis at its maxmemory.
var Full = Fault{
	"Redis is full: it has reached its maxmemory and refuses writes.",
	"Raise maxmemory, or free some of its memory. The worker then goes on by itself, and stores any answer that is waiting.", true,
}

// NoWait is a Redis that refuses WAIT.
func NoWait(replicas bool) Fault {
	const cure = "Allow WAIT for cbq's user, or use a Redis without replicas."
	if replicas {
		return Fault{"Redis has replicas and refuses WAIT, so no record of a send can be confirmed, and nothing is sent.", cure, true}
	}
	return Fault{"Redis refuses WAIT. It has no replica now, but nothing is sent once it has one.", cure, false}
}

// NoMemoryUsage is a Redis that refuses MEMORY USAGE.
var NoMemoryUsage = Fault{
	"Redis refuses MEMORY USAGE, so asynqmon and the asynq_* metrics cannot describe a queue that has tasks. Jobs are not affected.",
	"Allow MEMORY USAGE for cbq's user, or use cbq's own dashboard and metrics.", false,
}

// IsFull reports whether an error says that Redis is full. A script's error has those words in its middle.
func IsFull(err error) bool {
	reply, ok := errors.AsType[redis.Error](err)
	return ok && strings.Contains(reply.Error(), "OOM command not allowed")
}

type fullError struct{ error }

func (fullError) Error() string   { return Full.String() }
func (e fullError) Unwrap() error { return e.error }

// Explain gives the error of a full Redis its cause and cure as its text, and returns any other as it is.
func Explain(err error) error {
	if IsFull(err) {
		return fullError{err}
	}
	return err
}

// Refused is Denied for a command that cannot fail for a reason of its own. It takes whichever words a
// service uses.
func Refused(err error) bool {
	reply, ok := errors.AsType[redis.Error](err)
	if !ok {
		return false
	}
	class, _, _ := strings.Cut(reply.Error(), " ")
	return slices.Contains([]string{"NOPERM", "ERR"}, class) && !IsFull(err) && !redis.IsMaxClientsError(err)
}

// TryWrite returns the error that a write would meet. It writes nothing, provided that the key does not exist.
func TryWrite(ctx context.Context, client redis.UniversalClient, absentKey string) error {
	return Explain(client.SetXX(ctx, absentKey, "", 0).Err())
}
