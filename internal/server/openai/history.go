package openai

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"cbq/internal/completion"
	"cbq/internal/ledger/callers"
	"cbq/internal/ledger/inspect"
	"cbq/tasks"
)

// keyPrefix starts the keys of the jobs that this server adds, each of which is openai/HISTORY/INSTRUCTIONS/RANDOM.
// The middle parts are digests of all that the job's conversation was told, up to its own prompt.
const keyPrefix = "openai/"

// searchedConversations is how many of the newest are compared with a history that this server did not hand out.
const searchedConversations = 64

func keyStart(history, instructions string) string {
	return keyPrefix + history + "/" + digest(instructions)[:8] + "/"
}

// historyAfter is the digest of the history that a caller has once it holds a job's answer.
func historyAfter(job tasks.Job) string {
	history := job.ID
	if rest, has := strings.CutPrefix(job.Key, keyPrefix); has {
		history, _, _ = strings.Cut(rest, "/")
	}
	return chain(history, message{role: roleAssistant, text: completion.Text(job)})
}

// ours reports whether a job was added for a request that this server answers singly.
func ours(job *inspect.Record) bool { return strings.HasPrefix(job.Key, keyPrefix) }

// hadInstructions reports whether a job was asked under these.
func hadInstructions(job *inspect.Record, instructions string) bool {
	return job != nil && ours(job) && strings.Contains(job.Key, "/"+digest(instructions)[:8]+"/")
}

// answersAfter lists the jobs that have left a caller with one history. Equal chats have several.
func answersAfter(history string) callers.Memo {
	return callers.Memo{Name: "history:" + history, Most: 64, Life: 90 * 24 * time.Hour}
}

// noteAnswer comes before a caller gets an answer, so that its next request finds the conversation.
func (s *server) noteAnswer(ctx context.Context, job tasks.Job) {
	_ = s.view.Note(ctx, answersAfter(historyAfter(job)), job.ID) // otherwise a new chat carries the history
}

// tip is the end of a conversation, with the job that made it if there is one.
type tip struct {
	conversation *inspect.Conversation
	job          *inspect.Record
}

// tipsAfter lists the conversations that end just as the messages before a question do.
func (s *server) tipsAfter(ctx context.Context, previous *inspect.Record, earlier []message) (tips []tip, err error) {
	var jobs []string
	switch {
	case previous != nil && len(earlier) == 0:
		jobs = []string{previous.ID}
	case previous != nil:
		jobs, err = s.view.Noted(ctx, answersAfter(chain(historyAfter(previous.Job), earlier...)))
	case len(earlier) > 0:
		if jobs, err = s.view.Noted(ctx, answersAfter(chain("", earlier...))); len(jobs) == 0 && err == nil {
			return s.tipsByText(ctx, earlier)
		}
	}
	for i := 0; i < len(jobs) && err == nil; i++ {
		var job *inspect.Record
		var end *inspect.Reading
		if job, err = s.view.Peek(ctx, jobs[i]); err == nil {
			end, err = s.view.Read(ctx, job.ConversationKey, -1)
		}
		if isNotFound(err) {
			err = nil
		} else if err == nil && endsWith(end, job) {
			tips = append(tips, tip{&end.Conversation, job})
		}
	}
	return tips, err
}

// endsWith reports whether nothing has reached a conversation since a job, not even a prompt that got no answer.
func endsWith(c *inspect.Reading, job *inspect.Record) bool {
	return len(c.Entries) > 0 && c.Entries[len(c.Entries)-1].JobID == job.ID && c.Reached <= job.Seq && open(c)
}

func open(c *inspect.Reading) bool { return c.ID != "" && !c.Temporary && !c.Archived }

// tipsByText finds conversations that were held in another way, as on the command line.
func (s *server) tipsByText(ctx context.Context, earlier []message) (tips []tip, err error) {
	var turns []inspect.Entry
	var asked []string
	for _, m := range earlier {
		if len(m.files) > 0 {
			return nil, nil
		}
		if asked = append(asked, m.text); m.role == roleAssistant {
			turns, asked = append(turns, inspect.Entry{Prompt: plain(paragraphs(asked[:len(asked)-1]...)), Answer: plain(m.text)}), nil
		}
	}
	readings, err := s.view.NewestOfLength(ctx, searchedConversations, len(turns))
	for _, c := range readings {
		same := slices.EqualFunc(c.Entries, turns, func(e, turn inspect.Entry) bool {
			return whole(e) && plain(e.Prompt) == turn.Prompt && plain(e.Answer) == turn.Answer
		})
		if !same || c.ParentID != "" || !open(c) {
			continue
		}
		// This server's own are found by their histories, which have what a transcript lacks.
		if job, _ := s.view.Peek(ctx, c.Entries[len(turns)-1].JobID); job == nil && c.Reached == 0 || job != nil && endsWith(c, job) && !ours(job) {
			tips = append(tips, tip{&c.Conversation, job})
		}
	}
	return tips, err
}

