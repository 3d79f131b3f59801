package cli

import (
	"fmt"
	"strings"
	"time"

	"cbq/internal/ledger"
)

// finishedShown is how many of the newest batches status shows though nothing is left to do about them.
const finishedShown = 3

// describeBatches is the part of status about batches, which come oldest first.
func describeBatches(batches []*ledger.BatchProgress) string {
	var text strings.Builder
	leftOut := 0
	for i, b := range batches {
		if b.Finished && len(b.Failures) == 0 && i < len(batches)-finishedShown {
			leftOut++
			continue
		}
		fmt.Fprintf(&text, "\nBatch %s\n  rows:    %s\n", b.Name, b)
		if b.SecondsLeft != nil {
			left := time.Duration(*b.SecondsLeft) * time.Second
			fmt.Fprintf(&text, "  left:    about %s, until %s\n", shortSpan(left), localTime(time.Now().Add(left)))
		}
		if b.Incomplete {
			text.WriteString("  queued:  only in part; if its command has ended, run it again\n")
		}
		for _, failure := range b.Failures {
			fmt.Fprintf(&text, "  failure: job %s, %s\n", failure.JobID, failure.Code)
		}
	}
	if leftOut > 0 {
		fmt.Fprintf(&text, "\nOlder batches that have finished: %d. cbq batches lists them.\n", leftOut)
	}
	return text.String()
}
