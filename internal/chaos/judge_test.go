package chaos

import (
	"fmt"
	"slices"
	"strings"

	"cbq/internal/standin"
	"cbq/tasks"
)

// The kinds of violation.
const (
	duplicate   = "duplicate or stray send"
	misdirected = "send into the wrong conversation"
	disordered  = "send out of order"
	wrongAnswer = "wrong or partial answer"
	lostJob     = "lost job"
)

// personSays starts each prompt that the run's pretended person sends.
const personSays = "A person says"

// ordered is a job as its producer asked for it.
type ordered struct {
	ID, Lane, Alias, Prompt string
	First                   bool // it starts its conversation
}

// verdict lists the violations of each kind.
type verdict map[string][]string

func (v verdict) add(kind, format string, args ...any) {
	v[kind] = append(v[kind], fmt.Sprintf(format, args...))
}

// judge sees only what was ordered, what the chat server received, and what cbq's public API says of each
// job. Every answer of the server is different, so a done job's answer says which send was its own, even
// among prompts that are the same on purpose.
func judge(orders []ordered, sends []standin.Send, jobs map[string]tasks.Job) verdict {
	v := verdict{}
	byAnswer := map[string]standin.Send{}
	for _, send := range sends {
		if send.Ending == standin.Finished {
			byAnswer[send.Answer] = send
		}
	}
	owner := map[int]string{}            // send -> job
	conversations := map[string]string{} // alias -> id
	latest := map[string]int{}           // lane -> its latest send
	for _, order := range orders {
		job, known := jobs[order.ID]
		if !known || job.Status != tasks.StatusDone {
			v.add(lostJob, "%s is %q %s", order.ID, job.Status, job.Code)
			continue
		}
		send, whole := byAnswer[job.Answer]
		if !whole || send.Prompt != order.Prompt || owner[send.Index] != "" {
			v.add(wrongAnswer, "%s asked %q and has %q", order.ID, order.Prompt, job.Answer)
			continue
		}
		owner[send.Index] = order.ID
		if order.First {
			conversations[order.Alias] = send.ConversationID
		}
		if send.New != order.First || send.ConversationID != conversations[order.Alias] || send.ConversationID != job.ConversationID {
			v.add(misdirected, "%s of %s (%s) went to %s", order.ID, order.Alias, conversations[order.Alias], send.ConversationID)
		}
		if before, ok := latest[order.Lane]; ok && send.Index < before {
			v.add(disordered, "%s is send %d, after send %d", order.ID, send.Index, before)
		}
		latest[order.Lane] = send.Index
	}
	for _, send := range sends {
		if owner[send.Index] == "" && !strings.HasPrefix(send.Prompt, personSays) {
			v.add(duplicate, "send %d, %q, in %s", send.Index, send.Prompt, send.ConversationID)
		}
	}
	for id := range jobs {
		if !slices.ContainsFunc(orders, func(order ordered) bool { return order.ID == id }) {
			v.add(duplicate, "nobody ordered job %s", id)
		}
	}
	return v
}

// answerTo is the server's answer: plain, so that it reads the same from the stream and from the page.
func answerTo(send standin.Send) string {
	return fmt.Sprintf("Answer %d begins, %sand answer %[1]d ends.", send.Index, strings.Repeat("goes on a little, ", 4+send.Index%5))
}
