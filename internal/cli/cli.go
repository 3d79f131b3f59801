// Package cli is cbq's command line. Each command, with its flags, is in the folder of its group in the help.
package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"cbq/internal/cli/app"
	"cbq/internal/cli/cbjs"
	"cbq/internal/cli/page"
	"cbq/internal/cli/prompt"
	"cbq/internal/cli/queue"
	"cbq/internal/cli/rescue"
	"cbq/internal/cli/service"
	"cbq/internal/cli/site"
)

// Main runs a command line and returns its exit code.
func Main(args []string) int {
	isTTY := func(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }
	a := &app.App{In: os.Stdin, Out: os.Stdout, Err: os.Stderr, InTTY: isTTY(os.Stdin), OutTTY: isTTY(os.Stdout)}

	// The first signal ends the command in good order, and a second ends the process.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)

	root := newRoot(a)
	args, err := cbjs.Translate(a, root, args)
	if err != nil {
		return a.Exit(ctx, err)
	}
	root.SetArgs(args)
	started := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		if err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups()); err != nil {
			return err
		}
		started = true
		return a.ApplySettings(cmd)
	}
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && !started {
		err = app.Usagef("%w\nRun '%s --help' for usage.", err, cmd.CommandPath())
	}
	return a.Exit(ctx, err)
}

// Commands returns the tree of commands, for describing them.
func Commands() *cobra.Command { return newRoot(&app.App{}) }

func newRoot(a *app.App) *cobra.Command {
	root := &cobra.Command{
		Use:   "cbq",
		Short: "A durable queue in front of a chat web app that is open in your own browser",
		Long: `cbq queues prompts for a chat web app that is open in your own browser, sends each once,
and stores the whole answer. Where it has no proof of what happened, it holds the job and says why.`,
		Example: `  cbq browser                     open a browser, and sign in once
  cbq worker                      serve the queue
  cbq enqueue --wait "Hello"      send a prompt and print its answer`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetIn(a.In)
	root.SetOut(a.Out)
	root.SetErr(a.Err)

	a.Register(root.PersistentFlags())

	group := func(title string, commands []*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	group("Send prompts", prompt.Commands(a))
	group("Look at the queue", queue.Listings(a))
	group("Deal with holds", rescue.Commands(a))
	group("Steer the queue", queue.Controls(a))
	group("Use the page", page.Commands(a))
	group("Run cbq", append(service.Commands(a), site.Command(a)))
	addCompletion(a, root)
	return root
}
