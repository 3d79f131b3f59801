package service

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"cbq/enqueue"
	"cbq/internal/cli/app"
	"cbq/internal/cli/queue"
	"cbq/internal/privateredis"
	"cbq/tasks"
)

func forgetCommand(a *app.App) *cobra.Command {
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
				return app.Usagef("name one job, one conversation or, with --batch, one batch")
			}
			if err := a.ConnectExisting(ctx); err != nil {
				return err
			}
			removed, err := forget(ctx, a, strings.Join(args, ""), batch)
			if err := errors.Join(err, removeFiles(ctx, a)); err != nil {
				return err
			}
			if len(removed.Copies) > 0 {
				a.Notef("Other jobs have the same prompt, or were sent with its answer, and stay: %s", strings.Join(removed.Copies, " "))
			}
			noteOwnRedis(a, removed)
			if a.JSON {
				return a.WriteJSON(removed)
			}
			a.Notef("The chat app still has whatever was sent; delete it there too.")
			return a.Printf("Jobs forgotten: %d\nConversations forgotten: %d\n", removed.Jobs, removed.Conversations)
		},
	}
	cmd.Flags().StringVar(&batch, "batch", "", "every row of the batch with this `name`")
	return cmd
}

func forget(ctx context.Context, a *app.App, name, batch string) (removed enqueue.Removal, err error) {
	if name == "" {
		if batch, err = queue.FindBatch(ctx, a, batch); err != nil {
			return removed, err
		}
		return a.Client.ForgetBatch(ctx, batch)
	}
	if _, err = a.View.Peek(ctx, name); errors.Is(err, enqueue.ErrNotFound) {
		if removed, err = a.Client.ForgetConversation(ctx, name); !errors.Is(err, enqueue.ErrNotFound) {
			return removed, err
		}
	}
	if removed, err = a.Client.ForgetJob(ctx, name); errors.Is(err, enqueue.ErrNotFound) {
		err = app.Usagef("no job or conversation is called %q; cbq jobs and cbq conversations list them", name)
	}
	return removed, err
}

// removeFiles deletes this machine's copies of what the ledger no longer has.
func removeFiles(ctx context.Context, a *app.App) error {
	err := errors.Join(a.Transcripts().Erase(ctx), removeEvidence(ctx, a))
	if a.RedisURL == "" {
		err = errors.Join(err, privateredis.RemoveSnapshots(a.DataDir))
	}
	return err
}

// removeEvidence deletes each folder that cbq job saved and that has a file which its job does not.
func removeEvidence(ctx context.Context, a *app.App) error {
	folders, err := os.ReadDir(a.EvidenceDir(""))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, folder := range folders {
		job, unread := a.Client.Job(ctx, folder.Name())
		if unread != nil && !errors.Is(unread, enqueue.ErrNotFound) {
			return unread
		}
		files, _ := os.ReadDir(a.EvidenceDir(folder.Name())) // RemoveAll reports what cannot be read
		if len(job.Evidence) == 0 || slices.ContainsFunc(files, func(file fs.DirEntry) bool {
			return file.Name() != queue.EvidenceJournal && !slices.ContainsFunc(job.Evidence, func(f tasks.File) bool { return f.Name == file.Name() })
		}) {
			err = errors.Join(err, os.RemoveAll(a.EvidenceDir(folder.Name())))
		}
	}
	return err
}

func noteOwnRedis(a *app.App, removed enqueue.Removal) {
	switch {
	case removed.OnDisk:
		a.Notef("warning: Redis would not rewrite its append-only file, so that still has the text. Have its owner run BGREWRITEAOF.")
	case a.RedisURL != "":
		a.Notef("Any snapshot, replica's file or backup of that Redis keeps the text until it is replaced.")
	}
}

func pruneCommand(a *app.App) *cobra.Command {
	var age string
	var dryRun bool
	cmd := app.Command("prune --older-than AGE", "Remove old jobs and conversations, with their transcripts and files; keys stay, so nothing is sent again", cobra.NoArgs, func(cmd *cobra.Command, _ []string) error {
		span, err := app.ParseSpan(age)
		if err != nil || span < 0 {
			return app.Usagef("--older-than takes an age such as 36h, 30d or 8w, not %q", age)
		}
		if err := a.ConnectExisting(cmd.Context()); err != nil {
			return err
		}
		pruned, err := a.Client.Prune(cmd.Context(), time.Now().Add(-span), dryRun)
		if !dryRun {
			err = errors.Join(err, removeFiles(cmd.Context(), a))
		}
		if pruned.OnDisk {
			noteOwnRedis(a, pruned)
		}
		switch {
		case err != nil:
			return err
		case a.JSON:
			return a.WriteJSON(map[string]any{"pruned": pruned.Jobs, "conversations": pruned.Conversations, "dry_run": dryRun})
		case dryRun:
			return a.Printf("Jobs that would be pruned: %d\nConversations that would be pruned: %d\n", pruned.Jobs, pruned.Conversations)
		}
		return a.Printf("Jobs pruned: %d\nConversations pruned: %d\n", pruned.Jobs, pruned.Conversations)
	})
	cmd.Flags().StringVar(&age, "older-than", "", "the least `age`, counted from when a job ended or a conversation last changed")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "only count them")
	_ = cmd.MarkFlagRequired("older-than") // it exists
	return cmd
}
