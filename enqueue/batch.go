package enqueue

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strconv"
	"strings"

	"cbq/internal/ledger"
	"cbq/internal/ledger/batches"
	"cbq/tasks"
)

// MaxBatchRows is the most rows that one call of EnqueueBatch takes.
const MaxBatchRows = 1_000_000

// A step of the ledger holds Redis up, so it takes no more than this.
const (
	groupRows  = 256
	groupBytes = 4 << 20
)

// Order says what a row's own failure holds.
type Order string

// The orders of a batch.
const (
	OrderConversation Order = "conversation" // only the row's conversation; the default
	OrderStrict       Order = "strict"       // its lane
)

// Batch is a list of requests that is safe to enqueue again: only rows that the ledger lacks are added.
type Batch struct {
	Name string
	Rows []Row
	// List has the rows that follow those, and suits a long file better.
	List List
	// File is the absolute path from which the rows were read, or Stream. The batch then becomes exactly these
	// rows, and the unsent jobs of any others are withdrawn. Without it the rows join those that the batch has.
	File string
	// Part tells apart the lists that one File holds, such as a workbook's sheets. Forget does not erase it.
	Part string
	// Spelling is how the rows write the folder that File stands for. Under another, every row would be a new one.
	Spelling string
	// Workbook is the file itself, if the rows came from one that no path leads to. It is kept for the results until the
	// batch is given other rows, or one of them is forgotten or pruned.
	Workbook []byte
	// Replace says that File is the batch's file, though the batch remembers another.
	Replace bool
	// Limit, with File, queues only so many rows from the top, and withdraws nothing. 0 is all.
	Limit int
	// Order stays with the batch until another is given.
	Order Order
	// Then is sent once every row is done. It needs them all, each under its ID or else as "row N", and is the
	// last of the batch's results, under ThenID. A Limit leaves it out.
	Then *Request
	// ServedOnly refuses a new row as CheckServed does.
	ServedOnly bool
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
	// Delay is how NotBefore was given, such as "8h". While that is the same, another run leaves the time alone.
	Delay string
}

func (r *Row) settings() string {
	flags := [6]bool{r.NeedsApproval, r.StrictModel, r.AllowDowngrade, r.AutoRecover, r.NewTab, r.CollectArtifacts}
	if r.Repairs != nil {
		others := *r
		others.Repairs = nil
		return fmt.Sprint(others.settings(), "/", *r.Repairs)
	}
	var extra string
	if r.Temporary || r.Archive {
		extra = fmt.Sprint(r.Temporary, r.Archive)
	}
	if r.ModelIfOffered {
		extra += "?"
	}
	if r.NotBefore.IsZero() && r.Timeout == 0 && flags == [6]bool{} {
		return extra
	}
	return strconv.FormatUint(shortHash(fmt.Sprint(flags, r.Timeout, cmp.Or(r.Delay, r.NotBefore.UTC().String()))), 36) + extra
}

// Receipt says what became of a row.
type Receipt struct {
	JobID string // empty for a new row in a dry run, or past the limit
	New   bool   // the ledger did not have it
}

// Report says what a run of a batch did or, in a dry run, would do.
type Report struct {
	Receipts []Receipt // for each row
	Then     Receipt   // for the batch's Then
	Dropped  int       // earlier rows that are no longer among the results
	Unsent   int       // jobs of earlier rows that had not been sent; withdrawn, unless the batch has a Limit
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
	b, links, err := b.link()
	if err == nil {
		_, err = b.keys(gathered{})
	}
	return links.blame(err)
}

