package app

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"cbq/internal/fields"
)

// ParseSpan reads a duration, which may also be in days or weeks, or be a unit alone.
func ParseSpan(text string) (time.Duration, error) {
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

// ParseTime reads a time in now's zone. A time of day alone is the next such time.
func ParseTime(text string, now time.Time) (time.Time, error) {
	text = strings.ToUpper(strings.TrimSpace(text))
	if at, err := fields.ParseDate(text, now.Location()); err == nil {
		return at, nil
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

// ShortSpan spells a duration as a person would type it.
func ShortSpan(d time.Duration) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.String())
}

// LocalTime spells a time for a person.
func LocalTime(t time.Time) string { return t.Local().Format(time.DateTime) }
