package page

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"cbq/browser"
	"cbq/internal/artifact"
	"cbq/internal/cli/app"
	"cbq/internal/cli/outcome"
	"cbq/tasks"
)

func artifactsCommand(a *app.App) *cobra.Command {
	var o Options
	var show bool
	cmd := o.command("artifacts", "Save the latest answer's code blocks, links, images and downloads", func(ctx context.Context) error {
		return SaveArtifacts(ctx, a, &o, show)
	})
	cmd.Flags().BoolVar(&show, "show-artifacts", false, "also print those that are text")
	cmd.Flags().BoolVar(&show, "show", false, "the same as --show-artifacts")
	return cmd
}

// SaveArtifacts is "page artifacts".
func SaveArtifacts(ctx context.Context, a *app.App, o *Options, show bool) error {
	files, err := pageTask(ctx, a, &o.TaskOptions, tasks.PageArtifacts, tasks.TabArgs{Tab: o.tab})
	if err != nil {
		return err
	}
	saved, err := outcome.SaveArtifacts(ctx, a, files, show)
	if err != nil {
		return err
	}
	if a.JSON {
		return errors.Join(a.WriteJSON(saved), saved.Shortfall())
	}
	if len(saved.Files) == 0 && len(saved.Missing) == 0 {
		a.Notef("The answer has no code blocks, links, images or downloads.")
	}
	var list strings.Builder
	for _, file := range saved.Files {
		fmt.Fprintln(&list, filepath.Join(saved.Dir, file.Name))
	}
	return errors.Join(a.Printf("%s%s\n", &list, filepath.Join(saved.Dir, artifact.ManifestName)), outcome.ShowArtifacts(a, saved), saved.Shortfall())
}

func screenshotCommand(a *app.App) *cobra.Command {
	var o Options
	var output string
	cmd := o.command("screenshot", "Save a PNG of the page and print its path; changes nothing", func(ctx context.Context) error {
		if output == "-" && (a.OutTTY || a.JSON) {
			return app.Usagef("--output - needs a pipe or a file, and cannot be combined with --json")
		}
		shot, err := pageScreenshot(ctx, a, &o)
		if err != nil {
			return err
		}
		return saveScreenshot(a, shot, output)
	})
	cmd.Flags().StringVarP(&output, "output", "o", "", "the `file`, or - for standard output (default: a new one in \"screenshots\" in the transcript folder)")
	return cmd
}

func pageScreenshot(ctx context.Context, a *app.App, o *Options) ([]byte, error) {
	var shot []byte
	read, err := readOnce(ctx, a, o, tasks.PageReadArgs{Screenshot: true}, func(_ *pageReader, tab *browser.Tab) (none tasks.PageReading, err error) {
		if _, err = tab.Status(ctx, false); err == nil { // it has a tab that is behind another draw
			shot, err = tab.Screenshot(ctx)
		}
		return none, err
	})
	if shot != nil || err != nil {
		return shot, err
	}
	var stored bytes.Buffer
	err = a.Client.ReadFile(ctx, read.Screenshot, &stored)
	return stored.Bytes(), err
}

func saveScreenshot(a *app.App, shot []byte, path string) error {
	switch path {
	case "-":
		_, err := a.Out.Write(shot)
		return err
	case "":
		path = filepath.Join(a.TranscriptDir(), "screenshots", time.Now().UTC().Format("2006-01-02T15-04-05.000Z")+".png")
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
	}
	if err := os.WriteFile(path, shot, 0o600); err != nil {
		return app.Usagef("save the screenshot: %w", err)
	}
	return a.Show(map[string]any{"path": path, "size": len(shot)}, "%s\n", path)
}
