package enqueue

import (
	"context"

	"cbq/tasks"
)

// Conversation reads the conversation with an alias, an id or a URL.
func (c *Client) Conversation(ctx context.Context, name string) (tasks.Conversation, error) {
	found, err := c.conversation(ctx, name)
	if err != nil {
		return tasks.Conversation{}, err
	}
	return found.Conversation, nil
}
