package cli

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"cbq/enqueue"
	"cbq/internal/privateredis"
	"cbq/internal/transcript"
	"cbq/tasks"
)

func (a *app) forgetCommand() *cobra.Command {
	var batch string
	cmd := &cobra.Command{
		Use:   "forget JOB | CONVERSATION | --batch NAME",
		Short: "Remove prompts and answers from the ledger and from every file that cbq wrote",
		Long: `Remove the text of a job, a conversation or a batch from the ledger, Redis's files, transcripts, summaries,
artifacts and evidence. Unfinished jobs are cancelled first. Keys stay, hashed, so nothing is sent again.
This cannot be undone. The chat app, and the browser, keep their own copies.`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			if (len(args) == 1) == cmd.Flags().Changed("batch") || strings.Join(args, "")+batch == "" {
				return usagef("name one job, one conversation or, with --batch, one batch")
			}
			if err := a.connectExisting(ctx); err != nil {
				return err
			}
			removed, err := a.forget(ctx, strings.Join(args, ""), batch)
			if err := errors.Join(err, a.removeFiles(ctx)); err != nil {
				return err
			}
			if len(removed.Copies) > 0 {
				a.notef("Other jobs have the same prompt, and stay: %s", strings.Join(removed.Copies, " "))
			}
			a.noteOwnRedis(removed)
			if a.json {
				return a.writeJSON(removed)
			}
			a.notef("The chat app still has whatever was sent; delete it there too.")
			return a.printf("Jobs forgotten: %d\nConversations forgotten: %d\n", removed.Jobs, removed.Conversations)
		},
	}
	cmd.Flags().StringVar(&batch, "batch", "", "every row of the batch with this `name`")
	return cmd
}

func (a *app) forget(ctx context.Context, name, batch string) (removed enqueue.Removal, err error) {
	if name == "" {
		if batch, err = a.findBatch(ctx, batch); err != nil {
			return removed, err
		}
		return a.client.ForgetBatch(ctx, batch)
	}
	if _, err = a.ledger.Peek(ctx, name); errors.Is(err, enqueue.ErrNotFound) {
		if removed, err = a.client.ForgetConversation(ctx, name); !errors.Is(err, enqueue.ErrNotFound) {
			return removed, err
		}
	}
	if removed, err = a.client.ForgetJob(ctx, name); errors.Is(err, enqueue.ErrNotFound) {
		// A run that was cut short may have removed the name, and not yet every trace.
		err = errors.Join(usagef("no job or conversation is called %q; cbq jobs and cbq conversations list them", name), a.ledger.FinishRemoval(ctx))
	}
	return removed, err
}

// removeFiles deletes this machine's copies of what the ledger no longer has.
func (a *app) removeFiles(ctx context.Context) error {
	err := errors.Join(transcript.Folder{Ledger: a.ledger, Dir: a.transcriptDir()}.Erase(ctx), a.removeEvidence(ctx))
	if a.redisURL == "" {
		err = errors.Join(err, privateredis.RemoveSnapshots(a.dataDir))
	}
	return err
}

// removeEvidence deletes each folder that cbq job saved and that has a file which its job does not.
func (a *app) removeEvidence(ctx context.Context) error {
	folders, err := os.ReadDir(a.evidenceDir(""))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, folder := range folders {
		job, unread := a.client.Job(ctx, folder.Name())
		if unread != nil && !errors.Is(unread, enqueue.ErrNotFound) {
			return unread
		}
		files, _ := os.ReadDir(a.evidenceDir(folder.Name())) // RemoveAll reports what cannot be read
		if len(job.Evidence) == 0 || slices.ContainsFunc(files, func(file fs.DirEntry) bool {
			return file.Name() != evidenceJournal && !slices.ContainsFunc(job.Evidence, func(f tasks.File) bool { return f.Name == file.Name() })
		}) {
			err = errors.Join(err, os.RemoveAll(a.evidenceDir(folder.Name())))
		}
	}
	return err
}

func (a *app) evidenceDir(jobID string) string { return filepath.Join(a.dataDir, "evidence", jobID) }

func (a *app) noteOwnRedis(removed enqueue.Removal) {
	switch {
	case removed.OnDisk:
		a.notef("warning: Redis would not rewrite its append-only file, so that still has the text. Have its owner run BGREWRITEAOF.")
	case a.redisURL != "":
		a.notef("Any snapshot, replica's file or backup of that Redis keeps the text until it is replaced.")
	}
}
