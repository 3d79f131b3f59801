package admit

import (
	"context"
	"errors"

	"cbq/internal/keys"
	"cbq/internal/ledger"
	"cbq/internal/ledger/step"
)

// ErrMovedOn means that a conversation has, or is to get, a turn that its caller has not seen. It comes with ErrRefused.
var ErrMovedOn = errors.New("the conversation has moved on")

type latestKey struct{}

// IfLatest returns a context under which a follow-up is added only if, in that same step, its conversation still
// ends as it did when it was read, and has no job waiting.
func IfLatest(ctx context.Context, read *ledger.Conversation) context.Context {
	return context.WithValue(ctx, latestKey{}, read)
}

func checkLatest(t *ledger.Tx, c *ledger.Conversation) error {
	read, _ := t.Ctx.Value(latestKey{}).(*ledger.Conversation)
	if read == nil {
		return nil
	}
	t.GuardAbsent(keys.ConversationJobs(c.Key))
	if err := t.LoadQueues([]string{c.Key}); err != nil {
		return err
	}
	if len(t.Queues[c.Key]) > 0 || c.Key != read.Key || c.Turns != read.Turns || c.Revision != read.Revision || c.Reached != read.Reached {
		return step.Errorf(errors.Join(ledger.ErrRefused, ErrMovedOn), "conversation %s has moved on", c.ID)
	}
	return nil
}
