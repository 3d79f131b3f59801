package inspect

import (
	"context"

	"cbq/tasks"
)

// Dashboard is what only the dashboard reads.
type Dashboard interface {
	Head(ctx context.Context, lane string) (*Record, error)
	Recheck(ctx context.Context, q Query, ids []string) ([]*Record, error)
	SampleRows(ctx context.Context, batch string, status tasks.Status, most int64) ([]*Record, error)
}
