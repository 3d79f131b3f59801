package cli

import (
	"bytes"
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

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"cbq/internal/artifact"
	"cbq/tasks"
)

// maxShownBytes is the size of the largest artifact that is printed.
const maxShownBytes = 1 << 20

// artifactOptions are the flags of a command that prints a job's answer.
type artifactOptions struct{ download, show bool }

func (o *artifactOptions) register(flags *pflag.FlagSet) {
	flags.BoolVar(&o.download, "download-artifacts", false, "save the answer's code blocks, links, images and downloads in the transcript folder")
	flags.BoolVar(&o.show, "show-artifacts", false, "save them, and print those that are text")
}

func (o *artifactOptions) wanted() bool { return o.download || o.show }

// savedArtifacts is a manifest whose files are on this machine.
type savedArtifacts struct {
	Dir string `json:"dir"`
	artifact.Manifest
	Texts map[string]string `json:"texts,omitempty"` // by file name, if they are to be shown
}

func (a *app) pageArtifactsCommand() *cobra.Command {
	var o pageOptions
	var show bool
	cmd := o.command("artifacts", "Save the latest answer's code blocks, links, images and downloads", func(ctx context.Context) error {
		return a.savePageArtifacts(ctx, &o, show)
	})
	cmd.Flags().BoolVar(&show, "show-artifacts", false, "also print those that are text")
	cmd.Flags().BoolVar(&show, "show", false, "the same")
	return cmd
}

func (a *app) savePageArtifacts(ctx context.Context, o *pageOptions, show bool) error {
	var files []tasks.File
	if err := a.pageTask(ctx, &o.taskOptions, "page-artifacts", map[string]any{"tab": o.tab}, &files); err != nil {
		return err
	}
	saved, err := a.saveArtifacts(ctx, files, show)
	if err != nil {
		return err
	}
	if a.json {
		return errors.Join(a.writeJSON(saved), saved.shortfall())
	}
	if len(saved.Files) == 0 && len(saved.Missing) == 0 {
		a.notef("The answer has no code blocks, links, images or downloads.")
	}
	var list strings.Builder
	for _, file := range saved.Files {
		fmt.Fprintln(&list, filepath.Join(saved.Dir, file.Name))
	}
	return errors.Join(a.printf("%s%s\n", &list, filepath.Join(saved.Dir, artifact.ManifestName)), a.showArtifacts(saved), saved.shortfall())
}

// deliverArtifacts saves the artifacts of a job that is done, if they are wanted, and otherwise returns nil.
// In text it prints what goes after the answer.
func (a *app) deliverArtifacts(ctx context.Context, job tasks.Job) (*savedArtifacts, error) {
	switch {
	case job.Status != tasks.StatusDone || job.Kind != tasks.KindPrompt:
		return nil, nil
	case !a.artifacts.wanted():
		if job.Answer == "" && !a.json {
			a.noteOnlyImage(job.ConversationID)
		}
		return nil, nil
	case !job.CollectArtifacts:
		return nil, usagef("job %s was queued without --download-artifacts. While its answer is the latest: cbq page artifacts --conversation %s", job.ID, job.ConversationID)
	}
	saved, err := a.saveArtifacts(ctx, job.Artifacts, a.artifacts.show)
	if err != nil {
		return nil, fmt.Errorf("job %s is done, but its artifacts were not saved: %w", job.ID, err)
	}
	if !a.json {
		a.notef("Artifacts (%d) are in %s", len(saved.Files), saved.Dir)
		err = a.showArtifacts(saved)
	}
	return saved, errors.Join(err, saved.shortfall())
}

// printDone prints a job that is done, with its artifacts if they are wanted.
func (a *app) printDone(ctx context.Context, job tasks.Job) error {
	if !a.json {
		if err := a.writeText(job.Answer); err != nil {
			return err
		}
	}
	saved, err := a.deliverArtifacts(ctx, job)
	if a.json {
		return errors.Join(err, a.writeJSON(struct {
			tasks.Job
			Saved *savedArtifacts `json:"saved_artifacts,omitempty"`
		}{job, saved}))
	}
	return err
}

// saveArtifacts copies files out of the ledger. One of them is their manifest.
func (a *app) saveArtifacts(ctx context.Context, files []tasks.File, show bool) (*savedArtifacts, error) {
	i := slices.IndexFunc(files, func(file tasks.File) bool { return file.Name == artifact.ManifestName })
	if i < 0 {
		return nil, errors.New("the worker collected none")
	}
	read := func(file tasks.File, w io.Writer) error { return a.client.ReadFile(ctx, file, w) }
	var saved savedArtifacts
	var manifest bytes.Buffer
	err := read(files[i], &manifest)
	if err == nil {
		err = json.Unmarshal(manifest.Bytes(), &saved.Manifest)
	}
	if err == nil {
		saved.Dir, err = artifact.Save(a.transcriptDir(), &saved.Manifest, files, read)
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

func (a *app) showArtifacts(saved *savedArtifacts) error {
	for _, file := range saved.Files {
		if text, shown := saved.Texts[file.Name]; shown {
			if err := a.printf("\n==> %s <==\n%s\n", file.Name, strings.TrimSuffix(strings.ReplaceAll(text, "\r\n", "\n"), "\n")); err != nil {
				return err
			}
		}
	}
	return nil
}

// shortfall names what the answer offers and the folder lacks.
func (s *savedArtifacts) shortfall() error {
	var errs []error
	for _, missing := range s.Missing {
		errs = append(errs, fmt.Errorf("not saved: %q: %s", missing.Label, missing.Reason))
	}
	return errors.Join(errs...)
}
