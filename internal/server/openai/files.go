package openai

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"cbq/enqueue"
	"cbq/internal/batch"
	"cbq/internal/ledger/callers"
	"cbq/internal/ledger/inspect"
	"cbq/tasks"
)

// A file's id starts with filePrefix. A batch's two files of results are not stored: their ids go on with one of
// the other two and the batch's id, and they are written when they are read.
const (
	filePrefix   = "file-"
	outputPrefix = filePrefix + "output-"
	errorsPrefix = filePrefix + "errors-"
)

type fileAbout struct {
	Name      string `json:"name"`
	Purpose   string `json:"purpose"`
	Bytes     int    `json:"bytes"`
	CreatedAt int64  `json:"created_at"`
}

func (s *server) upload(w http.ResponseWriter, r *http.Request) error {
	source, header, err := r.FormFile("file") // the listener's limit keeps it in memory
	if _, tooLong := errors.AsType[*http.MaxBytesError](err); tooLong {
		return err
	} else if err != nil {
		return badf("file", "the body must be a multipart form with a file: %v", err)
	}
	content, err := io.ReadAll(source)
	if err != nil {
		return err
	}
	sent, purpose := newFile(baseName(header.Filename), content), r.FormValue("purpose")
	if err := (enqueue.Request{}).CheckInline(inline([]*file{sent})); err != nil {
		return badf("file", "%v", err)
	}
	if purpose == "" {
		return badf("purpose", "give the file a purpose, such as batch or user_data")
	}
	claim, err := s.claims.take(r, digest("file", sent.sum, sent.Name, purpose), filePrefix, nil)
	if err != nil {
		return err
	}
	defer claim.release()
	about := fileAbout{sent.Name, purpose, len(content), time.Now().Unix()}
	text, _ := json.Marshal(about) // texts and numbers
	if err := s.view.PutUpload(claim.ctx, callers.Upload{ID: claim.key, About: string(text), Content: content}); err != nil {
		return err
	}
	claim.reply(w, about.describe(claim.key))
	return nil
}

func (f fileAbout) describe(id string) object {
	return object{"id": id, "object": "file", "filename": f.Name, "purpose": f.Purpose, "bytes": f.Bytes, "created_at": f.CreatedAt, "status": "processed"}
}

// readFile reads an uploaded file, with its content or without.
func readFile(ctx context.Context, view inspect.View, id string, content bool) (about fileAbout, _ []byte, err error) {
	upload, err := view.Upload(ctx, filePrefix+strings.TrimPrefix(id, filePrefix), content)
	if err == nil {
		err = json.Unmarshal([]byte(upload.About), &about)
	}
	return about, upload.Content, err
}

// resultsOf names the batch of whose results id is a file, or is "".
func resultsOf(id string) (name string, answers bool) {
	if name, is := strings.CutPrefix(id, errorsPrefix); is {
		return name, false
	}
	if name, is := strings.CutPrefix(id, outputPrefix); is {
		return name, true
	}
	return "", false
}

// anyFile is readFile for a batch's results too.
func (s *server) anyFile(ctx context.Context, id string, content bool) (fileAbout, []byte, error) {
	name, answers := resultsOf(id)
	if name == "" {
		return readFile(ctx, s.view, id, content)
	}
	var lines bytes.Buffer
	err := batch.Write(&lines, "openai", func(yield func(enqueue.Result, error) bool) {
		for result, err := range s.Client.Results(ctx, name) {
			if (err != nil || (result.Job.Status == tasks.StatusDone) == answers) && !yield(result, err) {
				return
			}
		}
	})
	return fileAbout{strings.TrimPrefix(id, filePrefix) + ".jsonl", "batch_output", lines.Len(), time.Now().Unix()}, lines.Bytes(), err
}

func (s *server) describeFile(ctx context.Context, id string) (object, error) {
	about, _, err := s.anyFile(ctx, id, false)
	return about.describe(id), err
}

func (s *server) fileContent(w http.ResponseWriter, r *http.Request) error {
	_, content, err := s.anyFile(r.Context(), r.PathValue("id"), true)
	if err == nil {
		w.Header().Set("Content-Type", "application/octet-stream")
		_, _ = w.Write(content) // the client has gone
	}
	return err
}

// deleteFile leaves a batch's results, which are its jobs, to cbq forget.
func (s *server) deleteFile(ctx context.Context, id string) (object, error) {
	name, _ := resultsOf(id)
	_, _, err := s.anyFile(ctx, id, false)
	if err == nil && name == "" {
		err = s.view.DeleteUpload(ctx, filePrefix+strings.TrimPrefix(id, filePrefix))
	}
	return object{"id": id, "object": "file", "deleted": name == ""}, err
}
