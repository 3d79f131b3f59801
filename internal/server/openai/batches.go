package openai

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"cbq/enqueue"
	"cbq/internal/ledger/callers"
	"cbq/internal/server/bulk"
	"cbq/tasks"
)

// batchPrefix starts a batch's id, which is its name in the ledger.
const batchPrefix = "batch_"

// batchAbout is the request that made a batch.
type batchAbout struct {
	InputFileID      string `json:"input_file_id"`
	Endpoint         string `json:"endpoint"`
	CompletionWindow string `json:"completion_window"`
	Metadata         object `json:"metadata"`
	CancellingAt     int64  `json:"cancelling_at,omitempty"`
}

func (s *server) createBatch(w http.ResponseWriter, r *http.Request) error {
	var about batchAbout
	content, err := io.ReadAll(r.Body)
	if err := cmp.Or(err, decode(content, &about)); err != nil {
		return err
	}
	if about.CancellingAt = 0; about.Endpoint != chatEndpoint && about.Endpoint != responsesEndpoint {
		return unsupported("endpoint", "a chat page can answer "+chatEndpoint+" and "+responsesEndpoint)
	}
	lines := lineReader{endpoint: about.Endpoint, files: s.fileReader(context.WithoutCancel(r.Context())), paths: map[*file]string{}}
	defer lines.stage.Close()
	if err := s.place(r, &lines.place); err != nil {
		return err
	}
	input, err := lines.files.upload(about.InputFileID, "input_file_id")
	if err != nil {
		return err
	}
	rows, numbers, err := lines.read(input.Content)
	if err != nil {
		return err
	}
	// A script that never heard of its batch uploads the file again, so the content counts and not the id.
	claim, err := s.claims.take(r, digest("batch", input.sum, fmt.Sprint(about.Metadata), lines.place.Lane, lines.place.Pool), batchPrefix, nil)
	if err != nil {
		return err
	}
	defer claim.release()
	use := callers.UploadUse{Batch: claim.key}
	if err := lines.files.noteUse(use); err != nil {
		return err
	}
	_, err = s.Client.RunBatch(claim.ctx, enqueue.Batch{Name: claim.key, Rows: rows, File: enqueue.Stream})
	if bad, is := errors.AsType[*enqueue.RowError](err); is && errors.Is(err, enqueue.ErrRefused) {
		return atLine(numbers[bad.Index], bad.Err)
	} else if err != nil {
		return err
	}
	if err := s.keep(claim.ctx, claim.key, about, use); err != nil {
		return err
	}
	created, err := s.describeBatch(claim.ctx, claim.key)
	if err == nil {
		claim.reply(w, created)
	}
	return err
}

// lineReader makes rows of the requests in a batch's file.
type lineReader struct {
	endpoint string
	place    enqueue.Request
	files    *fileReader
	stage    bulk.Stage
	paths    map[*file]string // on the stage
}

func atLine(number int, err error) error {
	p := *problemOf(err)
	p.Message = fmt.Sprintf("line %d of the input file: %s", number, p.Message)
	return &p
}

// read returns the rows with the numbers of their lines.
func (l *lineReader) read(content []byte) (rows []enqueue.Row, numbers []int, err error) {
	number := 0
	for line := range bytes.Lines(bytes.TrimPrefix(content, []byte("\ufeff"))) {
		if number++; len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		row, err := l.row(bytes.TrimSpace(line))
		if err != nil {
			return nil, nil, atLine(number, err)
		}
		rows, numbers = append(rows, row), append(numbers, number)
	}
	return rows, numbers, nil
}

