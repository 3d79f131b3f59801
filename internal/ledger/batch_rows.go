package ledger

import (
	"context"
	"encoding/json"
	"errors"
	"iter"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"cbq/internal/keys"
	"cbq/internal/ledger/packed"
	"cbq/internal/ledger/step"
)

// Batch is what the ledger keeps about a batch apart from its rows.
type Batch struct {
	File     string   `json:"file,omitempty"`
	Host     string   `json:"host,omitempty"`     // that has the file
	Part     string   `json:"part,omitempty"`     // which list of the file, if it holds several
	Spelling string   `json:"spelling,omitempty"` // of its folder, in the rows
	Hash     string   `json:"hash,omitempty"`     // of the file's bytes
	Sample   []uint64 `json:"sample,omitempty"`   // hashes of some of its prompts
	Strict   bool     `json:"strict,omitempty"`   // a row's own trouble holds its lane

	// Of its latest run:
	Content    string `json:"content,omitempty"` // a hash of all rows; empty if they were added to those before
	Limit      int64  `json:"limit,omitempty"`   // only so many rows, from the top, could get a job
	Rows       int64  `json:"rows,omitempty"`    // how many the file had
	First      int64  `json:"first,omitempty"`   // the place at which its rows start
	Incomplete bool   `json:"incomplete,omitempty"`

	CreatedAt time.Time `json:"created_at,omitzero"`
}

// Batch reads what the ledger keeps about a batch. One that does not exist is the zero value.
func (l *Ledger) Batch(ctx context.Context, name string) (*Batch, error) {
	t := l.Begin(ctx)
	return t.Batches.Get(t, name)
}

// RowJobs loads the jobs of a batch's rows, but for those that have been pruned.
func (t *Tx) RowJobs(batch string, rowKeys []string) ([]*Record, error) {
	rows, err := t.Ledger.StoredRows(t.Ctx, batch, rowKeys)
	if err != nil {
		return nil, err
	}
	ids := make([]string, len(rows))
	for i, row := range rows {
		ids[i] = row.Job
	}
	return t.LoadJobs(ids)
}

// Row is one row of a batch.
type Row struct {
	Job   string          `json:"job"`
	ID    string          `json:"id,omitempty"`
	Input json.RawMessage `json:"input,omitempty"`
	// Variant tells apart rows with one prompt: it is what the row itself says of its conversation, model and files.
	Variant  string `json:"-"`
	Settings string `json:"-"` // a hash of all that can change while the row is unsent; empty for the defaults
	Place    int64  `json:"-"` // in a run, how many rows come before it

	Needs  []int64 `json:"-"` // in a run, the Place of the row that each of its needs names, or Outside
	Needed bool    `json:"-"` // by a row that is queued after it

	Record *Record `json:"-"` // as read; nil once the job has been pruned
}

// BatchNames lists the names of all batches.
func (l *Ledger) BatchNames(ctx context.Context) ([]string, error) {
	return l.members(ctx, keys.Batches)
}

// StoredBatches reads what the ledger keeps about each batch, by name.
func (l *Ledger) StoredBatches(ctx context.Context) (map[string]*Batch, error) {
	names, err := l.BatchNames(ctx)
	t := l.Begin(ctx)
	return t.Batches.ByName, errors.Join(err, t.Batches.Load(t, names...))
}

// CountRows returns how many rows a batch has, which is 0 if it does not exist.
func (l *Ledger) CountRows(ctx context.Context, batch string) (int64, error) {
	return l.Redis.ZCount(ctx, keys.BatchOrder(batch), "1", "+inf").Result()
}

// Rows lists the rows of a batch's latest run, in order. The jobs come without their long texts.
func (l *Ledger) Rows(ctx context.Context, name string) iter.Seq2[Row, error] {
	return l.latestRows(ctx, name, l.Records, PageSize)
}

// RowsWithTexts is Rows with the jobs' prompts and answers.
func (l *Ledger) RowsWithTexts(ctx context.Context, name string) iter.Seq2[Row, error] {
	return l.latestRows(ctx, name, l.WholeRecords, TextPage)
}

// KnownBatch is Batch for one that must exist.
func (l *Ledger) KnownBatch(ctx context.Context, name string) (*Batch, error) {
	batch, err := l.Batch(ctx, name)
	if err == nil && batch.CreatedAt.IsZero() && !l.Redis.SIsMember(ctx, keys.Batches, name).Val() {
		err = NotFound("no batch is called %q", name)
	}
	return batch, err
}

func (l *Ledger) latestRows(ctx context.Context, name string, jobs Reader[*Record], size int) iter.Seq2[Row, error] {
	batch, err := l.KnownBatch(ctx, name)
	if err != nil {
		return failed[Row](err)
	}
	return l.rowsFrom(ctx, name, max(batch.First, 1), jobs, size)
}

// RowsAndLeftovers is Rows with those of earlier runs that have not been withdrawn yet.
func (l *Ledger) RowsAndLeftovers(ctx context.Context, name string) iter.Seq2[Row, error] {
	return l.rowsFrom(ctx, name, 0, l.Records, PageSize)
}

func (l *Ledger) rowsFrom(ctx context.Context, batch string, place int64, jobs Reader[*Record], size int) iter.Seq2[Row, error] {
	order := func(yield func([]string, error) bool) { // in one read, so that a run meanwhile repeats no row
		yield(l.Redis.ZRangeByScore(ctx, keys.BatchOrder(batch), &redis.ZRangeBy{Min: strconv.FormatInt(place, 10), Max: "+inf"}).Result())
	}
	return each(ctx, order, size, func(ctx context.Context, rowKeys []string) ([]Row, error) {
		return l.RowsWithJobs(ctx, batch, rowKeys, jobs)
	})
}

// RowsWithJobs reads rows, and their jobs with the reader given.
func (l *Ledger) RowsWithJobs(ctx context.Context, batch string, rowKeys []string, jobs Reader[*Record]) ([]Row, error) {
	rows, err := l.StoredRows(ctx, batch, rowKeys)
	if err != nil {
		return nil, err
	}
	ids, byJob := make([]string, len(rows)), map[string]*Row{}
	for i := range rows {
		ids[i], byJob[rows[i].Job] = rows[i].Job, &rows[i]
	}
	records, err := l.WithConversationIDs(jobs)(ctx, ids)
	for _, r := range records {
		byJob[r.ID].Record = r
	}
	return rows, err
}

// StoredRows reads rows without their jobs. One that the batch lacks is the zero value.
func (l *Ledger) StoredRows(ctx context.Context, batch string, rowKeys []string) ([]Row, error) {
	if len(rowKeys) == 0 {
		return nil, nil
	}
	stored, err := l.Redis.HMGet(ctx, keys.BatchRows(batch), rowKeys...).Result()
	rows := make([]Row, len(stored))
	for i := 0; i < len(rows) && err == nil; i++ {
		err = packed.Decode(step.Text(stored[i]), &rows[i])
	}
	return rows, err
}
