package outcome

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"cbq/internal/artifact"
	"cbq/internal/cli/app"
	"cbq/tasks"
)

// maxShownBytes is the size of the largest artifact that is printed.
const maxShownBytes = 1 << 20

// SavedArtifacts is a manifest whose files are on this machine.
type SavedArtifacts struct {
	Dir string `json:"dir"`
	artifact.Manifest
	Texts map[string]string `json:"texts,omitempty"` // by file name, if they are to be shown
}

// DeliverArtifacts saves the artifacts of a job that is done, if they are wanted, and otherwise returns nil.
// In text it prints what goes after the answer.
func DeliverArtifacts(ctx context.Context, a *app.App, job tasks.Job) (*SavedArtifacts, error) {
	switch {
	case job.Status != tasks.StatusDone || job.Kind != tasks.KindPrompt:
		return nil, nil
	case job.Tool == tasks.ToolImage && job.Batch == "" && len(job.Artifacts) > 0 && !a.JSON: // the picture is what was asked for
	case !a.Artifacts.Wanted():
		if job.Answer == "" && !a.JSON && job.Batch == "" { // a row's pictures come with cbq results --files
			NoteOnlyImage(a, job.ConversationID)
		}
		return nil, nil
	case !job.CollectArtifacts:
		return nil, app.Usagef("job %s was queued without --download-artifacts. While its answer is the latest: cbq page artifacts --conversation %s", job.ID, job.ConversationID)
	}
	saved, err := SaveArtifacts(ctx, a, job.Artifacts, a.Artifacts.Show)
	if err != nil {
		return nil, fmt.Errorf("job %s is done, but its artifacts were not saved: %w", job.ID, err)
	}
	if !a.JSON {
		a.Notef("Artifacts (%d) are in %s", len(saved.Files), saved.Dir)
		err = ShowArtifacts(a, saved)
	}
	return saved, errors.Join(err, saved.Shortfall())
}

// printDone prints a job that is done, with its artifacts if they are wanted.
func printDone(ctx context.Context, a *app.App, job tasks.Job) error {
	if !a.JSON {
		if err := a.WriteText(cmp.Or(string(job.Data), job.Answer)); err != nil {
			return err
		}
	}
	saved, err := DeliverArtifacts(ctx, a, job)
	if a.JSON {
		return errors.Join(err, a.WriteJSON(struct {
			tasks.Job
			Saved *SavedArtifacts `json:"saved_artifacts,omitempty"`
		}{job, saved}))
	}
	return err
}

// SaveArtifacts copies files out of the ledger. One of them is their manifest.
func SaveArtifacts(ctx context.Context, a *app.App, files []tasks.File, show bool) (*SavedArtifacts, error) {
	i := slices.IndexFunc(files, func(file tasks.File) bool { return file.Name == artifact.ManifestName })
	if i < 0 {
		return nil, errors.New("the worker collected none")
	}
	read := func(file tasks.File, w io.Writer) error { return a.Client.ReadFile(ctx, file, w) }
	var saved SavedArtifacts
	var manifest bytes.Buffer
	err := read(files[i], &manifest)
	if err == nil {
		err = json.Unmarshal(manifest.Bytes(), &saved.Manifest)
	}
	if err == nil {
		saved.Dir, err = artifact.Save(a.TranscriptDir(), &saved.Manifest, files, read)
	}
	if err != nil || !show {
		return &saved, err
	}
	saved.Texts = map[string]string{}
	for _, file := range files {
		if file.Name == artifact.ManifestName || file.Size > maxShownBytes {
			continue
		}
		content, err := os.ReadFile(filepath.Join(saved.Dir, file.Name))
		if err != nil {
			return nil, err
		}
		if utf8.Valid(content) && !bytes.ContainsRune(content, 0) {
			saved.Texts[file.Name] = string(content)
		}
	}
	return &saved, nil
}

// ShowArtifacts prints those that are text, if they are to be shown.
func ShowArtifacts(a *app.App, saved *SavedArtifacts) error {
	for _, file := range saved.Files {
		if text, shown := saved.Texts[file.Name]; shown {
			if err := a.Printf("\n==> %s <==\n%s\n", file.Name, strings.TrimSuffix(strings.ReplaceAll(text, "\r\n", "\n"), "\n")); err != nil {
				return err
			}
		}
	}
	return nil
}

// Shortfall names what the answer offers and the folder lacks.
func (s *SavedArtifacts) Shortfall() error {
	var errs []error
	for _, missing := range s.Missing {
		errs = append(errs, fmt.Errorf("not saved: %q: %s", missing.Label, missing.Reason))
	}
	return errors.Join(errs...)
}

// NoteOnlyImage says how to get an answer that has no text.
func NoteOnlyImage(a *app.App, conversationID string) {
	a.Notef("The answer has no text. To save what it shows: cbq page artifacts --conversation %s", conversationID)
}