func (b Batch) keys(attached gathered) ([]string, error) {
	switch {
	case b.Name == "":
		return nil, refusef("the batch has no name")
	case b.List.Len() == 0:
		return nil, refusef("the batch has no rows")
	case b.List.Len() > MaxBatchRows:
		return nil, refusef("the batch has more rows than the limit of %d", MaxBatchRows)
	case b.Limit < 0 || b.Limit > 0 && b.File == "":
		return nil, refusef("a limit is a number of rows of a file")
	case b.Order != "" && b.Order != OrderConversation && b.Order != OrderStrict:
		return nil, refusef("the order is %q; use conversation or strict", b.Order)
	}
	if err := checkName("batch's name", b.Name, maxAliasBytes); err != nil {
		return nil, err
	}
	keyOf, keys := batches.RowKeys(b.Name), make([]string, b.List.Len())
	mentioned := map[string]bool{}
	for i, row := range b.List.All() {
		_, err := row.preview(attached)
		err = cmp.Or(err, checkName("id", row.ID, maxKeyBytes))
		if row.Conversation == "" && row.Alias != "" && mentioned[row.Alias] {
			err = refusef("the alias %q is taken by an earlier row, or followed up before this row starts it", row.Alias)
		}
		mentioned[row.Alias], mentioned[row.Conversation] = true, true
		var repeated bool
		if keys[i], repeated = keyOf(row.ID, withLF(row.Prompt), row.Variant); repeated && (b.Then == nil || i < b.List.Len()-1) {
			err = refusef("the id %q is also that of an earlier row", row.ID)
		}
		if b.Then != nil && i == b.List.Len()-1 {
			keys[i] = b.thenKey(keys[:i])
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

// EnqueueBatch is RunBatch for a caller that wants only the receipts.
func (c *Client) EnqueueBatch(ctx context.Context, b Batch) ([]Receipt, error) {
	report, err := c.RunBatch(ctx, b)
	return report.Receipts, err
}

// RunBatch checks every row, and then adds those that the ledger lacks, in order. A refusal that names a row is
// a *RowError. If it fails midway it returns the receipts so far, and can be called again.
func (c *Client) RunBatch(ctx context.Context, b Batch) (report Report, err error) {
	rows := len(b.Rows) + b.List.Len()
	b, links, err := b.link()
	if err == nil {
		report, err = c.runLinked(ctx, b, links)
	}
	if len(report.Receipts) > rows {
		report.Receipts, report.Then = report.Receipts[:rows], report.Receipts[rows]
	}
	return report, links.blame(err)
}

func (c *Client) runLinked(ctx context.Context, b Batch, links links) (Report, error) {
	attached := gathered{}
	keys, err := b.keys(attached)
	if err != nil {
		return Report{}, err
	}
	a := &adding{Batch: b, plainKeys: keys, attached: attached, files: map[string]tasks.File{}, ids: make([]string, len(keys))}
	for i, row := range b.List.rows {
		a.ids[i] = ledger.NewID()
		if err := a.fingerprint(row.rest.Attachments); err != nil {
			return Report{}, &RowError{i, err}
		}
	}
	for a.links = links; ; {
		if report, err := c.run(ctx, a); !errors.Is(err, batches.ErrBatchChanged) {
			return report, err
		}
	}
}

func (c *Client) run(ctx context.Context, a *adding) (Report, error) {
	was, err := c.ledger.Batch(ctx, a.Name)
	if err != nil {
		return Report{}, err
	}
	if a.keys = a.plainKeys; !was.CreatedAt.IsZero() {
		a.keys = slices.Clone(a.keys)
		if err := batches.PairEqualRows(ctx, c.ledger, a.Name, a.keys, a.route); err != nil {
			return Report{}, err
		}
	}
	run := &batches.Run{Name: a.Name, Was: *was, Next: a.describe(was), Groups: a.groups}
	placed, err := c.rehearse(ctx, a, run)
	if err != nil {
		if now, _ := c.ledger.Batch(ctx, a.Name); now != nil && (now.First != was.First || now.File != was.File) {
			return Report{}, batches.ErrBatchChanged // the verdict was on a batch that another command was writing
		}
		return Report{}, err
	}
	var left batches.Leavers
	if a.DryRun {
		left, err = batches.WouldLeave(ctx, c.ledger, run, placed)
	} else if err = cmp.Or(c.storeFiles(ctx, a, placed), c.dropWorkbook(ctx, a.Batch, was)); err != nil {
		return Report{}, err
	} else {
		placed, left, err = batches.Perform(ctx, c.ledger, run, placed)
		if placed = a.links.byRow(placed); err == nil {
			err = c.keepWorkbook(ctx, a.Batch)
		}
	}
	report := Report{Receipts: make([]Receipt, len(placed)), Dropped: left.Rows, Unsent: left.Unsent}
	for i, row := range placed {
		if report.Receipts[i] = (Receipt{row.Job, row.New}); a.DryRun && row.New {
			report.Receipts[i].JobID = ""
		}
	}
	return report, err
}

// rehearse makes every check that needs the ledger.
func (c *Client) rehearse(ctx context.Context, a *adding, run *batches.Run) ([]batches.Placed, error) {
	placed, err := batches.Rehearse(ctx, c.ledger, run)
	refused := a.links.row(len(placed))
	placed = a.links.byRow(placed)
	if errors.Is(err, ErrRefused) || errors.Is(err, ErrNotFound) {
		err = &RowError{refused, err}
		if !pathInUse(&run.Was) { // otherwise whose batch it is comes first
			return nil, err
		}
	} else if err != nil {
		return nil, err
	}
	if err := cmp.Or(c.claim(ctx, &a.Batch, run, placed), err); err != nil {
		return nil, err
	}
	if at, err := batches.CheckIDs(ctx, c.ledger, run, placed); errors.Is(err, ErrRefused) {
		return nil, &RowError{at, err}
	} else if err != nil {
		return nil, err
	}
	checked := map[[2]string]bool{}
	for i, row := range a.List.rows {
		if where := [2]string{row.rest.Lane, row.rest.Pool}; a.ServedOnly && placed[i].New && !checked[where] {
			checked[where] = true
			if err := c.CheckServed(ctx, row.rest.Request); errors.Is(err, ErrRefused) {
				return nil, &RowError{i, err}
			} else if err != nil {
				return nil, err
			}
		}
	}
	return placed, nil
}

// adding is a batch on its way into the ledger.
type adding struct {
	Batch
	links     links
	plainKeys []string // by the rows alone
	keys, ids []string
	attached  gathered
	files     map[string]tasks.File // by the upload's key
}

func (a *adding) route(row int) string {
	r := a.List.rows[row].rest
	return ledger.Route(r.Conversation == "", r.Lane, r.Pool, r.Needs)
}

// describe is the batch as the ledger is to remember it.
func (a *adding) describe(was *ledger.Batch) ledger.Batch {
	next := ledger.Batch{Strict: a.Order == OrderStrict || a.Order == "" && was.Strict}
	if a.File == "" {
		return next
	}
	hash := sha256.New()
	for i, row := range a.List.All() {
		parts := []string{a.keys[i], row.Prompt, string(row.Input), row.Conversation, row.Alias, row.Project, row.Model, row.Lane, row.Pool, row.settings()}
		for _, upload := range a.attached.uploads(row.Attachments) {
			parts = append(parts, upload.Name, a.files[upload.key].SHA256)
		}
		if row.Schema+row.Fields != "" || len(row.Needs) > 0 {
			parts = slices.Concat(parts, []string{row.Schema, row.Fields}, row.Needs)
		}
		if row.Tool != "" {
			parts = append(parts, "tool="+row.Tool)
		}
		_, _ = io.WriteString(hash, strings.Join(parts, "\x00")+"\x00\x01") // a hash takes all
	}
	hashes := a.promptHashes()
	next.File, next.Host, next.Content, next.Sample = a.File, hostname(), hex.EncodeToString(hash.Sum(nil)), slices.Clone(hashes[:min(len(hashes), sampleSize)])
	next.Part, next.Spelling, next.Hash, next.Limit, next.Rows = a.Part, a.Spelling, fileHash(a.File), int64(a.Limit), int64(a.List.Len())
	return next
}

func (a *adding) fingerprint(paths []string) (err error) {
	for _, upload := range a.attached.uploads(paths) {
		if _, known := a.files[upload.key]; !known && err == nil {
			a.files[upload.key], err = upload.describe()
		}
	}
	return err
}

// storeFiles stores the files of the new rows, each once.
func (c *Client) storeFiles(ctx context.Context, a *adding, rehearsed []batches.Placed) error {
	stored := map[string]bool{}
	for i, row := range a.List.rows {
		if !rehearsed[i].New {
			continue
		}
		for _, upload := range a.attached.uploads(row.rest.Attachments) {
			if !stored[upload.key] {
				file, err := c.store(ctx, upload)
				if err != nil {
					return &RowError{i, err}
				}
				stored[upload.key], a.files[upload.key] = true, file
			}
		}
	}
	return nil
}

func (a *adding) groups(yield func([]ledger.Spec) bool) {
	var rooms [batches.GroupsInHand + 1][]ledger.Spec // each is used again and again, since specs are large
	var group []ledger.Spec
	size, turn := 0, 0
	for n := range a.List.Len() {
		i := a.links.row(n)
		row := a.List.At(i)
		spec, _ := row.spec() // the rows have been checked
		for _, upload := range a.attached.uploads(row.Attachments) {
			spec.Attachments = append(spec.Attachments, a.files[upload.key])
		}
		spec.ID, spec.Key, spec.Batch = a.ids[i], a.keys[i], a.Name
		spec.Row = &ledger.Row{ID: row.ID, Input: row.Input, Variant: row.Variant, Settings: row.settings(), Place: int64(i)}
		a.links.describe(spec.Row)
		group, size = append(group, spec), size+len(row.Prompt)+len(row.Input)+len(spec.Schema)
		if len(group) == groupRows || size > groupBytes || n == a.List.Len()-1 {
			if !yield(group) {
				return
			}
			rooms[turn], turn = group, (turn+1)%len(rooms)
			group, size = rooms[turn][:0], 0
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
		for row, err := range c.ledger.RowsWithTexts(ctx, batch) {
			if job := row.Record; job != nil && len(job.Needs) > 0 && job.Status == tasks.StatusDone && job.Message == "" {
				err = c.noteReplacedNeed(ctx, job)
			}
			result := Result{ID: row.ID, Input: row.Input, Job: tasks.Job{ID: row.Job}, Pruned: err == nil && row.Record == nil}
			if row.Record != nil {
				result.Job = row.Record.Job
			}
			if result.Job.OutOfOrder && result.Job.Message == "" {
				result.Job.Message = ledger.OutOfOrderNote
			}
			if !yield(result, err) || err != nil {
				return
			}
		}
	}
}
