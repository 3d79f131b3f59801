package limit

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

// justPassed is how long after the time that a notice names it is still taken to mean today's.
const justPassed = time.Hour

// resetTime reads when a notice says that a limit resets, or returns the zero time. A time of day is in now's zone.
func resetTime(notice string, now time.Time) time.Time {
	promise := regexp.MustCompile(`(?i)\b(?:resets?|again|until|available)\s+(in|after|at|tomorrow (?:after|at))\s+([^"]*)`).FindStringSubmatch(notice)
	if promise == nil {
		return time.Time{}
	}
	when := strings.ToLower(promise[2])
	if clock := regexp.MustCompile(`^(\d{1,2})(?::(\d\d)[\s\p{Zs}]*(?:([ap])\.?m\b)?|[\s\p{Zs}]*([ap])\.?m\b)`).FindStringSubmatch(when); clock != nil {
		hour, _ := strconv.Atoi(clock[1])
		minute, _ := strconv.Atoi(clock[2]) // left out, it is 0
		if half := clock[3] + clock[4]; half != "" {
			hour = hour%12 + map[string]int{"p": 12}[half]
		}
		at := time.Date(now.Year(), now.Month(), now.Day(), hour, minute, 0, 0, now.Location())
		if now.Sub(at) > justPassed || strings.Contains(strings.ToLower(promise[1]), "tomorrow") {
			at = at.AddDate(0, 0, 1)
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
