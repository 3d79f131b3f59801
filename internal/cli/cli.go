// Package cli is cbq's command line.
package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"cbq/enqueue"
	"cbq/internal/ledger"
)

// app is what every command is handed. Nothing in it is opened until a command asks.
type app struct {
	in       io.Reader
	out, err io.Writer
	// Which of the three streams is a terminal.
	inTTY, outTTY, errTTY bool

	redisURL, dataDir, configFile string
	outputDir                     string
	json                          bool

	artifacts artifactOptions
	original  originalHabits

	ledger *ledger.Ledger
	client *enqueue.Client
}

// Main runs a command line and returns its exit code.
func Main(args []string) int {
	isTTY := func(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }
	a := &app{in: os.Stdin, out: os.Stdout, err: os.Stderr, inTTY: isTTY(os.Stdin), outTTY: isTTY(os.Stdout), errTTY: isTTY(os.Stderr)}

	// The first signal ends the command in good order, and a second ends the process.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)
	return a.execute(ctx, args)
}

// Commands returns the tree of commands, for describing them.
func Commands() *cobra.Command { return (&app{}).root() }

func (a *app) execute(ctx context.Context, args []string) int {
	root := a.root()
	args, err := a.translate(root, args)
	if err != nil {
		return a.exit(ctx, err)
	}
	root.SetArgs(args)
	started := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		if err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups()); err != nil {
			return err
		}
		started = true
		return a.applySettings(cmd)
	}
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && !started {
		err = usagef("%w\nRun '%s --help' for usage.", err, cmd.CommandPath())
	}
	return a.exit(ctx, err)
}

func (a *app) root() *cobra.Command {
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
	root.SetIn(a.in)
	root.SetOut(a.out)
	root.SetErr(a.err)

	flags := root.PersistentFlags()
	flags.StringVar(&a.redisURL, "redis", "", "`URL` of Redis; without it cbq runs a private one")
	flags.StringVar(&a.dataDir, "data-dir", defaultDataDir(), "`folder` for the private Redis, the browser profile and evidence")
	flags.StringVar(&a.configFile, "config", "", "settings `file` (default "+defaultConfigFile()+")")
	flags.BoolVar(&a.json, "json", false, "print JSON: one object, or one on each line for a list")
	setting(flags, "redis", "CBQ_REDIS_URL")
	setting(flags, "data-dir", "CBQ_DATA_DIR")
	a.registerTranscriptDir(flags)

	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	group("Send prompts",
		a.enqueueCommand(),
		a.askCommand(),
		a.chatCommand(),
		a.waitCommand(),
		a.resultCommand(),
		a.resultsCommand(),
		a.mcpCommand(),
	)
	group("Look at the queue",
		a.jobsCommand(),
		a.jobCommand(),
		a.batchesCommand(),
		a.searchCommand(),
		a.conversationsCommand(),
		a.journalCommand(),
	)
	group("Deal with holds",
		a.retryCommand(),
		a.skipCommand(),
		a.skipFailedCommand(),
		a.cancelCommand(),
		a.resolveCommand(),
		a.recoverCommand(),
	)
	group("Steer the queue",
		a.approveCommand(),
		a.amendCommand(),
		a.parkCommand(),
		a.unparkCommand(),
		a.pauseCommand(),
		a.resumeCommand(),
	)
	group("Use the page",
		a.pageCommand(),
		a.syncCommand(),
		a.exportCommand(),
	)
	group("Run cbq",
		a.startCommand(),
		a.stopCommand(),
		a.statusCommand(),
		a.doctorCommand(),
		a.workerCommand(),
		a.dashboardCommand(),
		a.browserCommand(),
		a.forgetCommand(),
		a.pruneCommand(),
		a.demoCommand(),
		a.versionCommand(),
	)
	root.AddCommand(a.daemonCommand())
	a.addCompletion(root)
	return root
}

// parent is a command that only holds others. Unlike cobra's default it refuses an unknown one.
func parent(use, short string, children ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
	cmd.AddCommand(children...)
	return cmd
}
