package ledger

import (
	"context"
	"slices"
)

// RecordedAnswer returns the answer that a job got to a conversation's last turn, if that is the turn given and
// the answer is among these messages. Whatever keeps it from telling, it reports false.
func (l *Ledger) RecordedAnswer(ctx context.Context, conversationID string, turn Turn, answerIDs []string) (string, bool) {
	c, err := l.FindConversation(ctx, Target{Name: conversationID, ID: conversationID})
	if err != nil || c.Turns == 0 {
		return "", false
	}
	last, err := l.Transcript(ctx, c.Key, -1)
	if err != nil || len(last) == 0 {
		return "", false
	}
	entry := last[0]
	if entry.JobID == "" || entry.Partial || entry.Turn.MessageID != turn.MessageID || !slices.Contains(answerIDs, entry.AnswerID) {
		return "", false
	}
	return entry.Answer, true
}
