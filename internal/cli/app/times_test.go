package app

import (
	"testing"
	"time"
)

func TestParseTime(t *testing.T) {
	now := time.Date(2026, 3, 9, 18, 0, 0, 0, time.FixedZone("", 3600))
	for text, want := range map[string]string{
		"23:30": "2026-03-09T22:30:00Z", "6:05": "2026-03-10T05:05:00Z", "9:15 pm": "2026-03-09T20:15:00Z", "7am": "2026-03-10T06:00:00Z",
		"2027-01-31 06:00": "2027-01-31T05:00:00Z", "2027-01-31": "2027-01-30T23:00:00Z", "2027-01-31T06:00:00-05:00": "2027-01-31T11:00:00Z",
	} {
		if got, err := ParseTime(text, now); err != nil || got.UTC().Format(time.RFC3339) != want {
			t.Errorf("%q: got %v, %v; want %s", text, got, err, want)
		}
	}
	if _, err := ParseTime("01/02/2027", now); err == nil {
		t.Error("a date that may be in January or in February was accepted")
	}
}
