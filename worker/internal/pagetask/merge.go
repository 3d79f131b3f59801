package pagetask

import (
	"slices"

	"cbq/browser"
	"cbq/internal/ledger"
)

// merger makes a transcript agree with a thread.
type merger struct {
	entries, replaced []ledger.Entry
	added             int
}

// mergeThread lays the exchanges of a view, which reach to the thread's end, over a transcript. The page
// decides which turns there are, and in what order. The transcript keeps its text wherever that is as good.
func mergeThread(stored []ledger.Entry, view *browser.Snapshot, entryOf func(index int) (entry ledger.Entry, recorded bool)) merger {
	var m merger
	var read []ledger.Entry
	beyond := !view.Whole // the stored entries that are passed over lie before what was read
	for i := range view.Exchanges {
		ex := &view.Exchanges[i]
		entry, recorded := entryOf(i)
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
		read = append(read, m.better(stored[at], entry, ex, recorded))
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
// What the record says of a turn's ending, and of its words, overrules both.
func (m *merger) better(stored, read ledger.Entry, ex *browser.Exchange, recorded bool) ledger.Entry {
	corrects := recorded && (stored.Partial != read.Partial || !read.Partial && browser.Extends(read.Answer, stored.Answer))
	same := sameAnswer(stored, read, ex)
	poorer := read.Partial && (!stored.Partial || len(read.Prompt)+len(read.Answer) < len(stored.Prompt)+len(stored.Answer))
	stillStopped := stored.Partial && stored.Answer != "" && stored.Answer == read.Answer && stored.Prompt == read.Prompt
	if same && !corrects && (stored.JobID != "" || poorer || stillStopped) {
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
