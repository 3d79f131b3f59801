package service

import (
	"cmp"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"cbq/internal/cli/app"
	"cbq/internal/ledger"
	"cbq/tasks"
)

// maxBudget bounds the send times that a lane has to remember.
const maxBudget = 100_000

// policyFlag changes one part of a lane's policy. A flag that is not given leaves its part as the lane has it.
type policyFlag struct {
	name, text string
	parse      func(string, *ledger.Policy) error
}

func (f *policyFlag) String() string { return f.text }

func (*policyFlag) Type() string { return "string" }

func (f *policyFlag) Set(text string) error {
	f.text = text
	return f.parse(text, &ledger.Policy{})
}

type policyOptions []*policyFlag

// forLane gives the changes that the flags and a lane's table in the settings file make to its policy.
func (o *policyOptions) forLane(a *app.App, lane string) (changes []func(*ledger.Policy), err error) {
	for _, flag := range *o {
		text := cmp.Or(a.LaneSetting(lane, flag.name, flag.text), flag.text)
		if text == "" {
			continue
		}
		if err := flag.parse(text, &ledger.Policy{}); err != nil {
			return nil, app.Usagef("the settings file's lanes.%s.%s: %w", lane, flag.name, err)
		}
		changes = append(changes, func(p *ledger.Policy) { _ = flag.parse(text, p) }) // checked above
	}
	return changes, nil
}

func (o *policyOptions) register(flags *pflag.FlagSet) {
	add := func(name, usage string, parse func(string, *ledger.Policy) error) {
		flag := &policyFlag{name: name, parse: parse}
		*o = append(*o, flag)
		flags.Var(flag, name, usage)
		app.Setting(flags, name, "CBQ_"+strings.ToUpper(strings.ReplaceAll(name, "-", "_")))
	}
	add("order", "the `order`: strict (the default), or conversation, in which a job's own trouble holds only its conversation", func(text string, p *ledger.Policy) error {
		if p.ByConversation = text == "conversation"; text != "strict" && text != "conversation" {
			return errors.New("use strict or conversation")
		}
		return nil
	})
	add("pool", "take new conversations from this `pool` when idle, or off", func(text string, p *ledger.Policy) error {
		if p.Pool = text; text == "off" {
			p.Pool = ""
		}
		return tasks.CheckLane(text)
	})
	add("min-gap", "the least `duration` between two sends of a lane", func(text string, p *ledger.Policy) (err error) {
		if p.MinGap, err = time.ParseDuration(text); err != nil || p.MinGap < 0 {
			return errors.New("use a duration such as 30s, or 0")
		}
		return nil
	})
	add("budget", "at most `N/PERIOD` sends on a lane, such as 80/3h, or off", parseBudget)
}

func parseBudget(text string, p *ledger.Policy) error {
	if p.Budget, p.Period = 0, 0; text == "off" {
		return nil
	}
	count, period, _ := strings.Cut(text, "/")
	p.Budget, _ = strconv.Atoi(count)
	p.Period, _ = app.ParseSpan(period)
	if p.Budget < 1 || p.Budget > maxBudget || p.Period <= 0 {
		return errors.New("use N/PERIOD, such as 80/3h or 200/day, with N up to 100000; or off")
	}
	return nil
}
