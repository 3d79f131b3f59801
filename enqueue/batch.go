package enqueue

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"net/url"
	"strconv"

	"cbq/internal/ledger"
	"cbq/tasks"
)

// MaxBatchRows is the most rows that one call of EnqueueBatch takes.
const MaxBatchRows = 1_000_000

// A step of the ledger holds Redis up, so it takes no more than this.
const (
	groupRows  = 200
	groupBytes = 4 << 20
)

// Batch is a list of requests that is safe to enqueue again: only rows that the ledger lacks are added.
type Batch struct {
	Name string
	Rows []Row
	// DryRun checks all, and adds nothing.
	DryRun bool
}

// Row is a request in a batch. Its Key must be empty.
type Row struct {
	Request
	// ID is what the row is known by within its batch. Without one it is known by its prompt, its Variant
	// and how many equal rows come before it.
	ID      string
	Variant string
	// Input is a JSON object that is kept for the results.
	Input json.RawMessage
}

// Receipt says what became of a row.
type Receipt struct {
	JobID string // empty for a new row in a dry run
	New   bool   // the ledger did not have it
}

// RowError names the row for which a batch was refused.
type RowError struct {
	Index int
	Err   error
}

func (e *RowError) Error() string { return fmt.Sprintf("row %d: %v", e.Index+1, e.Err) }
func (e *RowError) Unwrap() error { return e.Err }

// Check reports what is wrong with a batch, as far as can be told without a ledger.
func (b Batch) Check() error {
	_, err := b.keys()
	return err
}

func (b Batch) keys() ([]string, error) {
	switch {
	case b.Name == "":
		return nil, refusef("the batch has no name")
	case len(b.Rows) == 0:
		return nil, refusef("the batch has no rows")
	case len(b.Rows) > MaxBatchRows:
		return nil, refusef("the batch has more rows than the limit of %d", MaxBatchRows)
	}
	if err := checkName("batch's name", b.Name, maxAliasBytes); err != nil {
		return nil, err
	}
	scope, seen, keys := "batch/"+url.PathEscape(b.Name), make(map[string]int, len(b.Rows)), make([]string, len(b.Rows))
	for i, row := range b.Rows {
		err := cmp.Or(row.Check(), checkName("id", row.ID, maxKeyBytes))
		if keys[i] = scope + "/id/" + row.ID; row.ID == "" {
			sum := sha256.Sum256([]byte(lineEnds.Replace(row.Prompt) + "\x00" + row.Variant))
			keys[i] = scope + "/text/" + hex.EncodeToString(sum[:16])
		}
		switch seen[keys[i]]++; {
		case row.ID == "":
			keys[i] += "/" + strconv.Itoa(seen[keys[i]])
		case seen[keys[i]] > 1:
			err = refusef("the id %q is also that of an earlier row", row.ID)
		}
		if row.Key != "" || row.Input != nil && !json.Valid(row.Input) {
			err = refusef("a row has no key, and its input is JSON")
		}
		if err != nil {
			return nil, &RowError{i, err}
		}
	}
	return keys, nil
}

// EnqueueBatch checks every row, and then adds those that the ledger lacks, in order. A refusal that
// names a row is a *RowError. If it fails midway it returns the receipts so far, and can be called again.
func (c *Client) EnqueueBatch(ctx context.Context, b Batch) ([]Receipt, error) {
	keys, err := b.keys()
	if err != nil {
		return nil, err
	}
	a := &adding{Batch: b, keys: keys, files: map[string]tasks.File{}, ids: make([]string, len(keys))}
	for i, row := range b.Rows {
		a.ids[i] = ledger.NewID()
		if err := a.fingerprint(row.Attachments); err != nil {
			return nil, &RowError{i, err}
		}
	}
	ids, err := c.ledger.Rehearse(ctx, a.groups)
	if errors.Is(err, ErrRefused) || errors.Is(err, ErrNotFound) {
		return nil, &RowError{len(ids), err}
	}
	if err == nil && !b.DryRun {
		if err = c.prepare(ctx, a, ids); err != nil {
			return nil, err
		}
		ids, err = c.ledger.AddGroups(ctx, a.groups)
	} else if err != nil {
		return nil, err
	}
	receipts := make([]Receipt, len(ids))
	for i, id := range ids {
		if receipts[i] = (Receipt{id, id == a.ids[i]}); b.DryRun && receipts[i].New {
			receipts[i].JobID = ""
		}
	}
	return receipts, err
}

// adding is a batch on its way into the ledger.
type adding struct {
	Batch
	keys, ids  []string
	files      map[string]tasks.File // by path
	firstPlace int64
}

func (a *adding) fingerprint(paths []string) (err error) {
	for _, path := range paths {
		if _, known := a.files[path]; !known && err == nil {
			a.files[path], err = describeAttachment(path)
		}
	}
	return err
}

// prepare stores the files of the new rows, each once, and finds the rows their place in the batch.
func (c *Client) prepare(ctx context.Context, a *adding, rehearsed []string) (err error) {
	known, stored := "", map[string]bool{}
	for i, row := range a.Rows {
		if rehearsed[i] != a.ids[i] {
			known = cmp.Or(known, a.keys[i])
			continue
		}
		for _, path := range row.Attachments {
			if !stored[path] {
				files, err := c.store(ctx, []string{path})
				if err != nil {
					return &RowError{i, err}
				}
				stored[path], a.files[path] = true, files[0]
			}
		}
	}
	a.firstPlace, err = c.ledger.FirstPlace(ctx, a.Name, known)
	return err
}

func (a *adding) groups(yield func([]ledger.Spec) bool) {
	var group []ledger.Spec
	size := 0
	for i, row := range a.Rows {
		paths := row.Attachments
		row.Attachments = nil
		spec, _ := row.spec() // the rows have been checked
		for _, path := range paths {
			spec.Attachments = append(spec.Attachments, a.files[path])
		}
		spec.ID, spec.Key, spec.Batch = a.ids[i], a.keys[i], a.Name
		spec.Row = &ledger.Row{ID: row.ID, Input: row.Input, Place: a.firstPlace + int64(i)}
		group, size = append(group, spec), size+len(row.Prompt)+len(row.Input)
		if len(group) == groupRows || size > groupBytes || i == len(a.Rows)-1 {
			if !yield(group) {
				return
			}
			group, size = group[:0], 0
		}
	}
}

// Result is a row of a batch with its job as it stands.
type Result struct {
	ID    string
	Input json.RawMessage
	Job   tasks.Job
	// Pruned means that the job is gone, but for its id, and the input with it.
	Pruned bool
}

// Results lists a batch in the order of its input, with answers, and with the rows that have none yet.
func (c *Client) Results(ctx context.Context, batch string) iter.Seq2[Result, error] {
	return func(yield func(Result, error) bool) {
		for row, err := range c.ledger.Rows(ctx, batch) {
			result := Result{ID: row.ID, Input: row.Input}
			if err == nil {
				if result.Job, err = c.newestAnswer(ctx, row.Job); errors.Is(err, ErrNotFound) {
					result.Job.ID, result.Pruned, err = row.Job, true, nil
				}
			}
			if !yield(result, err) || err != nil {
				return
			}
		}
	}
}
