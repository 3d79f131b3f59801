package api

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"mime"
	"net/http"
	"slices"
	"strings"
	"time"

	"cbq/enqueue"
	"cbq/internal/batch"
	"cbq/internal/ledger/inspect"
	"cbq/internal/server/bulk"
	"cbq/tasks"
)

func (s *server) batchRoutes() []route {
	return []route{
		jsonRoute("POST /batches", "startBatch", "Queue each row of a file that its batch lacks, or preview them", s.startBatch),
		jsonRoute("GET /batches", "listBatches", "Say how each batch stands, oldest first", s.batches),
		jsonRoute("GET /batches/{name}", "getBatch", "Say how a batch stands", s.batch),
		jsonRoute("GET /batches/{name}/wait", "waitForBatch", "Say how a batch stands once it has finished, or the time is up", s.awaitBatch).takes(timeoutParameter),
		jsonRoute("GET /batches/{name}/rows", "listRows", "List a batch's rows in the order of its file, with their answers", s.rows).takes(
			parameter{"status", "statuses, separated by commas; the rows then come grouped by status"}, offsetParameter, limitParameter),
		route{pattern: "GET /batches/{name}/results", id: "getResults", summary: "Download a batch's rows with their answers so far", media: "*/*", serve: s.results}.takes(
			parameter{"format", "one of " + strings.Join(batch.Formats, ", ") + "; by default jsonl"}),
		jsonRoute("POST /batches/{name}/retry", "retryBatch", "Run again the rows that have failed, need recovery, or were skipped or cancelled", s.steerBatch(tasks.VerbRetry)).takes(),
		jsonRoute("POST /batches/{name}/skip", "skipBatch", "Pass over the rows that are not running and have not ended", s.steerBatch(tasks.VerbSkip)).takes(),
		jsonRoute("POST /batches/{name}/cancel", "cancelBatch", "Withdraw the rows that have not ended", s.steerBatch(tasks.VerbCancel)).takes(),
	}
}

type startBody struct {
	bulk.Settings[enqueue.InlineFile]
	File enqueue.InlineFile `json:"file" jsonschema:"the rows; its name gives the format"`
}

func (s *server) startBatch(r *http.Request, body startBody) (bulk.Started, error) {
	if body.File.Name == "" {
		return bulk.Started{}, Problemf(http.StatusBadRequest, "give a file, with its name and its content in base64")
	}
	var stage bulk.Stage
	defer stage.Close()
	attached, err := stage.Add(body.Options.Files)
	if err != nil {
		return bulk.Started{}, err
	}
	return body.Start(r.Context(), s.client, bulk.Input{Path: body.File.Name, Content: body.File.Content, Attached: attached, Allow: noPaths})
}

func noPaths([]string) ([]string, error) {
	return nil, errors.New("a row names a file to attach, and the listener reads no file of its machine; attach it to every row, or use cbq enqueue --file")
}

type batchList struct {
	Batches []*inspect.BatchProgress `json:"batches"`
}

func (s *server) batches(r *http.Request, _ noBody) (batchList, error) {
	all, err := s.view.Batches(r.Context())
	return batchList{all}, err
}

func (s *server) batch(r *http.Request, _ noBody) (inspect.BatchProgress, error) {
	return s.progress(r, 0)
}

func (s *server) awaitBatch(r *http.Request, _ noBody) (inspect.BatchProgress, error) {
	limit, err := timeout(r)
	if err != nil {
		return inspect.BatchProgress{}, err
	}
	return s.progress(r, limit)
}

func (s *server) progress(r *http.Request, wait time.Duration) (inspect.BatchProgress, error) {
	progress, err := bulk.Await(r.Context(), s.view, r.PathValue("name"), wait)
	return *cmp.Or(progress, &inspect.BatchProgress{}), err
}

type rowView struct {
	Number int64           `json:"number" jsonschema:"its place in the batch, from 1"`
	ID     string          `json:"id"`
	Input  json.RawMessage `json:"input,omitempty" jsonschema:"its cells"`
	JobID  string          `json:"job_id"`
	Job    *jobSummary     `json:"job,omitempty" jsonschema:"with its answer; left out once it has been pruned"`
}

type rowPage struct {
	Rows  []rowView `json:"rows"`
	Total int64     `json:"total" jsonschema:"how many rows match"`
}

func (s *server) rows(r *http.Request, _ noBody) (page rowPage, err error) {
	q := inspect.RowQuery{Batch: r.PathValue("name")}
	if q.Statuses, err = statuses(r); err != nil {
		return page, err
	}
	if q.Offset, q.Limit, err = span(r); err != nil {
		return page, err
	}
	rows, total, err := s.view.RowPage(r.Context(), q)
	page = rowPage{make([]rowView, len(rows)), total}
	for i, row := range rows {
		if page.Rows[i] = (rowView{row.Place + 1, row.ID, row.Input, row.Job, nil}); row.Record != nil {
			row.Record.Prompt = bulk.Excerpt(row.Record.Prompt, 300)
			page.Rows[i].Job = &summarise(row.Record)[0]
		}
	}
	return page, err
}

func (s *server) results(w http.ResponseWriter, r *http.Request) error {
	name, format := r.PathValue("name"), cmp.Or(r.URL.Query().Get("format"), "jsonl")
	if !slices.Contains(batch.Formats, format) {
		return Problemf(http.StatusBadRequest, "the format is one of %v", batch.Formats)
	}
	workbook, part, err := s.client.Workbook(r.Context(), name)
	if err != nil {
		return err
	}
	var content bytes.Buffer // whole, so that a file that was cut short never passes for the results
	if _, err := (batch.Output{Format: format, Original: bytes.NewReader(workbook), Part: part}).Write(&content, s.client.Results(r.Context(), name)); err != nil {
		return err
	}
	download(w, name+"-results."+strings.Replace(format, "openai", "jsonl", 1), content.Bytes())
	return nil
}

// download sends what a browser is to save, and never to show.
func download(w http.ResponseWriter, name string, content []byte) {
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": strings.NewReplacer("/", "-", `\`, "-").Replace(name)}))
	_, _ = w.Write(content) // the client has gone
}

type steerBody struct {
	Statuses []tasks.Status `json:"statuses,omitempty" jsonschema:"only the rows with one of these"`
}

func (s *server) steerBatch(verb tasks.Verb) func(*http.Request, steerBody) (enqueue.Steered, error) {
	return func(r *http.Request, body steerBody) (enqueue.Steered, error) {
		if i := slices.IndexFunc(body.Statuses, func(status tasks.Status) bool { return !verb.Allows(status) }); i >= 0 {
			return enqueue.Steered{}, Problemf(http.StatusBadRequest, "%s does not apply to the status %q", verb, body.Statuses[i])
		}
		return s.client.SteerBatch(r.Context(), r.PathValue("name"), verb, body.Statuses...)
	}
}
