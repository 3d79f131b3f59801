// Package inspect is what cbq's own front ends may read of the ledger beyond the public client. They get it from
// enqueue.Client.View. Nothing here changes a job or a lane, so each such change is a method of that client.
package inspect

import (
	"context"
	"iter"

	"cbq/internal/ledger"
)

// View reads a ledger. Each method is documented there.
type View interface {
	Callers

	Peek(ctx context.Context, id string) (*Record, error)
	Job(ctx context.Context, id string) (*Record, error)
	Describe(ctx context.Context, ids []string) (map[string]Listed, error)
	Browse(ctx context.Context, q Query) (page Page, err error)
	Failures(ctx context.Context) ([]FailureGroup, error)
	IncidentJob(ctx context.Context, id string) (*Record, error)
	Resolvable(ctx context.Context, id string) (*Record, error)
	Overtaken(ctx context.Context, job *Record) (bool, error)

	Lanes(ctx context.Context) ([]string, error)
	Lane(ctx context.Context, name string) (lane Lane, err error)
	Worker(ctx context.Context, lane string) (string, error)
	Unsettled(ctx context.Context, lane string) (*Record, error)
	Survey(ctx context.Context) ([]*Survey, error)

	Batch(ctx context.Context, name string) (*Batch, error)
	Batches(ctx context.Context) ([]*BatchProgress, error)
	BatchNames(ctx context.Context) ([]string, error)
	BatchProgress(ctx context.Context, name string) (*BatchProgress, error)
	Rows(ctx context.Context, name string) iter.Seq2[Row, error]
	RowsAndLeftovers(ctx context.Context, name string) iter.Seq2[Row, error]
	RowPage(ctx context.Context, q RowQuery) (rows []Row, total int64, err error)

	Locate(ctx context.Context, target Target) (id string, lanes []string, err error)
	FindConversation(ctx context.Context, target Target) (c *Conversation, err error)
	Conversations(ctx context.Context) iter.Seq2[*Conversation, error]
	Conversation(ctx context.Context, key string) (*Conversation, error)
	NewestConversations(ctx context.Context, offset, limit int64) ([]*Conversation, int64, error)
	Queued(ctx context.Context, key string, most int64) ([]*Record, error)
	NewestAliases(ctx context.Context, n int64) (aliases []string, err error)
	Read(ctx context.Context, key string, from int) (*Reading, error)
	Replaced(ctx context.Context, key string) (entries []Entry, err error)

	JournalEnd(ctx context.Context) (string, error)
	Watch(ctx context.Context, lanes ...string) <-chan struct{}
	WatchAll(ctx context.Context) <-chan struct{}
	Listen(ctx context.Context, jobID string, receive func(Piece))
	AwaitCancelledText(ctx context.Context, was *Record)

	Dashboard

	// The MCP server's memory of its calls.
	CallKey(ctx context.Context, digest, fresh string) (key string, err error)
	CallQueued(ctx context.Context, digest, key, job string) error
	CallAnswered(ctx context.Context, digest, key string) error
}

// What a View takes and gives.
//
//nolint:revive // each is documented in the ledger
type (
	Batch         = ledger.Batch
	BatchProgress = ledger.BatchProgress
	Conversation  = ledger.Conversation
	Entry         = ledger.Entry
	FailureGroup  = ledger.FailureGroup
	Filter        = ledger.Filter
	Lane          = ledger.Lane
	Listed        = ledger.Listed
	Page          = ledger.Page
	Piece         = ledger.Piece
	Query         = ledger.Query
	Reading       = ledger.Reading
	Record        = ledger.Record
	Row           = ledger.Row
	RowQuery      = ledger.RowQuery
	Survey        = ledger.Survey
	Target        = ledger.Target
	Wait          = ledger.Wait
)

// OutOfOrderNote explains a job whose OutOfOrder is set.
const OutOfOrderNote = ledger.OutOfOrderNote

// IfUnchanged makes a verb act only on the job as it was seen.
var IfUnchanged = ledger.IfUnchanged
