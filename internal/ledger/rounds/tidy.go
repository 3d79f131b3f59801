package rounds

import (
	"context"

	"cbq/internal/keys"
	"cbq/internal/ledger"
	"cbq/internal/ledger/admit"
	"cbq/tasks"
)

// archiveAfter adds the task that archives a conversation, if any of its jobs has asked for that and this one, which
// is done, was the last.
func archiveAfter(t *ledger.Tx, job *ledger.Record, c *ledger.Conversation) error {
	c.WantsArchive, c.Archived = c.WantsArchive || job.Archive, false
	if !c.WantsArchive || tasks.IsTabChat(c.ID) {
		return nil
	}
	if later, err := t.Unfinished(c.Key); len(later) > 0 || err != nil {
		return err
	}
	job.ArchiveTask = ledger.NewID()
	task := ledger.Record{Job: tasks.Job{ID: job.ArchiveTask, Kind: tasks.Archive.Kind, Action: tasks.Archive.Name}, Control: true}
	_, err := admit.Job(t, ledger.Spec{Record: task, Target: ledger.Target{Key: c.Key}})
	return err
}

// NoteArchived records that a task has archived its conversation.
func NoteArchived(ctx context.Context, l *ledger.Ledger, r *ledger.Record) error {
	return l.OnJob(ctx, "archived", r, func(t *ledger.Tx, job *ledger.Record) error {
		c, err := t.Conversation(job.ConversationKey)
		if err == nil {
			c.Archived = true
			t.Journal(job, "conversation_archived", c.ID)
		}
		return err
	})
}

// Unbind takes its id from a tab chat that has no answer, so that its first job starts it again.
func Unbind(ctx context.Context, l *ledger.Ledger, r *ledger.Record) error {
	return l.OnUnmovedJob(ctx, "unbind", r, func(t *ledger.Tx, job *ledger.Record) error {
		c, err := t.Conversation(job.ConversationKey)
		if err != nil {
			return err
		}
		if !tasks.IsTabChat(c.ID) || c.FirstJob != job.ID || c.Turns > 0 || job.OpenRound() != nil {
			return ledger.Refuse("the conversation of job %s has moved on", job.ID)
		}
		t.Write("HDEL", keys.ConversationIDs, c.ID)
		t.Journal(job, "conversation_unbound", c.ID)
		c.ID, c.URL, c.Opening, job.ConversationID = "", job.Project, ledger.Turn{}, ""
		return nil
	})
}
