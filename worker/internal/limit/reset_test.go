package limit

import (
	"testing"
	"time"
)

func TestResetTime(t *testing.T) {
	now := time.Date(2026, 3, 9, 18, 0, 0, 0, time.FixedZone("browser", -7*3600))
	for notice, want := range map[string]time.Duration{
		"Responses will use another model until your limit resets after 6:41 PM.": 41 * time.Minute,
		"Your limit resets after 6:41\u202fpm.":                                   41 * time.Minute,
		"Try again after 12:15 AM.":                                               6*time.Hour + 15*time.Minute,
		"Try again at 19:30.":                                                     90 * time.Minute,
		"Try again at 9 p.m.":                                                     3 * time.Hour,
		"It resets tomorrow after 7:00 PM.":                                       25 * time.Hour,
		"The limit resets after 5:59 PM.":                                         -time.Minute, // a stale notice is not tomorrow's
		"The limit resets in 8 hours and 22 minutes. You had 3 days.":             8*time.Hour + 22*time.Minute,
		"It resets in 0 days, 0 hours and 5 minutes.":                             5 * time.Minute,
		`A notice ("It resets after 6:41\u202fPM.")`:                              41 * time.Minute,
		"It resets in **8 hours** and **22 minutes**.":                            8*time.Hour + 22*time.Minute,
		"Try again in an hour.":                                                   time.Hour,
	} {
		if got := resetTime(notice, now).Sub(now); got != want {
			t.Errorf("%q: in %v, want %v", notice, got, want)
		}
	}
	pastMidnight := now.Add(6*time.Hour + 4*time.Minute)
	if got := resetTime("It resets after 11:59 PM.", pastMidnight).Sub(pastMidnight); got != -5*time.Minute {
		t.Errorf("yesterday's notice: in %v", got)
	}
	for _, notice := range []string{"Too many requests in 1 hour. Try again later.", "Please wait a few minutes before trying again.", "Try again in a while."} {
		if got := resetTime(notice, now); !got.IsZero() {
			t.Errorf("%q names no time, but gave %v", notice, got)
		}
	}
}

func FuzzResetTime(f *testing.F) {
	f.Add("It resets tomorrow after 7:00 PM.")
	f.Add("The limit resets in 8 hours and 22 minutes.")
	f.Add("Try again in 99999999999999999999 days.")
	now := time.Date(2026, 3, 9, 18, 0, 0, 0, time.UTC)
	f.Fuzz(func(t *testing.T, notice string) {
		if got := resetTime(notice, now); !got.IsZero() && (got.Before(now.AddDate(0, 0, -1)) || got.Year() > 9999) {
			t.Fatalf("%q gave %v", notice, got)
		}
	})
}
