package chaos

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"cbq/internal/standin"
	"cbq/internal/test/testkit/mdequal"
	"cbq/tasks"
)

// The kinds of violation.
const (
	duplicate   = "duplicate or stray send"
	misdirected = "send into the wrong conversation"
	disordered  = "send out of order"
	wrongAnswer = "wrong or partial answer"
	lostJob     = "lost job"
	wrongTool   = "wrong tool or sources"
)

// personSays starts each prompt that the run's pretended person sends.
const personSays = "A person says"

// ordered is a job as its producer asked for it.
type ordered struct {
	ID, Lane, Alias, Prompt string
	First                   bool // it starts its conversation
	Fails                   int  // how many of the prompt, its edit and its resend the model fails
	Tool                    string
	Temporary               bool
	MayBeLost               bool // its temporary chat's tab was struck
}

var hintOf = map[string]standin.Tool{tasks.ToolResearch: standin.ToolResearch, tasks.ToolSearch: standin.ToolSearch, tasks.ToolImage: standin.ToolImage}

// attempts are the texts that the server should get for a job, in order.
func (o ordered) attempts(job tasks.Job) []string {
	if o.Fails == 0 || job.Incident == nil {
		return []string{o.Prompt}
	}
	return []string{o.Prompt, o.Prompt + ".", fmt.Sprintf("[Recovery Stage 2: %s] %s", job.Incident.ID, o.Prompt), o.Prompt}[:o.Fails+1]
}

// placed is where a job's send came.
type placed struct {
	index  int
	alias  string
	freeAt time.Time // when the latest report before it in its conversation was stored
}

// verdict lists the violations of each kind.
type verdict map[string][]string

func (v verdict) add(kind, format string, args ...any) {
	v[kind] = append(v[kind], fmt.Sprintf(format, args...))
}

// judge sees only what was ordered, what the chat server received, and what cbq's public API says of each
// job. Every answer of the server is different, so a done job's answer says which send was its own, even
// among prompts that are the same on purpose.
func judge(orders []ordered, sends []standin.Send, branches []standin.Branch, jobs map[string]tasks.Job) verdict {
	v := verdict{}
	answers := answersOf(sends)
	owner := map[int]string{}            // send -> job
	conversations := map[string]string{} // alias -> id
	earlier := map[string][]placed{}     // by lane
	reported := map[string]time.Time{}   // alias -> when its latest report was stored
	for _, order := range orders {
		job, known := jobs[order.ID]
		if order.MayBeLost && job.Status == tasks.StatusSkipped && job.Answer == "" { // it may have been sent, but only once
			if i := slices.IndexFunc(sends, func(s standin.Send) bool { return s.Prompt == order.Prompt }); i >= 0 {
				if owner[i] = order.ID; !sends[i].Temporary || sends[i].New != order.First {
					v.add(misdirected, "%s went to %s", order.ID, sends[i].ConversationID)
				}
			}
			continue
		}
		if !known || job.Status != tasks.StatusDone {
			v.add(lostJob, "%s is %q %s", order.ID, job.Status, job.Code)
			continue
		}
		send, whole := answers.of(job)
		attempts := order.attempts(job)
		if !whole || send.Prompt != attempts[len(attempts)-1] || owner[send.Index] != "" {
			v.add(wrongAnswer, "%s asked %q and has %q, with the proof %s", order.ID, order.Prompt, job.Answer, job.Proof)
			continue
		}
		owner[send.Index] = order.ID
		for _, text := range attempts[:len(attempts)-1] { // any beyond the first of each is left without an owner
			if i := slices.IndexFunc(sends, func(s standin.Send) bool { return s.Prompt == text && s.ConversationID == conversations[order.Alias] }); i >= 0 {
				owner[i] = order.ID
			} else {
				v.add(misdirected, "%s never sent %q to %s", order.ID, text, conversations[order.Alias])
			}
		}
		if i := slices.IndexFunc(branches, func(b standin.Branch) bool { return b.ParentID == conversations[order.Alias] }); i >= 0 && order.Fails == 3 {
			conversations[order.Alias] = branches[i].ChildID
			branches = slices.Delete(branches, i, i+1)
		}
		if order.First {
			conversations[order.Alias] = send.ConversationID
		}
		if send.New != order.First || send.ConversationID != conversations[order.Alias] ||
			send.Temporary != order.Temporary || send.ConversationID != job.ConversationID && !order.Temporary {
			v.add(misdirected, "%s of %s (%s) went to %s", order.ID, order.Alias, conversations[order.Alias], send.ConversationID)
		}
		if send.Tool != hintOf[order.Tool] || order.Tool != "" && order.Tool != tasks.ToolImage && !slices.Equal(job.Sources, []tasks.Source{tasks.Source(sourceFor(send))}) {
			v.add(wrongTool, "%s asked for %q, was sent with %q, and has the sources %v", order.ID, order.Tool, send.Tool, job.Sources)
		}
		// A job may go past an earlier one only while that one's conversation waits for a report.
		for _, before := range earlier[order.Lane] {
			if send.Index < before.index && (before.alias == order.Alias || !before.freeAt.After(send.Received)) {
				v.add(disordered, "%s is send %d, after send %d", order.ID, send.Index, before.index)
				break
			}
		}
		earlier[order.Lane] = append(earlier[order.Lane], placed{send.Index, order.Alias, reported[order.Alias]})
		if strings.HasSuffix(order.Prompt, researchMark) {
			reported[order.Alias] = *job.FinishedAt
		}
	}
	for _, send := range sends {
		if owner[send.Index] == "" && !strings.HasPrefix(send.Prompt, personSays) {
			v.add(duplicate, "send %d, %q, in %s", send.Index, send.Prompt, send.ConversationID)
		}
	}
	for _, branch := range branches {
		v.add(duplicate, "branch %s of %s", branch.ChildID, branch.ParentID)
	}
	for id := range jobs {
		if !slices.ContainsFunc(orders, func(order ordered) bool { return order.ID == id }) {
			v.add(duplicate, "nobody ordered job %s", id)
		}
	}
	return v
}

