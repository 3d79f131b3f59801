package worker

import (
	"cmp"
	"context"
	"slices"

	"cbq/browser"
	"cbq/internal/ledger"
	"cbq/tasks"
	"cbq/worker/internal/answer"
)

// entryOf is the exchange at index, read with its text and HTML, as a transcript has it.
func (r *run) entryOf(ctx context.Context, view *browser.View, index int) ledger.Entry {
	s := sightAsShown(ctx, r.Site, r.page, view, index)
	ex, outcome := s.exchange, answer.Decide(s.Evidence)
	entry := ledger.Entry{Turn: ledger.Turn(ex.Turn), AnswerID: lastOf(ex.AnswerIDs), Prompt: cmp.Or(s.record.Prompt, ex.Prompt), Answer: s.record.Text}
	var err error
	if s.record.Length == 0 || s.record.Damaged || outcome.Proof == tasks.ProofDOM {
		entry.Answer, err = r.Site.Markdown(ex)
	}
	if outcome.Step == answer.Fail {
		entry.Error = s.failure()
	}
	entry.Partial = err != nil || ex.Folded && s.record.Prompt == "" || outcome.Step != answer.Store && outcome.Step != answer.Fail
	return entry
}

// missedTurns returns the mounted exchanges between the transcript's last turn and ours. gap says that more
// may lie directly before ours.
func (r *run) missedTurns(ctx context.Context, view *browser.View, ours int) (entries []ledger.Entry, gap bool) {
	last := view.Index(browser.Turn(r.conversation.Last))
	if last < 0 && r.conversation.Turns > 0 || last >= ours {
		return nil, true // without its last turn in view, only a sync can say what the transcript lacks
	}
	gap = last < 0 && !r.Site.MountsWhole()
	for i := last + 1; i < ours; i++ {
		ex := &view.Exchanges[i]
		if !ex.Hollow {
			entry := r.entryOf(ctx, view, i)
			entry.Gap = gap
			entries = append(entries, entry)
		}
		gap = ex.Hollow
	}
	return entries, gap
}

// merger makes a transcript agree with a thread.
type merger struct {
	entries, replaced []ledger.Entry
	added             int
}

// mergeThread lays the exchanges of a view, which reach to the thread's end, over a transcript. The page
// decides which turns there are, and in what order. The transcript keeps its text wherever that is as good.
func mergeThread(stored []ledger.Entry, view *browser.View, entryOf func(index int) ledger.Entry) merger {
	var m merger
	var read []ledger.Entry
	beyond := !view.Whole // the stored entries that are passed over lie before what was read
	for i := range view.Exchanges {
		ex := &view.Exchanges[i]
		entry := entryOf(i)
		entry.Gap = beyond && i == 0
		at := findStored(stored, ex, entry)
		if at < 0 {
			read = append(read, entry)
			m.added++
			continue
		}
		if beyond {
			m.entries = append(m.entries, stored[:at]...)
		} else {
			m.replaced = append(m.replaced, stored[:at]...)
		}
		entry.Gap = entry.Gap && stored[at].Gap
		read = append(read, m.better(stored[at], entry, ex))
		stored, beyond = stored[at+1:], false
	}
	if beyond {
		m.entries = append(m.entries, stored...)
	} else {
		m.replaced = append(m.replaced, stored...)
	}
	m.entries = append(m.entries, read...)
	return m
}

// findStored returns the place of an exchange among the stored entries, or -1. Turn ids are renumbered, so
// without message ids it goes by the prompt, and among twins by the answer.
func findStored(stored []ledger.Entry, ex *browser.Exchange, read ledger.Entry) int {
	samePrompt := func(e ledger.Entry) bool {
		if e.Turn.MessageID != "" && ex.Turn.MessageID != "" {
			return e.Turn.MessageID == ex.Turn.MessageID
		}
		return e.Turn.Digest == ex.Turn.Digest
	}
	return slices.IndexFunc(stored, func(e ledger.Entry) bool {
		return samePrompt(e) && (ex.Turn.MessageID != "" || e.Partial || read.Partial || sameAnswer(e, read, ex))
	})
}

func sameAnswer(stored, read ledger.Entry, ex *browser.Exchange) bool {
	if stored.AnswerID != "" && len(ex.AnswerIDs) > 0 {
		return slices.Contains(ex.AnswerIDs, stored.AnswerID)
	}
	return read.Partial || !browser.Extends(stored.Answer, read.Answer) && !browser.Extends(read.Answer, stored.Answer)
}

// better chooses between two copies of one turn. A job's own text is exact, where the page's is rebuilt.
func (m *merger) better(stored, read ledger.Entry, ex *browser.Exchange) ledger.Entry {
	same := sameAnswer(stored, read, ex)
	poorer := read.Partial && (!stored.Partial || len(read.Prompt)+len(read.Answer) < len(stored.Prompt)+len(stored.Answer))
	stillStopped := stored.Partial && stored.Answer != "" && stored.Answer == read.Answer && stored.Prompt == read.Prompt
	if same && (stored.JobID != "" || poorer || stillStopped) {
		stored.Turn, stored.Gap = read.Turn, read.Gap
		return stored
	}
	if stored.JobID != "" || ex.Folded && len(stored.Prompt) > len(read.Prompt) {
		read.Prompt = stored.Prompt
	}
	if stored.Answer != "" && (!same || browser.Extends(stored.Answer, read.Answer)) {
		m.replaced = append(m.replaced, stored)
	}
	return read
}