func (l *lineReader) row(line json.RawMessage) (row enqueue.Row, err error) {
	var request struct {
		CustomID string `json:"custom_id"`
		URL      string `json:"url"`
		Body     body   `json:"body"`
	}
	switch err := decode(line, &request); {
	case err != nil:
		return row, err
	case request.CustomID == "":
		return row, badf("custom_id", "the request has no custom_id")
	case request.URL != l.endpoint && Root+request.URL != l.endpoint:
		return row, badf("url", "the request is for %q, and the batch for %s", request.URL, l.endpoint)
	case request.Body.PreviousResponseID != "":
		return row, unsupported("previous_response_id", "each request of a batch starts a chat of its own")
	}
	q, err := request.Body.question(l.endpoint, l.files)
	if err != nil {
		return row, err
	}
	row = enqueue.Row{Request: q.settings, ID: request.CustomID, Input: line}
	// Such a file was written for the API, most of whose models no picker has.
	row.Lane, row.Pool, row.ModelIfOffered = l.place.Lane, l.place.Pool, row.Model != ""
	var files []*file
	row.Prompt, files = prompt(q.instructions, q.messages)
	for _, f := range files {
		if l.paths[f] == "" {
			paths, err := l.stage.Add(inline([]*file{f}))
			if err != nil {
				return row, err
			}
			l.paths[f] = paths[0]
		}
		row.Attachments = append(row.Attachments, l.paths[f])
	}
	return row, nil
}

func (s *server) describeBatch(ctx context.Context, id string) (object, error) {
	about := batchAbout{Endpoint: chatEndpoint}
	p, err := s.view.BatchProgress(ctx, id)
	if err = cmp.Or(err, s.kept(ctx, id, &about)); err != nil {
		return nil, err
	}
	done := p.Counts[tasks.StatusDone]
	failed := p.Counts[tasks.StatusFailed] + p.Counts[tasks.StatusSkipped] + p.Counts[tasks.StatusCancelled] + p.Pruned
	described := object{
		"id": id, "object": "batch", "endpoint": about.Endpoint, "input_file_id": about.InputFileID, "metadata": about.Metadata,
		"completion_window": cmp.Or(about.CompletionWindow, "24h"), "created_at": p.CreatedAt.Unix(), "in_progress_at": p.CreatedAt.Unix(),
		"status": "in_progress", "output_file_id": nil, "error_file_id": nil, "errors": nil,
	}
	if about.CancellingAt > 0 {
		described["status"], described["cancelling_at"] = "cancelling", about.CancellingAt
	}
	if p.Finished {
		status := "completed"
		if about.CancellingAt > 0 {
			status = "cancelled"
		}
		described["status"], described[status+"_at"], described["output_file_id"] = status, p.ChangedAt.Unix(), outputPrefix+id
		if failed = p.Rows - done; failed > 0 {
			described["error_file_id"] = errorsPrefix + id
		}
	}
	var holds []object
	for _, f := range p.Failures {
		holds = append(holds, object{"code": f.Code, "message": fmt.Sprintf("Job %s: %s Next: %s", f.JobID, f.Message, f.Next), "line": nil, "param": nil})
	}
	if holds != nil && !p.Finished {
		described["errors"] = object{"object": "list", "data": holds}
	}
	described["request_counts"] = object{"total": p.Rows, "completed": done, "failed": failed}
	return described, nil
}

// cancelBatch leaves a batch that has finished as it is, so that it can be repeated.
func (s *server) cancelBatch(ctx context.Context, id string) (object, error) {
	about := batchAbout{Endpoint: chatEndpoint}
	p, err := s.view.BatchProgress(ctx, id)
	if err = cmp.Or(err, s.kept(ctx, id, &about)); err != nil {
		return nil, err
	}
	if !p.Finished {
		about.CancellingAt = cmp.Or(about.CancellingAt, time.Now().Unix())
		if err := s.keep(ctx, id, about, callers.UploadUse{Batch: id}); err != nil {
			return nil, err
		}
		if _, err := s.Client.SteerBatch(context.WithoutCancel(ctx), id, tasks.VerbCancel); err != nil {
			return nil, err
		}
	}
	return s.describeBatch(ctx, id)
}
