package pagetask

import (
	"bytes"
	"context"

	"cbq/internal/ledger"
	"cbq/tasks"
	"cbq/worker/internal/harvest"
	"cbq/worker/internal/hold"
	"cbq/worker/internal/run"
	"cbq/worker/internal/witness"
)

// Read reads a conversation for a passive command that cannot do so by itself.
func Read(ctx context.Context, r *run.Run, args tasks.PageReadArgs) (*tasks.PageReading, error) {
	var read tasks.PageReading
	if args.ListOpen {
		err := r.Tabs.Connect(ctx)
		if err == nil {
			read.Open, err = r.Tabs.Browser.OpenConversations(ctx)
		}
		return &read, err
	}
	var look func() error
	look = func() (err error) {
		var reading witness.Reading
		if args.Answer {
			reading, err = latestAnswer(ctx, r)
		} else {
			reading, err = reader(r).Read(ctx, r.Tabs.Active, false)
		}
		if err != nil {
			return err
		}
		if args.Answer && reading.Unsure && r.Tabs.Loaded == "" {
			r.Conversation = &ledger.Conversation{Conversation: tasks.Conversation{ID: reading.Status.ConversationID, URL: reading.Status.URL}}
			return inScratchTab(ctx, r, look)
		}
		if read = (tasks.PageReading{Status: reading.Status.PageStatus, Answer: reading.Answer, Proof: reading.Proof}); !args.Screenshot {
			return nil
		}
		shot, err := r.Tabs.Active.Screenshot(ctx)
		if err == nil {
			read.Screenshot, err = r.Ledger.Put(ctx, "screenshot.png", bytes.NewReader(shot))
		}
		return err
	}
	if args.AsShown {
		return &read, onPage(ctx, r, args.Tab, look)
	}
	if _, err := choiceFor(ctx, r, ""); err != nil {
		return nil, err
	}
	return &read, inScratchTab(ctx, r, look)
}

// Artifacts stores the artifacts of a page's latest answer.
func Artifacts(ctx context.Context, r *run.Run, args tasks.TabArgs) (files []tasks.File, err error) {
	var collect func() error
	collect = func() error {
		reading, err := latestAnswer(ctx, r)
		status := reading.Status
		switch {
		case err != nil:
			return err
		case status.Latest == nil && status.Snapshot.Blocker != nil:
			return status.Snapshot.Blocker.Trouble()
		case status.Generating || status.Phase == tasks.PhaseGenerating:
			return hold.New(tasks.CodeTabBusy, "The app is still writing the answer.")
		case r.Busy != nil && r.Tabs.Active == r.Busy.Tabs.Active:
			return hold.LaneBusy(r.Busy.Job)
		case reading.Unsure:
			r.Conversation = &ledger.Conversation{Conversation: tasks.Conversation{ID: status.ConversationID, URL: status.URL}}
			return inScratchTab(ctx, r, collect)
		case status.Latest == nil || status.Latest.Phase == tasks.PhaseUnanswered || status.Latest.Phase == tasks.PhaseError:
			return hold.New(tasks.CodeAnswerMissing, "The page shows no answer.")
		case status.Latest.Phase != tasks.PhaseFinished:
			return hold.New(tasks.CodeAnswerInterrupted, "The latest answer did not come to its end, so its artifacts may not be whole.")
		}
		files, err = harvest.OfPage(ctx, r, status.ConversationID, status.Snapshot.Last().Turn, reading.Answer)
		return err
	}
	err = onPage(ctx, r, args.Tab, collect)
	return files, err
}
