package ledger

import (
	"context"
	"errors"

	"cbq/internal/keys"
	"cbq/internal/ledger/step"
)

// ErrMovedOn means that a conversation has, or is to get, a turn that its caller has not seen. It comes with ErrRefused.
var ErrMovedOn = errors.New("the conversation has moved on")

type latestKey struct{}

// IfLatest returns a context under which a follow-up is added only if, in that same step, its conversation still
// ends as it did when it was read, and has no job waiting.
func IfLatest(ctx context.Context, read *Conversation) context.Context {
	return context.WithValue(ctx, latestKey{}, read)
}

func (t *tx) checkLatest(c *Conversation) error {
	read, _ := t.ctx.Value(latestKey{}).(*Conversation)
	if read == nil {
		return nil
	}
	t.GuardAbsent(keys.ConversationJobs(c.Key))
	if err := t.loadQueues([]string{c.Key}); err != nil {
		return err
	}
	if len(t.queues[c.Key]) > 0 || c.Key != read.Key || c.Turns != read.Turns || c.Revision != read.Revision || c.Reached != read.Reached {
		return step.Errorf(errors.Join(ErrRefused, ErrMovedOn), "conversation %s has moved on", c.ID)
	}
	return nil
}

// NewestOfLength reads, of so many of the newest conversations, those that have this number of turns.
func (l *Ledger) NewestOfLength(ctx context.Context, among int64, turns int) ([]*Reading, error) {
	newest, _, err := l.NewestConversations(ctx, 0, among)
	var names []string
	for _, c := range newest {
		if c.Turns == turns {
			names = append(names, c.Key)
		}
	}
	if len(names) == 0 {
		return nil, err
	}
	return l.readings(ctx, names)
}
