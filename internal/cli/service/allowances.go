package service

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"cbq/internal/cli/app"
	"cbq/internal/ledger"
	"cbq/tasks"
)

// toolLines has a line for each tool of which the app has told the lane.
func (l laneReport) toolLines() (lines []string) {
	for _, tool := range slices.Sorted(maps.Keys(l.Allowances)) {
		line, waiting := tool+": "+describeAllowance(l.Allowances[tool]), 0
		for _, job := range l.Holds {
			if job.Code == tasks.CodeToolLimited && job.Tool == tool {
				waiting++
			}
		}
		if waiting > 0 {
			line += fmt.Sprintf("; jobs that wait for it: %d", waiting)
		}
		lines = append(lines, line)
	}
	return lines
}

func describeAllowance(a ledger.Allowance) string {
	text := fmt.Sprintf("%d left as of %s", max(a.Remaining, 0), app.LocalTime(a.ReportedAt))
	switch {
	case a.ResetAt.IsZero(), a.Guessed && !a.UsedUp():
		return text
	case a.Guessed:
		return text + ", next try at " + app.LocalTime(a.ResetAt)
	case a.ResetAt.Before(time.Now()):
		return text + ", and reset since"
	}
	return text + ", resets at " + app.LocalTime(a.ResetAt)
}
