// Package transcripts writes the turns of conversations, and keeps forgotten ones out of them.
package transcripts

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"cbq/internal/keys"
	"cbq/internal/ledger"
	"cbq/internal/ledger/packed"
	"cbq/tasks"
)

func keepReplaced(t *ledger.Tx, c *ledger.Conversation, entries ...ledger.Entry) error {
	entries, err := WithoutForgotten(t, c, entries)
	if entries = slices.DeleteFunc(entries, func(e ledger.Entry) bool { return e.Forgotten }); len(entries) == 0 {
		return err
	}
	earlier := t.Replaced.Edit(t, c.Key)
	*earlier, c.Replaced = append(*earlier, entries...), c.Replaced+len(entries)
	return nil
}

// Synced is what a reading of the page makes of a transcript.
type Synced struct {
	Was        *ledger.Reading // the whole transcript that it was compared with
	Entries    []ledger.Entry  // the whole new one
	Replaced   []ledger.Entry  // the entries that it leaves out
	Title, URL string
}

// Sync rewrites a transcript from its first entry that differs. r is the job that read the page.
func Sync(ctx context.Context, l *ledger.Ledger, r *ledger.Record, s Synced) error {
	return l.OnJob(ctx, "sync", r, func(t *ledger.Tx, job *ledger.Record) error {
		c, err := t.Conversation(s.Was.Key)
		if err != nil {
			return err
		}
		if c.Turns != s.Was.Turns || c.Revision != s.Was.Revision {
			return ledger.Refuse("the transcript of conversation %s changed while the page was read", c.ID)
		}
		if s.Entries, err = WithoutForgotten(t, c, s.Entries); err != nil {
			return err
		}
		if slices.ContainsFunc(s.Entries, func(e ledger.Entry) bool { return e.Forgotten }) {
			s.Title = "" // the app makes it from the text
		}
		same := 0
		for same < min(len(s.Entries), len(s.Was.Entries)) && s.Entries[same] == s.Was.Entries[same] {
			same++
		}
		if same < c.Turns {
			t.Write("LTRIM", keys.Transcript(c.Key), "0", strconv.Itoa(same-c.Turns-1))
			c.Turns, c.Last, c.LastAnswer = same, ledger.Turn{}, ""
			c.Revision++
			if same > 0 {
				c.Last, c.LastAnswer = s.Entries[same-1].Turn, s.Entries[same-1].AnswerID
			}
		}
		Transcribe(t, c, s.Entries[same:]...)
		c.Title, c.URL, c.SyncedAt = s.Title, cmp.Or(c.URL, s.URL), t.Now
		t.Journal(job, "transcript_synced", fmt.Sprintf("%d turns, %d replaced.", c.Turns, len(s.Replaced)))
		return keepReplaced(t, c, s.Replaced...)
	})
}

// TranscribeRound enters a round's own turn, in the place of any copy of it that a sync has made.
func TranscribeRound(t *ledger.Tx, c *ledger.Conversation, round *tasks.Round, entry ledger.Entry) error {
	var entries []ledger.Entry
	if c.SyncedDuring(round) {
		var err error
		if entries, err = t.Ledger.Transcript(t.Ctx, c.Key, 0); err != nil {
			return err
		}
	}
	at := slices.IndexFunc(entries, func(e ledger.Entry) bool {
		return e.Turn == entry.Turn || e.Turn.MessageID != "" && e.Turn.MessageID == entry.Turn.MessageID
	})
	if at < 0 {
		Transcribe(t, c, entry)
		return nil
	}
	entry.Gap = entries[at].Gap
	t.Write("LSET", keys.Transcript(c.Key), strconv.Itoa(at), packed.Encode(entry))
	if c.Revision++; at == c.Turns-1 {
		c.LastAnswer = entry.AnswerID
	}
	if entries[at].Partial || entries[at].AnswerID == entry.AnswerID {
		return nil
	}
	return keepReplaced(t, c, entries[at])
}

// RecordedAnswer returns the answer that a job got to a conversation's last turn, if that is the turn given and
// the answer is among these messages. Whatever keeps it from telling, the proof is empty.
func RecordedAnswer(ctx context.Context, l *ledger.Ledger, conversationID string, turn ledger.Turn, answerIDs []string) (string, tasks.Proof) {
	c, err := l.FindConversation(ctx, ledger.Target{Name: conversationID, ID: conversationID})
	if err != nil || c.Turns == 0 {
		return "", ""
	}
	last, err := l.Transcript(ctx, c.Key, -1)
	if err != nil || len(last) == 0 {
		return "", ""
	}
	entry := last[0]
	if entry.JobID == "" || entry.Partial || entry.Turn.MessageID != turn.MessageID || !slices.Contains(answerIDs, entry.AnswerID) {
		return "", ""
	}
	job, err := l.Peek(ctx, entry.JobID)
	if err != nil {
		return "", ""
	}
	return entry.Answer, job.Proof
}

// Transcribe adds turns to the end of a transcript.
func Transcribe(t *ledger.Tx, c *ledger.Conversation, entries ...ledger.Entry) {
	for _, entry := range entries {
		t.Write("RPUSH", keys.Transcript(c.Key), packed.Encode(entry))
		c.Turns++
		c.Last, c.LastAnswer = entry.Turn, entry.AnswerID
	}
}
