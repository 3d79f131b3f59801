package transcript

import (
	"context"

	"cbq/internal/ledger/inspect"
)

// Read exports the conversation with this key.
func Read(ctx context.Context, view inspect.View, key string) (Document, error) {
	reading, err := view.Read(ctx, key, 0)
	if err != nil {
		return Document{}, err
	}
	replaced, err := view.Replaced(ctx, key)
	return NewDocument(reading, replaced), err
}
