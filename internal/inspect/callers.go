package inspect

import (
	"context"

	"cbq/internal/ledger"
)

// Callers is what the OpenAI server keeps about its callers, and reads to find their jobs and conversations.
type Callers interface {
	Note(ctx context.Context, m Memo, entry string) error
	Noted(ctx context.Context, m Memo) ([]string, error)
	Strike(ctx context.Context, m Memo, entry string) error
	JobOfKey(ctx context.Context, key string) (string, error)
	Obstacle(ctx context.Context, r *Record) (*Record, error)
	NewestOfLength(ctx context.Context, among int64, turns int) ([]*Reading, error)

	PutUpload(ctx context.Context, u Upload) error
	UseUpload(ctx context.Context, id string, use UploadUse) error
	Upload(ctx context.Context, id string, content bool) (Upload, error)
	UploadIDs(ctx context.Context, prefix string) ([]string, error)
	DeleteUpload(ctx context.Context, id string) error
}

// What Callers takes and gives.
//
//nolint:revive // each is documented in the ledger
type (
	Memo      = ledger.Memo
	Upload    = ledger.Upload
	UploadUse = ledger.UploadUse
)

// IfLatest makes Enqueue refuse a follow-up unless its conversation is as it was read.
var IfLatest = ledger.IfLatest

// ErrMovedOn is that refusal.
var ErrMovedOn = ledger.ErrMovedOn
