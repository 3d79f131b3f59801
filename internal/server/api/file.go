package api

import (
	"bytes"
	"mime"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"cbq/tasks"
)

// file serves one of a job's files from the ledger, by its hash. No path on disk is involved. The content came
// from a page, so only plain text and raster images are shown in the browser, and nothing in it can run.
func (s *server) file(w http.ResponseWriter, r *http.Request) error {
	job, err := s.view.Peek(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	files := slices.Concat(job.Artifacts, job.Evidence, job.Attachments)
	i := slices.IndexFunc(files, func(file tasks.File) bool { return file.SHA256 == r.PathValue("sha256") })
	if i < 0 {
		return Problemf(http.StatusNotFound, "job %s has no file with that SHA-256", job.ID)
	}
	var content bytes.Buffer // whole, so that it is checked against its hash before any of it goes out
	if err := s.client.ReadFile(r.Context(), files[i], &content); err != nil {
		return err
	}
	kind, disposition := http.DetectContentType(content.Bytes()), "inline"
	switch {
	case slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, kind):
	case strings.HasPrefix(kind, "text/"):
		kind = "text/plain; charset=utf-8"
	default:
		kind, disposition = "application/octet-stream", "attachment"
	}
	header := w.Header()
	header.Set("Content-Type", kind)
	header.Set("Content-Disposition", mime.FormatMediaType(disposition, map[string]string{"filename": path.Base(files[i].Name)}))
	header.Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'; sandbox")
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content.Bytes()))
	return nil
}
