package prompt

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"

	"cbq/internal/artifact"
	"cbq/internal/cli/app"
	"cbq/internal/cli/outcome"
	"cbq/tasks"
)

// writeRowFiles gives each done row of a batch a folder in dir. The folder's name has the job's id, so a row that
// is asked anew never mixes its files with those of its earlier answer.
func writeRowFiles(ctx context.Context, a *app.App, batch, dir string) error {
	var lacks []error
	number, written := 0, 0
	for result, err := range a.Client.Results(ctx, batch) {
		if number++; err != nil {
			return err
		}
		if result.Job.Status != tasks.StatusDone {
			continue
		}
		row := cmp.Or(result.ID, strconv.Itoa(number))
		lack, err := writeRow(ctx, a, result.Job, dir, row)
		if err != nil {
			return fmt.Errorf("write the files of row %q: %w", row, err)
		}
		if written++; lack != nil {
			lacks = append(lacks, fmt.Errorf("row %q: %w", row, lack))
		}
	}
	a.Notef("The files of %d rows are in %s", written, dir)
	return errors.Join(lacks...)
}

// writeRow also returns what the answer offers and the worker could not get.
func writeRow(ctx context.Context, a *app.App, job tasks.Job, dir, row string) (lack, err error) {
	var saved outcome.SavedArtifacts
	contents := map[string]func(io.Writer) error{}
	for _, file := range job.Artifacts {
		if file.Name != artifact.ManifestName {
			contents[file.Name] = func(w io.Writer) error { return a.Client.ReadFile(ctx, file, w) }
			continue
		}
		var manifest bytes.Buffer
		if err := cmp.Or(a.Client.ReadFile(ctx, file, &manifest), json.Unmarshal(manifest.Bytes(), &saved.Manifest)); err != nil {
			return nil, err
		}
	}
	// The manifest finds these another name if the answer has a file with theirs.
	if job.Answer != "" {
		contents[saved.Name("answer.md", "")] = func(w io.Writer) error { _, err := io.WriteString(w, job.Answer+"\n"); return err }
	}
	if len(job.Sources) > 0 {
		contents[saved.Name("sources.json", "")] = func(w io.Writer) error { return json.NewEncoder(w).Encode(job.Sources) }
	}
	return saved.Shortfall(), artifact.SaveRow(dir, row, job.ID, contents)
}
