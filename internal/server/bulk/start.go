// Package bulk is what the servers share about batches: starting one from a caller's file, and reading it.
package bulk

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"cbq/enqueue"
	"cbq/internal/batch"
	"cbq/internal/fields"
)

const (
	previewRows  = 10
	previewBytes = 4000 // of each prompt
)

// ErrMalformed marks a refusal that no state of the ledger could lift.
var ErrMalformed = errors.New("Nothing was queued") //nolint:staticcheck // it ends a message as a sentence

func malformed(err error) error { return fmt.Errorf("%v. %w", err, ErrMalformed) } //nolint:errorlint // it is of one kind

// Settings say how a file becomes a batch, as the flags of cbq enqueue --file do.
type Settings[File any] struct {
	Name     string        `json:"name,omitempty" jsonschema:"by default the file's, without its extension. The same name and rows again queue nothing"`
	Sheet    string        `json:"sheet,omitempty" jsonschema:"of a workbook; by default the one that has the columns"`
	Template string        `json:"template,omitempty" jsonschema:"builds each prompt; {{column}} stands for a cell"`
	Columns  []string      `json:"columns,omitempty" jsonschema:"each FIELD=NAME: take a field, such as prompt or model, from a column"`
	Then     string        `json:"then,omitempty" jsonschema:"a prompt to send once every row is done; {{answers}} stands for their answers"`
	Limit    int           `json:"limit,omitempty" jsonschema:"queue only so many rows from the top"`
	Order    enqueue.Order `json:"order,omitempty" jsonschema:"what a row's own failure holds: its conversation (the default) or, with strict, the lane"`
	Replace  bool          `json:"replace,omitempty" jsonschema:"these are the batch's rows now, though it had others"`
	Append   bool          `json:"append,omitempty" jsonschema:"add the rows to those that the batch has"`
	DryRun   bool          `json:"dry_run,omitempty" jsonschema:"check all and show the first prompts, but queue nothing"`
	Options  Options[File] `json:"options,omitzero" jsonschema:"the fields of a job, for every row"`
}

// Options are the fields of a job, less those that each row must have of its own.
type Options[File any] struct{ fields.JSON[File] }

// Schemas is fields.Schemas with that of Options.
func Schemas[File any]() (map[reflect.Type]*jsonschema.Schema, error) {
	known := fields.Schemas()
	options, err := jsonschema.ForType(Options[File]{}.Type(), &jsonschema.ForOptions{TypeSchemas: known})
	if err != nil {
		return nil, err
	}
	options.Required = nil
	for _, own := range []string{"prompt", "key", "alias"} {
		delete(options.Properties, own)
	}
	options.PropertyOrder = slices.DeleteFunc(options.PropertyOrder, func(name string) bool { return options.Properties[name] == nil })
	known[reflect.TypeFor[Options[File]]()] = options
	return known, nil
}

// Input is a file of rows, with the server's rule for what they may attach.
type Input struct {
	Path     string // gives the format
	OnDisk   bool   // Path is absolute, and the batch is to remember it
	Each     bool   // Path is a folder or a glob, and each of its files a row
	Content  []byte
	Attached []string // paths, for every row
	// Allow returns the files for the paths that a row names, or refuses them.
	Allow func(paths []string) ([]string, error)
}

// Started says what became of a file or, in a dry run, would.
type Started struct {
	Name     string    `json:"name"`
	Rows     int       `json:"rows" jsonschema:"how many the file has"`
	Queued   int       `json:"queued"`
	Existing int       `json:"existing" jsonschema:"rows that the batch already had, which are not sent again"`
	Dropped  int       `json:"dropped" jsonschema:"earlier rows that are no longer among the results"`
	Unsent   int       `json:"unsent" jsonschema:"unsent jobs of such rows, which are withdrawn unless there is a limit"`
	Then     string    `json:"then_job_id,omitempty" jsonschema:"the job that follows the rows"`
	Notes    []string  `json:"notes"`
	Preview  []Preview `json:"preview" jsonschema:"the first rows"`
}

