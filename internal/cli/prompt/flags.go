package prompt

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"cbq/enqueue"
	"cbq/internal/cli/app"
	"cbq/internal/cli/outcome"
	"cbq/internal/fields"
	"cbq/internal/folder"
)

// promptOptions are the flags that enqueue and ask have in common.
type promptOptions struct {
	request enqueue.Request
	browser app.BrowserOptions
	wait    outcome.WaitOptions
	delay   string // --at or --after, as it was given
	serves  string // the lane that the command serves itself if no worker does
	dryRun  bool
	piped   bool // standard input joins the prompt without a -
}

func (o *promptOptions) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	for _, f := range fields.All {
		if f.Flag != "-" && (f.Only == "" || f.Only == cmd.Name()) {
			o.addFlag(flags, f)
		}
	}
	flags.Lookup("conversation").Usage += `, or "current" for the one that is open`
	takeSchemaFile(flags.Lookup("schema"))
	flags.Lookup("attach").Usage += fmt.Sprintf("; repeat it for several. A file has at most %d MiB, and past %d a folder's text files are packed into one", enqueue.MaxAttachmentBytes>>20, enqueue.MaxAttachments)
	flags.Bool("new-conversation", false, "start a new conversation, as a job that names none does")
	cmd.MarkFlagsMutuallyExclusive("conversation", "new-conversation")
	o.wait.Register(flags)
	o.browser.Register(flags)
}

func (o *promptOptions) addFlag(flags *pflag.FlagSet, f fields.Field) {
	help := strings.NewReplacer("{", "`", "}", "`").Replace(f.Help)
	switch field := f.In(&o.request).(type) {
	case *string:
		flags.StringVarP(field, f.Flag, f.Short, "", help)
	case *bool:
		flags.BoolVarP(field, f.Flag, f.Short, false, help)
	case **int:
		flags.FuncP(f.Flag, f.Short, help, func(text string) error {
			n, err := strconv.Atoi(text)
			if *field = &n; err != nil {
				return errors.New("use a whole number")
			}
			return nil
		})
	case *[]string:
		flags.StringArrayVarP(field, f.Flag, f.Short, nil, help)
	case *time.Duration:
		flags.DurationVarP(field, f.Flag, f.Short, 0, help)
	case *time.Time:
		flags.FuncP(f.Flag, f.Short, help+`: 23:30, "2027-01-31 06:00" or RFC 3339`, func(text string) (err error) {
			o.delay = text
			*field, err = app.ParseTime(text, time.Now())
			return err
		})
	}
}

// schemaFile is the value of --schema: the name of a file, or the schema itself.
type schemaFile struct{ pflag.Value }

func takeSchemaFile(flag *pflag.Flag) {
	flag.Value, flag.Usage = schemaFile{flag.Value}, "ask for JSON that fits the JSON Schema in this `file`"
}

func (s schemaFile) Set(name string) error {
	if strings.HasPrefix(strings.TrimSpace(name), "{") {
		return s.Value.Set(name)
	}
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(folder.Decoded(file), enqueue.MaxSchemaBytes+1))
	if err != nil {
		return err
	}
	return s.Value.Set(string(text))
}

// registerAfter adds --after, which is another way to give --at.
func (o *promptOptions) registerAfter(cmd *cobra.Command) {
	cmd.Flags().Func("after", "send no earlier than this `duration` from now", func(text string) error {
		wait, err := app.ParseSpan(text)
		if o.request.NotBefore, o.delay = time.Now().Add(wait), wait.String(); err != nil || wait < 0 {
			return errors.New("use a duration such as 90m or 2d")
		}
		return nil
	})
	cmd.MarkFlagsMutuallyExclusive("at", "after")
}

func (o *promptOptions) registerDryRun(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&o.dryRun, "dry-run", false, "queue nothing, and list what would leave this machine, with sizes")
}

// fieldFlags names the flags of a request's fields, but for some.
func fieldFlags(except ...string) (names []string) {
	for _, f := range fields.All {
		if !slices.Contains(except, f.Flag) {
			names = append(names, f.Flag)
		}
	}
	return names
}
