package prompt

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"cbq/enqueue"
	"cbq/internal/cli/app"
	"cbq/internal/cli/outcome"
)

// promptOptions are the flags that enqueue and ask have in common.
type promptOptions struct {
	request enqueue.Request
	browser app.BrowserOptions
	wait    outcome.WaitOptions
	piped   bool // standard input joins the prompt without a -
}

func (o *promptOptions) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&o.request.Lane, "lane", "", "the `lane` of a new conversation (default \"default\"); a follow-up takes its conversation's")
	flags.StringVarP(&o.request.Conversation, "conversation", "c", "", "follow up in this conversation: an alias, `id`, URL, or \"current\" for the one that is open")
	flags.Bool("new-conversation", false, "start a new conversation, as a job that names none does")
	flags.StringVar(&o.request.Alias, "alias", "", "a `name` for the conversation, usable at once")
	flags.StringVar(&o.request.Key, "key", "", "makes the command safe to repeat: the same `key` gives the first job again")
	flags.DurationVar(&o.request.Timeout, "timeout", 0, "mark the job as waiting if its answer takes longer; it is still collected")
	flags.StringVar(&o.request.Project, "project", "", "start the conversation in the project or custom GPT at this `URL`")
	flags.StringVarP(&o.request.Model, "model", "m", "", "select a `model` first: a version, a mode, an effort or all three, as in \"5.5 Thinking High\"")
	flags.BoolVar(&o.request.StrictModel, "strict-model", false, "fail unsent rather than fall back to the nearest effort")
	flags.BoolVar(&o.request.AllowDowngrade, "allow-downgrade", false, "take an answer from a lesser model rather than hold the lane")
	flags.StringArrayVarP(&o.request.Attachments, "attach", "a", nil, fmt.Sprintf("attach a `file` of at most %d MiB, as it is now; repeat it for up to %d", enqueue.MaxAttachmentBytes>>20, enqueue.MaxAttachments))
	flags.BoolVar(&o.request.NewTab, "new-tab", false, "work in a tab of cbq's own, and leave yours as it is")
	flags.BoolVar(&o.request.AutoRecover, "auto-recover", false, "if the model fails the turn, climb the recovery ladder")
	cmd.MarkFlagsMutuallyExclusive("conversation", "new-conversation")
	o.wait.Register(flags)
	o.browser.Register(flags)
}

// registerDelay adds --at and --after, which both set a time.
func registerDelay(flags *pflag.FlagSet, notBefore *time.Time) {
	flags.Func("at", "send no earlier than this `time`: 23:30, \"2027-01-31 06:00\" or RFC 3339", func(text string) (err error) {
		*notBefore, err = app.ParseTime(text, time.Now())
		return err
	})
	flags.Func("after", "send no earlier than this `duration` from now", func(text string) error {
		wait, err := app.ParseSpan(text)
		if *notBefore = time.Now().Add(wait); err != nil || wait < 0 {
			return errors.New("use a duration such as 90m or 2d")
		}
		return nil
	})
}
