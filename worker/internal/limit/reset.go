package limit

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

// justPassed is how long after the time that a notice names it is still taken to mean today's.
const justPassed = time.Hour

var (
	// A notice may be quoted, with its odd spaces spelt out, and may be Markdown.
	space     = regexp.MustCompile(`(?:[\s\p{Zs}]|\\u[0-9a-f]{4}|\\n)+`)
	emphasis  = strings.NewReplacer("*", "", "_", "")
	promise   = regexp.MustCompile(`\b(?:resets?|again|until|available) (in|after|at|tomorrow (?:after|at)) ([^"]*)`)
	timeOfDay = regexp.MustCompile(`^(\d{1,2})(?::(\d\d) ?(?:([ap])\.?m\b)?| ?([ap])\.?m\b)`)
)

// promised returns a notice's words for when a limit resets, and those that lead up to them.
func promised(notice string) (lead, when string) {
	if found := promise.FindStringSubmatch(space.ReplaceAllString(emphasis.Replace(strings.ToLower(notice)), " ")); found != nil {
		return found[1], found[2]
	}
	return "", ""
}

// resetTime reads when a notice says that a limit resets, or returns the zero time. A time of day is in now's zone.
func resetTime(notice string, now time.Time) time.Time {
	lead, when := promised(notice)
	if clock := timeOfDay.FindStringSubmatch(when); clock != nil {
		hour, _ := strconv.Atoi(clock[1])
		minute, _ := strconv.Atoi(clock[2]) // left out, it is 0
		if half := clock[3] + clock[4]; half != "" {
			hour = hour%12 + map[string]int{"p": 12}[half]
		}
		at := time.Date(now.Year(), now.Month(), now.Day(), hour, minute, 0, 0, now.Location())
		switch yesterday := at.AddDate(0, 0, -1); {
		case now.Sub(at) > justPassed || strings.Contains(lead, "tomorrow"):
			return at.AddDate(0, 0, 1)
		case now.Sub(yesterday) <= justPassed:
			return yesterday
		}
		return at
	}
	units := map[byte]time.Duration{'d': 24 * time.Hour, 'h': time.Hour, 'm': time.Minute, 's': time.Second}
	sentence, _, _ := strings.Cut(when, ". ")
	var wait time.Duration
	for _, part := range regexp.MustCompile(`(?:^|[\s,])(\d{1,4}|an?) (day|hour|minute|second)`).FindAllStringSubmatch(sentence, -1) {
		n, err := strconv.Atoi(part[1])
		if err != nil { // "a" or "an"
			n = 1
		}
		wait = min(wait+time.Duration(n)*units[part[2][0]], 366*units['d'])
	}
	if wait == 0 {
		return time.Time{}
	}
	return now.Add(wait)
}
