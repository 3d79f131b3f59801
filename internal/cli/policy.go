package cli

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"cbq/internal/ledger"
	"cbq/tasks"
)

// maxBudget bounds the send times that a lane has to remember.
const maxBudget = 100_000

// policyFlag changes one part of a lane's policy. A flag that is not given leaves its part as the lane has it.
type policyFlag struct {
	text   string
	parse  func(string, *ledger.Policy) error
	change *[]func(*ledger.Policy)
}

func (f *policyFlag) String() string { return f.text }
func (*policyFlag) Type() string     { return "string" }

func (f *policyFlag) Set(text string) error {
	f.text = text
	*f.change = append(*f.change, func(p *ledger.Policy) { _ = f.parse(text, p) }) // checked below
	return f.parse(text, &ledger.Policy{})
}

func registerPolicy(flags *pflag.FlagSet, changes *[]func(*ledger.Policy)) {
	add := func(name, usage string, parse func(string, *ledger.Policy) error) {
		flags.Var(&policyFlag{parse: parse, change: changes}, name, usage)
		setting(flags, name, "CBQ_"+strings.ToUpper(strings.ReplaceAll(name, "-", "_")))
	}
	add("order", "`strict` (the default), or conversation: a job's own trouble holds only its conversation", func(text string, p *ledger.Policy) error {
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
	p.Period, _ = parseSpan(period)
	if p.Budget < 1 || p.Budget > maxBudget || p.Period <= 0 {
		return errors.New("use N/PERIOD, such as 80/3h or 200/day, with N up to 100000; or off")
	}
	return nil
}

// parseSpan reads a duration, which may also be in days or weeks, or be a unit alone.
func parseSpan(text string) (time.Duration, error) {
	const day = 24 * time.Hour
	unit := strings.TrimLeft(text, "0123456789")
	size := map[string]time.Duration{"m": time.Minute, "minute": time.Minute, "h": time.Hour, "hour": time.Hour, "d": day, "day": day, "w": 7 * day, "week": 7 * day}[unit]
	if size == 0 {
		return time.ParseDuration(text)
	}
	if unit == text {
		return size, nil
	}
	n, err := strconv.ParseUint(strings.TrimSuffix(text, unit), 10, 13)
	return time.Duration(n) * size, err
}

// registerDelay adds --at and --after, which both set a time.
func registerDelay(flags *pflag.FlagSet, notBefore *time.Time) {
	flags.Func("at", "send no earlier than this `time`: 23:30, \"2027-01-31 06:00\" or RFC 3339", func(text string) (err error) {
		*notBefore, err = parseTime(text, time.Now())
		return err
	})
	flags.Func("after", "send no earlier than this `duration` from now", func(text string) error {
		wait, err := parseSpan(text)
		if *notBefore = time.Now().Add(wait); err != nil || wait < 0 {
			return errors.New("use a duration such as 90m or 2d")
		}
		return nil
	})
}

// parseTime reads a time in now's zone. A time of day alone is the next such time.
func parseTime(text string, now time.Time) (time.Time, error) {
	text = strings.ToUpper(strings.TrimSpace(text))
	for _, layout := range []string{time.RFC3339, time.DateTime, "2006-01-02T15:04:05", "2006-01-02 15:04", "2006-01-02T15:04", time.DateOnly} {
		if at, err := time.ParseInLocation(layout, text, now.Location()); err == nil {
			return at, nil
		}
	}
	for _, layout := range []string{"15:04", time.TimeOnly, time.Kitchen, "3PM"} {
		if clock, err := time.Parse(layout, strings.ReplaceAll(text, " ", "")); err == nil {
			at := time.Date(now.Year(), now.Month(), now.Day(), clock.Hour(), clock.Minute(), clock.Second(), 0, now.Location())
			if !at.After(now) {
				at = at.AddDate(0, 0, 1)
			}
			return at, nil
		}
	}
	return time.Time{}, errors.New("use a time of day such as 23:30, or a date with the year first, such as \"2027-01-31 06:00\"")
}
