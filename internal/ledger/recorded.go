package ledger

import (
	"context"
	"slices"

	"cbq/tasks"
)

// RecordedAnswer returns the answer that a job got to a conversation's last turn, if that is the turn given and
// the answer is among these messages. Whatever keeps it from telling, the proof is empty.
func (l *Ledger) RecordedAnswer(ctx context.Context, conversationID string, turn Turn, answerIDs []string) (string, tasks.Proof) {
	c, err := l.FindConversation(ctx, Target{Name: conversationID, ID: conversationID})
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

// Unsettled returns the lane's job that has an open round, or nil.
func (l *Ledger) Unsettled(ctx context.Context, lane string) (*Record, error) {
	head, err := l.Head(ctx, lane)
	if err != nil || head == nil || head.OpenRound() == nil {
		return nil, err
	}
	return head, nil
}
