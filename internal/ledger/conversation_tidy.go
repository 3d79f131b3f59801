package ledger

import (
	"context"
	"fmt"

	"cbq/internal/keys"
	"cbq/tasks"
)

// keepTidy gives a conversation its job's wish to stay out of the app's sidebar, or refuses one that it cannot meet.
func keepTidy(c *Conversation, r *Record) error {
	switch {
	case (r.Temporary || c.Temporary) && r.Tool == tasks.ToolResearch:
		return refuse("the tool research cannot be used in a temporary chat")
	case c.FirstJob == r.ID:
		c.Temporary = r.Temporary
	case r.Temporary && !c.Temporary:
		return refuse("that conversation is not a temporary chat, and cannot become one")
	case r.Archive && (c.Temporary || tasks.IsTabChat(c.ID)):
		return refuse("that conversation lasts only while its tab does, so there is nothing to archive")
	case r.Archive && c.FirstJob == "":
		return refuse("cbq archives only the conversations that it started")
	}
	r.Temporary = c.Temporary
	return nil
}

// archiveAfter adds the task that archives a conversation, if any of its jobs has asked for that and this one, which
// is done, was the last.
func (t *tx) archiveAfter(job *Record, c *Conversation) error {
	c.WantsArchive, c.Archived = c.WantsArchive || job.Archive, false
	if !c.WantsArchive || tasks.IsTabChat(c.ID) {
		return nil
	}
	if later, err := t.unfinished(c.Key); len(later) > 0 || err != nil {
		return err
	}
	job.ArchiveTask = NewID()
	task := Record{Job: tasks.Job{ID: job.ArchiveTask, Kind: tasks.Archive.Kind, Action: tasks.Archive.Name}, Control: true}
	_, err := t.add(Spec{Record: task, Target: Target{Key: c.Key}})
	return err
}

// NoteArchived records that a task has archived its conversation.
func (l *Ledger) NoteArchived(ctx context.Context, r *Record) error {
	return l.onJob(ctx, "archived", r, func(t *tx, job *Record) error {
		c, err := t.conversation(job.ConversationKey)
		if err == nil {
			c.Archived = true
			t.journal(job, "conversation_archived", c.ID)
		}
		return err
	})
}

// HasUnfinished reports whether any job of the conversation with this key is not over.
func (l *Ledger) HasUnfinished(ctx context.Context, key string) (bool, error) {
	n, err := l.rdb.Exists(ctx, keys.ConversationJobs(key)).Result()
	if err != nil {
		return false, fmt.Errorf("read a conversation's jobs: %w", err)
	}
	return n > 0, nil
}

// Unbind takes its id from a tab chat that has no answer, so that its first job starts it again.
func (l *Ledger) Unbind(ctx context.Context, r *Record) error {
	return l.onUnmovedJob(ctx, "unbind", r, func(t *tx, job *Record) error {
		c, err := t.conversation(job.ConversationKey)
		if err != nil {
			return err
		}
		if !tasks.IsTabChat(c.ID) || c.FirstJob != job.ID || c.Turns > 0 || job.OpenRound() != nil {
			return refuse("the conversation of job %s has moved on", job.ID)
		}
		t.Write("HDEL", keys.ConversationIDs, c.ID)
		t.journal(job, "conversation_unbound", c.ID)
		c.ID, c.URL, c.Opening, job.ConversationID = "", job.Project, Turn{}, ""
		return nil
	})
}
