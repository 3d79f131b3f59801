package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"cbq/enqueue"
	"cbq/internal/batch"
	"cbq/internal/ledger/inspect"
	"cbq/internal/server/bulk"
	"cbq/tasks"
)

func (s *server) addBatchTools(m *mcp.Server) {
	addRaw(m, &mcp.Tool{
		Name: "enqueue_batch", Annotations: &mcp.ToolAnnotations{DestructiveHint: new(false), IdempotentHint: true},
		Description: "Queue a prompt for each row of a file. The same call again sends nothing twice. Then call results.",
	}, s.enqueueBatch)
	add(m, "batches", "Say how each batch stands.", reads, s.batches)
	add(m, "results", "Return a batch's progress and a page of its rows with their answers, perhaps after waiting for it to finish.", reads, s.results)
	add(m, "cancel_batch", "Withdraw the rows of a batch that have not ended.", &mcp.ToolAnnotations{IdempotentHint: true}, s.cancelBatch)
}

type batchInput struct {
	bulk.Settings[string]
	File string `json:"file,omitempty" jsonschema:"the path of the rows, under the client's roots or a folder that the user has allowed"`
	Rows string `json:"rows,omitempty" jsonschema:"in place of a file: CSV with a header, or JSON lines. Each row has a prompt, or the template's columns. It needs a name"`
	Each string `json:"each,omitempty" jsonschema:"in place of a file: a folder or a glob, with a row for each file, whose {{path}} and {{content}} the template uses. It needs a name"`
}

func (s *server) enqueueBatch(ctx context.Context, call *mcp.CallToolRequest, in batchInput) (ask *mcp.CallToolResult, started bulk.Started, err error) {
	if given := slices.DeleteFunc([]string{in.File, in.Rows, in.Each}, func(s string) bool { return s == "" }); len(given) != 1 || in.File+in.Name == "" {
		return nil, started, errors.New("give a file, or rows and a name, or each and a name")
	}
	ask, err = s.withFiles(call, func(allow allower) (err error) {
		input := bulk.Input{Content: []byte(in.Rows), Allow: allow}
		if input.Attached, err = allow(in.Options.Files); err == nil && in.File != "" {
			input.OnDisk = true
			input.Path, input.Content, err = readRows(in.File, allow)
		} else if err == nil && in.Each != "" {
			paths, err := allow([]string{in.Each})
			if err != nil {
				return err
			}
			input.Path, input.OnDisk, input.Each = paths[0], true, true
		}
		if err == nil {
			started, err = in.Start(ctx, s.Client, input)
		}
		return err
	})
	return ask, started, err
}

func readRows(path string, allow allower) (string, []byte, error) {
	paths, err := allow([]string{path})
	if err != nil {
		return "", nil, err
	}
	if info, err := os.Stat(paths[0]); err != nil || !info.Mode().IsRegular() || info.Size() > batch.MaxFileBytes {
		return "", nil, fmt.Errorf("%s is not a regular file of at most %d MiB", path, batch.MaxFileBytes>>20)
	}
	content, err := os.ReadFile(paths[0])
	return paths[0], content, err
}

type batchList struct {
	Batches []*inspect.BatchProgress `json:"batches"`
}

func (s *server) batches(ctx context.Context, _ struct{}) (batchList, error) {
	all, err := s.Client.View().Batches(ctx)
	return batchList{all}, err
}

type batchName struct {
	Batch string `json:"batch" jsonschema:"its name"`
}

type resultsInput struct {
	batchName
	Seconds float64      `json:"timeout_seconds,omitempty" jsonschema:"first wait so long, at most 3600, for the batch to finish"`
	Status  tasks.Status `json:"status,omitempty" jsonschema:"only rows with this status, such as done or failed"`
	Offset  uint32       `json:"offset,omitempty" jsonschema:"how many rows to pass over"`
	Limit   int          `json:"limit,omitempty" jsonschema:"at most 500; by default 20"`
}

type resultRow struct {
	ID    string          `json:"id,omitempty"`
	Input json.RawMessage `json:"input,omitempty" jsonschema:"its cells"`
	Job   job             `json:"job"`
}

type resultsOutput struct {
	Progress inspect.BatchProgress `json:"progress"`
	Rows     []resultRow           `json:"rows"`
	More     bool                  `json:"more" jsonschema:"later rows were left out"`
}

func (s *server) results(ctx context.Context, in resultsInput) (out resultsOutput, err error) {
	wait, badWait := waitOf(in.Seconds)
	most, badLimit := limitOf(in.Limit)
	if err := errors.Join(badWait, badLimit); err != nil {
		return out, err
	}
	q := inspect.RowQuery{Batch: in.Batch, Offset: int64(in.Offset), Limit: int64(most)}
	if slices.Contains(tasks.Statuses(), in.Status) {
		q.Statuses = []tasks.Status{in.Status}
	} else if in.Status != "" {
		return out, fmt.Errorf("no status is called %q; the statuses are %v", in.Status, tasks.Statuses())
	}
	progress, err := bulk.Await(ctx, s.Client.View(), in.Batch, wait)
	if err != nil {
		return out, err
	}
	rows, total, err := s.Client.View().RowPage(ctx, q)
	out = resultsOutput{*progress, make([]resultRow, len(rows)), q.Offset+q.Limit < total}
	for i, row := range rows {
		if out.Rows[i] = (resultRow{row.ID, row.Input, job{ID: row.Job, Status: "pruned", Finished: true}}); row.Record != nil {
			out.Rows[i].Job = describe(row.Record.Job)
		}
	}
	return out, err
}

func (s *server) cancelBatch(ctx context.Context, in batchName) (enqueue.Steered, error) {
	return s.Client.SteerBatch(ctx, in.Batch, tasks.VerbCancel)
}
