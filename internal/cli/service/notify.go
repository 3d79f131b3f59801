package service

import (
	"context"
	"strings"

	"github.com/spf13/pflag"

	"cbq/enqueue"
	"cbq/internal/cli/app"
	"cbq/internal/notify"
	"cbq/worker"
)

const notifyVariable = "CBQ_NOTIFY"

// notifyOptions say whom a worker tells of holds, limits and finished batches.
type notifyOptions struct {
	targets, commands []string
	withText          bool
}

func (o *notifyOptions) register(flags *pflag.FlagSet) {
	flags.StringArrayVar(&o.targets, "notify", nil, "tell of holds, limits and finished batches: desktop, a `URL` to post JSON to, or off; repeat it for several")
	flags.StringArrayVar(&o.commands, "notify-command", nil, "run this `program` for each notice, with JSON on its standard input; repeat it for several")
	flags.BoolVar(&o.withText, "notify-text", false, "let notices quote the page, the prompt and the answer")
	app.Setting(flags, "notify", notifyVariable)
	app.Setting(flags, "notify-command", "CBQ_NOTIFY_COMMAND")
	app.Setting(flags, "notify-text", "CBQ_NOTIFY_TEXT")
}

// receivers checks the options. Its errors quote no value, since one may be a secret.
func (o *notifyOptions) receivers() (receivers []notify.Receiver, err error) {
	for _, list := range o.targets {
		if strings.TrimSpace(list) == "" {
			return nil, app.Usagef("--notify takes desktop, a URL or off, and is empty")
		}
		for target := range strings.FieldsSeq(list) { // a variable has them all in one
			var receiver notify.Receiver
			switch target {
			case "off":
				continue
			case "desktop":
				receiver, err = notify.Desktop()
			default:
				receiver, err = notify.URL(target)
			}
			if err != nil {
				return nil, app.Usagef("--notify takes desktop, a URL or off: %w", err)
			}
			receivers = append(receivers, receiver)
		}
	}
	for _, program := range o.commands {
		receiver, err := notify.Command(program)
		if err != nil {
			return nil, app.Usagef("--notify-command takes one program, with no arguments: %w", err)
		}
		receivers = append(receivers, receiver)
	}
	return receivers, nil
}

func (o *notifyOptions) start(ctx context.Context, cfg worker.Config, receivers []notify.Receiver) (stop func(), err error) {
	for _, receiver := range receivers {
		cfg.Log.Info("sending notices", "receiver", receiver.Name)
	}
	return notify.Start(ctx, notify.Config{
		Ledger: cfg.Ledger, Log: cfg.Log, LeaseTTL: cfg.LeaseTTL, WithText: o.withText,
		Grace: min(cfg.HoldGrace, enqueue.DefaultHoldGrace), // later notices wait for it too
	}, receivers)
}

// publicTargets is the value of --notify without its secrets.
func publicTargets(lists []string) (names []string) {
	for target := range strings.FieldsSeq(strings.Join(lists, " ")) {
		if receiver, err := notify.URL(target); err == nil {
			target = receiver.Name
		}
		names = append(names, target)
	}
	return names
}