// Preview is a row as it is sent.
type Preview struct {
	Line   int    `json:"line"`
	ID     string `json:"id"`
	JobID  string `json:"job_id" jsonschema:"empty for a new row in a dry run"`
	New    bool   `json:"new"`
	Prompt string `json:"prompt" jsonschema:"a long one is cut, and ends in …"`
}

// Start queues the rows of a file that its batch lacks.
func (s Settings[File]) Start(ctx context.Context, client *enqueue.Client, in Input) (Started, error) {
	file, err := s.read(in)
	if err != nil {
		return Started{}, malformed(err)
	}
	base := filepath.Base(in.Path)
	b := enqueue.Batch{
		Name: cmp.Or(s.Name, strings.TrimSuffix(base, filepath.Ext(base))), List: file.Rows, Then: batch.Source{Defaults: s.Options.Request}.Then(s.Then),
		Replace: s.Replace, Limit: s.Limit, Order: s.Order, DryRun: s.DryRun, ServedOnly: true,
	}
	if !s.Append {
		if b.File, b.Part, b.Workbook = enqueue.Stream, file.Part, file.Workbook; in.OnDisk {
			b.File = in.Path
		}
	}
	byLine := func(err error) error {
		if bad, is := errors.AsType[*enqueue.RowError](err); is {
			return fmt.Errorf("%s: %w", file.Where(bad.Index), bad.Err)
		}
		return err
	}
	if err := b.Check(); err != nil {
		return Started{}, malformed(byLine(err))
	}
	report, err := client.RunBatch(ctx, b)
	if _, other := errors.AsType[*enqueue.OtherFileError](err); other {
		return Started{}, fmt.Errorf("%w: there is a batch %q with other rows; give another name, or replace its rows", enqueue.ErrRefused, b.Name)
	} else if err != nil {
		return Started{}, byLine(err)
	}
	return summarise(b, file, report), nil
}

func (s Settings[File]) read(in Input) (file *batch.File, err error) {
	defaults := s.Options.Request
	if defaults.Prompt+defaults.Key+defaults.Alias != "" {
		return nil, errors.New("the options have a prompt, a key or an alias, which only a row can have")
	}
	if s.Append && s.Replace {
		return nil, errors.New("give append or replace, not both")
	}
	source := batch.Source{Path: in.Path, Sheet: s.Sheet, Template: s.Template, Columns: s.Columns, Defaults: defaults}
	if in.Each {
		file, err = source.Each()
	} else {
		file, err = source.Read(bytes.NewReader(in.Content))
	}
	if err != nil {
		return nil, err
	}
	var allowed enqueue.List
	for i, row := range file.Rows.All() {
		if len(row.Attachments) > 0 {
			if row.Attachments, err = in.Allow(row.Attachments); err != nil {
				return nil, fmt.Errorf("%s: %w", file.Where(i), err)
			}
		}
		row.Attachments = slices.Concat(in.Attached, row.Attachments)
		allowed.Add(row)
	}
	file.Rows = allowed
	return file, nil
}

func summarise(b enqueue.Batch, file *batch.File, report enqueue.Report) Started {
	started := Started{Name: b.Name, Rows: b.List.Len(), Dropped: report.Dropped, Unsent: report.Unsent, Then: report.Then.JobID, Notes: append([]string{}, file.Notes...)}
	for i, receipt := range report.Receipts[:min(cmp.Or(b.Limit, b.List.Len()), len(report.Receipts))] {
		if receipt.New {
			started.Queued++
		} else {
			started.Existing++
		}
		if i < previewRows {
			started.Preview = append(started.Preview, Preview{file.Lines[i], b.List.At(i).ID, receipt.JobID, receipt.New, Excerpt(b.List.At(i).Prompt, previewBytes)})
		}
	}
	return started
}

// Excerpt cuts a text that has more than so many bytes, and marks the cut.
func Excerpt(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "…"
}
