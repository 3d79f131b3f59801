package ledger

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"cbq/internal/keys"
)

// Batch is what the ledger keeps about a batch apart from its rows.
type Batch struct {
	File       string    `json:"file,omitempty"`
	Strict     bool      `json:"strict,omitempty"`     // a row's own trouble holds its lane
	Incomplete bool      `json:"incomplete,omitempty"` // its latest run has yet to come to the end
	CreatedAt  time.Time `json:"created_at,omitzero"`
}

type loadedBatch struct {
	Batch
	doc string
}

func (t *tx) batch(name string) (*Batch, error) {
	if t.batches[name] == nil {
		loaded := &loadedBatch{}
		if err := t.load(keys.Batch(name), &loaded.Batch); err != nil {
			return nil, err
		}
		loaded.doc = encode(loaded.Batch)
		t.batches[name] = loaded
	}
	return &t.batches[name].Batch, nil
}

func (t *tx) saveBatches() {
	for name, batch := range t.batches {
		if doc := encode(batch.Batch); doc != batch.doc {
			t.store(keys.Batch(name), doc)
		}
	}
	for name := range t.changedBatches {
		t.write("HSET", keys.Batch(name), "changed", t.now.Format(time.RFC3339Nano))
	}
}

// Batch reads what the ledger keeps about a batch. One that does not exist is the zero value.
func (l *Ledger) Batch(ctx context.Context, name string) (*Batch, error) {
	return l.begin(ctx).batch(name)
}

// rowJobs loads the jobs of a batch's rows, but for those that have been pruned.
func (t *tx) rowJobs(batch string, rowKeys []string) ([]*Record, error) {
	rows, err := t.l.storedRows(t.ctx, batch, rowKeys)
	if err != nil {
		return nil, err
	}
	ids := make([]string, len(rows))
	for i, row := range rows {
		ids[i] = row.Job
	}
	return t.loadJobs(ids)
}

// noteReached records in its conversation that a follow-up has been sent.
func (t *tx) noteReached(job *Record) error {
	if job.Thread == "" || job.Thread == job.ID || !job.sent() {
		return nil
	}
	c, err := t.conversation(job.Thread)
	if err == nil {
		c.Reached = max(c.Reached, job.Seq)
	}
	return err
}

// Row is one row of a batch.
type Row struct {
	Job   string          `json:"job"`
	ID    string          `json:"id,omitempty"`
	Input json.RawMessage `json:"input,omitempty"`
	Place int64           `json:"-"` // its score in the batch's order

	Record *Record `json:"-"` // as read; nil once the job has been pruned
}

// fileSpan is how many places in a batch's order one file has to itself.
const fileSpan = 1 << 24

func (t *tx) prefetch(specs []Spec) error {
	var used, aliases []string
	for i := range specs {
		if spec := &specs[i]; spec.Row != nil {
			used = append(used, spec.Key, hashedKey(spec.Key))
			if spec.Target.Alias != "" {
				aliases = append(aliases, spec.Target.Alias)
			}
		}
	}
	return errors.Join(t.readFields(keys.JobKeys, used), t.readFields(keys.Aliases, aliases))
}

// listRows enters specs of one batch in its list.
func (t *tx) listRows(specs []Spec, ids []string) {
	if len(specs) == 0 || specs[0].Row == nil {
		return
	}
	var rows, order []any
	for i := range specs {
		row := *specs[i].Row
		row.Job = ids[i]
		key, row := t.storedRow(specs[i].Key, row)
		rows = append(rows, key, encode(row))
		order = append(order, strconv.FormatInt(row.Place, 10), key)
	}
	t.write("SADD", keys.Batches, specs[0].Batch)
	t.write("HSET", keys.BatchRows(specs[0].Batch), rows...)
	t.write("ZADD", keys.BatchOrder(specs[0].Batch), order...)
}

