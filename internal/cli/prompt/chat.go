package prompt

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"cbq/enqueue"
	"cbq/internal/cli/app"
	"cbq/internal/cli/outcome"
	"cbq/tasks"
)

// chat is one interactive sitting. It keeps to its conversation, whatever the person opens in the browser.
type chat struct {
	*app.App
	options promptOptions // the request is what the next prompt will be sent with
	stream  bool
	placed  bool       // the conversation has been chosen; if it is empty, the next prompt starts one
	held    *tasks.Job // the last prompt, if it has not ended
}

var errChatOver = errors.New("the chat is over")

func chatCommand(a *app.App) *cobra.Command {
	c := &chat{App: a}
	cmd := &cobra.Command{
		Use:   "chat",
		Short: "Talk to the app from the terminal, in the conversation that is open",
		Long: `Send each line as a prompt, through the queue, and show its answer. Ctrl-C stops an answer.
With piped input, chat ends at the first line that fails, with its exit code.

` + slashHelp(),
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if a.JSON {
				return app.Usagef("chat has no JSON output; use cbq ask --json")
			}
			if err := app.RefuseEmpty(cmd, fieldFlags()...); err != nil {
				return err
			}
			if _, err := c.options.browser.Site(); err != nil {
				return err
			}
			fresh, _ := cmd.Flags().GetBool("new-conversation")
			r := c.options.request
			c.placed = fresh || r.NewTab || r.Temporary || r.Archive || r.Project != "" || r.Conversation != ""
			if !cmd.Flags().Changed("stream") {
				c.stream = a.OutTTY
			}
			heard, err := c.run(cmd.Context())
			if !heard && !a.InTTY && a.Habits.Bare {
				return cmd.Root().Help()
			}
			return err
		},
	}
	c.options.register(cmd)
	cmd.Flags().BoolVar(&c.stream, "stream", false, "show answers as they come (the default on a terminal)")
	cmd.Flags().Lookup("key").Hidden = true
	return cmd
}

// run reports whether there was any input.
func (c *chat) run(ctx context.Context) (heard bool, err error) {
	if c.options.request.Key != "" {
		return true, app.Usagef("--key belongs to one prompt; use cbq ask")
	}
	input := pipedLines(c.In)
	if c.InTTY && c.OutTTY {
		// Here Ctrl-C ends one line's work. Only being told to terminate ends the chat.
		var stop func()
		ctx, stop = signal.NotifyContext(context.WithoutCancel(ctx), syscall.SIGTERM, syscall.SIGHUP)
		defer stop()
		signal.Notify(make(chan os.Signal, 1), os.Interrupt)
		input = editedLines(slashNames())
		c.Notef("Type a prompt, or /help. Ctrl-D leaves. For the other commands, run: cbq --help")
	}
	for ; ; heard = true {
		line, err := input(ctx)
		if errors.Is(err, io.EOF) {
			return heard, nil
		} else if err != nil {
			return true, err
		}
		switch err := c.hear(ctx, line); {
		case errors.Is(err, errChatOver):
			return true, nil
		case err != nil && (!c.InTTY || ctx.Err() != nil):
			return true, err
		case !errors.Is(err, context.Canceled):
			c.Report(err)
		}
	}
}

func (c *chat) hear(ctx context.Context, line string) error {
	if name, rest, is := slashCommand(line); is {
		ctx, stop := signal.NotifyContext(ctx, os.Interrupt)
		defer stop()
		return c.slash(ctx, name, rest)
	}
	if strings.TrimSpace(line) == "" {
		return nil
	}
	if strings.HasPrefix(line, "//") {
		line = line[1:]
	}
	return c.send(ctx, line)
}

func (c *chat) send(ctx context.Context, prompt string) error {
	request := &c.options.request
	request.Prompt = prompt
	if err := request.Check(); err != nil {
		return err
	}
	if err := c.place(ctx); err != nil {
		return err
	}
	if c.held != nil {
		job, err := c.Client.Job(ctx, c.held.ID)
		if err != nil {
			return err
		}
		if c.adopt(job); c.held != nil {
			return app.Usagef("not sent, since job %s is %s (%s). Use /wait, /retry or /skip", job.ID, job.Status, job.Code)
		}
	}
	job, err := c.Client.Enqueue(ctx, *request)
	if err != nil {
		return outcome.ExplainUnknown(c.App, job, err)
	}
	request.Attachments = nil
	return c.follow(ctx, job)
}

// place settles which conversation the chat is in.
func (c *chat) place(ctx context.Context) (err error) {
	if err := c.ConnectLane(ctx, &c.options.browser, c.options.request.Lane); err != nil {
		return err
	}
	r := &c.options.request
	conversation := r.Conversation
	if c.placed {
		conversation, err = c.ResolveCurrent(ctx, &c.options.browser, r.Lane, conversation)
	} else if conversation, err = c.OpenThread(ctx, &c.options.browser, r.Lane); conversation != "" {
		c.Notef("In the open conversation, %s", conversation)
	}
	if err == nil {
		r.Conversation, c.placed = conversation, true
	}
	return err
}

// follow shows a job's answer. On a terminal Ctrl-C cancels the job, which makes the worker press Stop.
func (c *chat) follow(ctx context.Context, job tasks.Job) error {
	c.held = &job
	interrupted := context.Background()
	if c.InTTY && c.OutTTY {
		var stop func()
		interrupted, stop = signal.NotifyContext(interrupted, os.Interrupt)
		defer stop()
	}
	defer c.ServeIfUnserved(ctx, &c.options.browser, job)()
	waiting, giveUp := context.WithCancel(ctx)
	defer giveUp()
	defer context.AfterFunc(interrupted, func() {
		again, stop := signal.NotifyContext(waiting, os.Interrupt)
		defer stop()
		if err := c.Client.Cancel(again, job.ID); err != nil && again.Err() == nil {
			c.Report(err)
		}
		<-again.Done()
		giveUp()
	})()

	ended, err := showAnswer(waiting, c.App, &c.options.wait, job, c.stream)
	if ended.ID != "" {
		c.adopt(ended)
	}
	if _, notDone := errors.AsType[*enqueue.NotDoneError](err); notDone && interrupted.Err() != nil && c.held == nil {
		c.Notef("Stopped.")
		return nil
	}
	return err
}

// adopt takes from the last prompt's job where the chat now is.
func (c *chat) adopt(job tasks.Job) {
	if c.held = &job; job.Status.Ended() {
		c.held = nil
	}
	if r := &c.options.request; job.ConversationID != "" {
		r.Conversation, r.Lane, r.Alias, r.Project = job.ConversationID, job.Lane, "", ""
	}
}