func whole(e inspect.Entry) bool { return !e.Gap && !e.Partial && !e.Forgotten && e.Error == "" }

// messagesUpTo rebuilds the history of a response whose conversation has gone on, for a new chat to carry.
func (s *server) messagesUpTo(ctx context.Context, last *inspect.Record) (messages []message, err error) {
	lost := func(what string) error {
		return badf("previous_response_id", "that response's conversation has gone on, and cbq no longer has %s to start another from it; send the earlier messages as input", what)
	}
	c, err := s.view.Read(ctx, last.ConversationKey, 0)
	if err != nil {
		return nil, err
	}
	entries := c.Entries
	for len(entries) > 0 && entries[len(entries)-1].JobID != last.ID {
		entries = entries[:len(entries)-1]
	}
	if len(entries) == 0 || c.ParentID != "" || slices.ContainsFunc(entries, func(e inspect.Entry) bool { return !whole(e) }) {
		return nil, lost("all its turns")
	}
	for _, e := range entries {
		files, err := s.attachmentsOf(ctx, e.JobID)
		if isNotFound(err) {
			return nil, lost("its files")
		} else if err != nil {
			return nil, err
		}
		messages = append(messages, message{roleUser, e.Prompt, files}, message{role: roleAssistant, text: e.Answer})
	}
	return messages, nil
}

func (s *server) attachmentsOf(ctx context.Context, id string) (files []*file, err error) {
	if id == "" { // a person sent the turn
		return nil, nil
	}
	job, err := s.view.Peek(ctx, id)
	for i := 0; err == nil && i < len(job.Attachments); i++ {
		var content bytes.Buffer
		err = s.Client.ReadFile(ctx, job.Attachments[i], &content)
		files = append(files, newFile(job.Attachments[i].Name, content.Bytes()))
	}
	return files, err
}

// inPlace reports whether a conversation is in the lane or the pool that a question names. Another may be on
// another site, or in another account.
func (s *server) inPlace(ctx context.Context, q *question, c *inspect.Conversation) (bool, error) {
	if q.settings.Pool == "" {
		return q.lane == "" || q.lane == c.Lane, nil
	}
	lane, err := s.view.Lane(ctx, c.Lane)
	return lane.Policy.Pool == q.settings.Pool, err
}

// enqueue adds a question's job: in a conversation that ends as its history does, or else in a new chat that
// carries the history.
func (s *server) enqueue(ctx context.Context, q *question, previous *inspect.Record) (tasks.Job, error) {
	earlier, fresh := split(q.messages)
	tips, err := s.tipsAfter(ctx, previous, earlier)
	if err != nil {
		return tasks.Job{}, err
	}
	for _, tip := range tips {
		if inPlace, err := s.inPlace(ctx, q, tip.conversation); err != nil {
			return tasks.Job{}, err
		} else if !inPlace {
			continue
		}
		request, instructions := q.settings, q.instructions
		if hadInstructions(tip.job, instructions) {
			instructions = ""
		} else if tip.job != nil && ours(tip.job) && len(earlier) > 0 {
			continue // equal messages under other instructions may be another caller's
		}
		var files []*file
		request.Prompt, files = prompt(instructions, fresh)
		request.Conversation, request.Lane, request.Pool = tip.conversation.ID, "", ""
		if job, err := s.Client.EnqueueInline(inspect.IfLatest(ctx, tip.conversation), request, inline(files)); !errors.Is(err, inspect.ErrMovedOn) {
			return job, err
		}
	}
	var carried []message
	if previous != nil {
		if carried, err = s.messagesUpTo(ctx, previous); err != nil {
			return tasks.Job{}, err
		}
	}
	request := q.settings
	var files []*file
	request.Prompt, files = prompt(q.instructions, append(carried, q.messages...))
	return s.Client.EnqueueInline(ctx, request, inline(files))
}