// Rehearse decides on groups of specs as Add would on one after the other, and writes nothing. If it
// refuses a spec, the ids are of those before it.
func (l *Ledger) Rehearse(ctx context.Context, groups iter.Seq[[]Spec]) (ids []string, err error) {
	names, named := map[[2]string]string{}, map[string]*loadedConversation{}
	for specs := range groups {
		t := l.begin(ctx)
		t.fields, t.convByKey = names, named
		some, err := t.addAll(specs)
		if ids = append(ids, some...); err != nil {
			return ids, err
		}
		// Later groups can refer only to conversations that have a name.
		for i := range specs {
			delete(names, [2]string{keys.JobKeys, specs[i].Key})
			delete(names, [2]string{keys.JobKeys, hashedKey(specs[i].Key)})
		}
		for _, c := range t.conversations {
			if c.Alias == "" && c.ID == "" {
				delete(named, c.Key)
			}
		}
	}
	return ids, nil
}

// AddGroups is Add for one group after the other. It returns the ids of those that were added whole.
func (l *Ledger) AddGroups(ctx context.Context, groups iter.Seq[[]Spec]) (ids []string, err error) {
	unissued := make(chan []*Record, 1)
	var issuing sync.WaitGroup
	issuing.Go(func() {
		for records := range unissued {
			l.issueAll(ctx, records)
		}
	})
	defer issuing.Wait()
	defer close(unissued)
	for specs := range groups {
		some, added, err := l.enter(ctx, specs)
		if err != nil {
			return ids, err
		}
		ids = append(ids, some...)
		unissued <- added
	}
	return ids, nil
}

// FirstPlace is where a file's rows start in a batch's order: where they did before, if the batch has the
// row with this key, and otherwise after all that it has.
func (l *Ledger) FirstPlace(ctx context.Context, batch, key string) (int64, error) {
	for _, key := range []string{key, hashedKey(key)} {
		if place, err := l.rdb.ZScore(ctx, keys.BatchOrder(batch), key).Result(); !errors.Is(err, redis.Nil) {
			return int64(place)/fileSpan*fileSpan + 1, err
		}
	}
	last, err := l.rdb.ZRangeWithScores(ctx, keys.BatchOrder(batch), -1, -1).Result()
	if len(last) == 0 {
		return 1, err
	}
	return (int64(last[0].Score)/fileSpan+1)*fileSpan + 1, nil
}

// BatchNames lists the names of all batches.
func (l *Ledger) BatchNames(ctx context.Context) ([]string, error) {
	names, err := l.rdb.SMembersMap(ctx, keys.Batches).Result()
	return slices.Sorted(maps.Keys(names)), err
}

// Rows lists a batch in the order of its input. The jobs come without their long texts.
func (l *Ledger) Rows(ctx context.Context, batch string) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		order, err := l.rdb.ZRange(ctx, keys.BatchOrder(batch), 0, -1).Result()
		if err == nil && len(order) == 0 {
			err = notFound("no batch is called %q", batch)
		}
		if err != nil {
			yield(Row{}, err)
			return
		}
		for page := range slices.Chunk(order, pageSize) {
			rows, err := l.rows(ctx, batch, page)
			if err != nil {
				yield(Row{}, fmt.Errorf("read a batch: %w", err))
				return
			}
			for _, row := range rows {
				if !yield(row, nil) {
					return
				}
			}
		}
	}
}

// storedRows reads rows without their jobs. One that the batch lacks is the zero value.
func (l *Ledger) storedRows(ctx context.Context, batch string, rowKeys []string) ([]Row, error) {
	if len(rowKeys) == 0 {
		return nil, nil
	}
	stored, err := l.rdb.HMGet(ctx, keys.BatchRows(batch), rowKeys...).Result()
	rows := make([]Row, len(stored))
	for i := 0; i < len(rows) && err == nil; i++ {
		if stored[i] != nil {
			err = json.Unmarshal([]byte(text(stored[i])), &rows[i])
		}
	}
	return rows, err
}

func (l *Ledger) rows(ctx context.Context, batch string, rowKeys []string) ([]Row, error) {
	rows, err := l.storedRows(ctx, batch, rowKeys)
	if err != nil {
		return nil, err
	}
	ids, byJob := make([]string, len(rows)), map[string]*Row{}
	for i := range rows {
		ids[i], byJob[rows[i].Job] = rows[i].Job, &rows[i]
	}
	records, err := l.records(ctx, ids)
	for _, r := range records {
		byJob[r.ID].Record = r
	}
	return rows, errors.Join(err, l.fillConversations(ctx, records))
}