// answers finds a finished send by the first words of its answer, or by the hash of its picture.
type answers map[string]standin.Send

func answersOf(sends []standin.Send) answers {
	all := answers{}
	for _, send := range sends {
		if send.Ending == standin.Finished && send.Answer == "" {
			all[fmt.Sprintf("%x", sha256.Sum256(pictureFor(send)))] = send
		} else if send.Ending == standin.Finished {
			opening, _, _ := strings.Cut(send.Answer, ",")
			all[opening] = send
		}
	}
	return all
}

// of returns the send whose whole answer a job has: byte for byte or, if it was read off the page, equal when parsed.
func (all answers) of(job tasks.Job) (send standin.Send, whole bool) {
	for _, file := range job.Artifacts {
		if send, found := all[file.SHA256]; found {
			return send, job.Answer == ""
		}
	}
	opening, _, _ := strings.Cut(job.Answer, ",")
	send, found := all[opening]
	source := sourceFor(send)
	want := strings.ReplaceAll(send.Answer, standin.Cite(0), fmt.Sprintf("([%s](%s))", source.Title, source.URL))
	pill := strings.NewReplacer("([", "[", "))", ")") // a page draws a citation with or without brackets
	return send, found && (job.Answer == want || job.Proof == tasks.ProofDOM && mdequal.Diff(pill.Replace(want), pill.Replace(job.Answer)) == "")
}

// sourceFor is the page that the answer to a search or a research cites.
func sourceFor(send standin.Send) standin.Citation {
	return standin.Citation{Title: fmt.Sprint("Source ", send.Index), URL: fmt.Sprint("https://example.com/", send.Index)}
}

// answerTo is the server's answer. It has letters that a wrong charset would spoil, and marks that the page loses.
func answerTo(send standin.Send) string {
	return fmt.Sprintf("Answer %d begins, %sin __café__ and 日本語, and answer %[1]d ends.", send.Index, strings.Repeat("goes on a little, ", 4+send.Index%5))
}
