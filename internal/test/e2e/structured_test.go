package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"cbq/enqueue"
	"cbq/internal/standin"
	"cbq/internal/test/testkit/rig"
	"cbq/tasks"
)

// converse answers each conversation, by the first line of its first prompt, with the next of its answers.
func converse(r *rig.Rig, answers func(first string) []string) {
	firsts, turns := map[string]string{}, map[string]int{}
	var mu sync.Mutex
	r.App.Script(func(send standin.Send) standin.Reply {
		mu.Lock()
		defer mu.Unlock()
		line, _, _ := strings.Cut(send.Prompt, "\n")
		id := send.ConversationID
		firsts[id], turns[id] = cmp.Or(firsts[id], line), turns[id]+1
		all := answers(firsts[id])
		return standin.Reply{Text: all[min(turns[id], len(all))-1]}
	})
}

func fenced(text string) string { return "```json\n" + text + "\n```" }

// sendsOf lists how the prompts in a job's conversation start.
func sendsOf(r *rig.Rig, job tasks.Job) string {
	var starts []string
	for _, send := range r.App.Sends() {
		if send.ConversationID == job.ConversationID {
			starts = append(starts, send.Prompt[:strings.IndexAny(send.Prompt, ":\n")])
		}
	}
	return strings.Join(starts, ", ")
}

func TestAnAnswerThatDoesNotFitIsRepairedInItsConversation(t *testing.T) {
	t.Parallel()
	r := rig.New(t, standin.Options{})
	r.Profile(quick)
	converse(r, func(first string) []string {
		return map[string][]string{
			"mended":   {`{"label": "private", "score": "high"}`, "Sorry:\n\n" + fenced(`{"label": "spam", "score": 3}`)},
			"hopeless": {"I would rather not."},
			"lost":     {"No.", "Still no.", fenced(`{"n": 1}`)},
		}[first]
	})
	r.OK("worker", "--drain")
	backup := r.Redis.Backup()
	lost := enqueue.Request{Prompt: "lost", Key: "lost", Fields: "n int"}
	for range 2 { // the second time, Redis has lost all three rounds
		id := put(r, lost)
		r.OK("worker", "--drain")
		wantEqual(t, "data", string(r.Job(id).Data), `{"n":1}`)
		wantEqual(t, "sends", sendsOf(r, r.Job(id)), "lost, Correction 1, Correction 2")
		wantEqual(t, "all sends", len(r.App.Sends()), 3)
		r.Renew()
		r.Redis.Restore(backup)
	}

	r.Worker("--budget", "7/1h")
	schema := r.WriteFile("schema.json", "\ufeff"+`{"type": "object", "properties": {"label": {"enum": ["spam", "ham"]}, "score": {"type": "integer"}}}`)
	id := r.Enqueue("--schema", schema, "--attach", r.WriteFile("mail.txt", "Win a prize"), "mended")
	wantEqual(t, "what wait prints", r.OK("wait", id), `{"label":"spam","score":3}`+"\n")
	job, sends := r.Job(id), r.App.Sends()[3:]
	wantEqual(t, "sends", sendsOf(r, job), "mended, Correction 1")
	wantEqual(t, "the first prompt", sends[0].Prompt, job.SentPrompt)
	wantContains(t, sends[0].Prompt, `"enum":["spam","ham"]`)
	wantContains(t, sends[1].Prompt, `"label" breaks`, `"score" breaks`)
	wantEqual(t, "attachments", fmt.Sprint(len(sends[0].Attachments), len(sends[1].Attachments)), "1 0")
	wantEqual(t, "rounds", fmt.Sprint(job.Rounds[0].Code, " ", job.Rounds[1].Repair), "ANSWER_INVALID 1")
	journal, err := r.Client.JobJournal(r.Ctx, id)
	r.Must(err)
	if text, _ := json.Marshal(journal); strings.Contains(string(text), "private") || !slices.Contains(r.Events(id), "repair_queued") {
		t.Errorf("the journal quotes the answer, or lacks the repair: %s", text)
	}

	hopeless := r.Held(r.Enqueue("--fields", "label", "--repairs", "1", "hopeless"), tasks.CodeAnswerInvalid)
	wantEqual(t, "sends", sendsOf(r, hopeless), "hopeless, Correction 1")
	wantEqual(t, "texts", hopeless.Answer+string(hopeless.Data)+hopeless.PartialAnswer, "I would rather not.")

	// The ledger knows of four sends, so the budget has room for three more.
	r.OK("retry", hopeless.ID)
	r.Until(hopeless.ID, "failed again", func(job tasks.Job) bool { return len(job.Rounds) == 4 && job.Status == tasks.StatusFailed })
	r.OK("retry", hopeless.ID)
	wantEqual(t, "sends", sendsOf(r, r.Held(hopeless.ID, tasks.CodePaced)), "hopeless, Correction 1, hopeless, Correction 1, hopeless")
}

func TestKillAtEveryPointOfARepairAndANeed(t *testing.T) {
	r, _ := crashRig(t, standin.Options{})
	converse(r, func(first string) []string {
		if strings.HasPrefix(first, "use") {
			return []string{"Used."}
		}
		return []string{"No.", fenced(`{"n": 7}`)}
	})
	steps := []string{"finish", "tell", "fill"}
	if testing.Short() {
		steps = steps[1:2]
	}
	killAtEveryPoint(r, steps, func(tag string) {
		tag = strings.ReplaceAll(tag, ":", "-")
		receipts, err := r.Client.EnqueueBatch(r.Ctx, enqueue.Batch{Name: tag, Rows: []enqueue.Row{
			{ID: "a", Request: enqueue.Request{Prompt: tag, Fields: "n int"}},
			{Request: enqueue.Request{Prompt: "use {{a.data.n}}: " + tag, Needs: []string{"a"}}},
		}})
		r.Must(err)
		wantEqual(t, "the dependent's sends", sendsOf(r, r.Done(receipts[1].JobID)), "use 7")
		wantEqual(t, "sends", sendsOf(r, r.Job(receipts[0].JobID)), tag+", Correction 1")
	})
}

func TestKillBetweenTheClickOfARepairAndItsRecord(t *testing.T) {
	r, _ := crashRig(t, standin.Options{})
	converse(r, func(string) []string { return []string{"No.", fenced(`{"n": 7}`)} })
	id := put(r, enqueue.Request{Prompt: "count", Fields: "n int"})
	for _, point := range []string{"after:finish", "after:dispatch", "after:page-commit", "before:finish"} {
		wantContains(t, r.Run("CBQ_CRASH_AT="+point, "worker").Stderr, "crashpoint: killed at "+point)
		r.ExpireLeases()
	}
	r.Worker()
	wantEqual(t, "data", string(r.Done(id).Data), `{"n":7}`)
	wantEqual(t, "sends", sendsOf(r, r.Job(id)), "count, Correction 1")
}

func TestARepairClimbsTheLadderAndStaysInATemporaryChat(t *testing.T) {
	r, _ := crashRig(t, standin.Options{})
	good := standin.Reply{Text: fenced(`{"n": 7}`)}
	replies := []standin.Reply{{Error: "Something went wrong"}, {Text: "No."}, {Error: "Something went wrong"}, good, {Text: "No."}, good}
	r.App.Script(func(send standin.Send) standin.Reply { return replies[min(send.Index, len(replies)-1)] })
	r.Worker("--auto-recover")
	job := r.Done(put(r, enqueue.Request{Prompt: "count", Fields: "n int"}))
	wantEqual(t, "data and sends", string(job.Data)+sendsOf(r, job), `{"n":7}count, count, Correction 1, Correction 1`)
	wantEqual(t, "the repair's edit", r.App.Sends()[3].Kind, standin.KindEdit)

	r.Renew()
	wantEqual(t, "what ask prints", r.OK("ask", "--stream", "--temporary", "--fields", "n int", "again"), `{"n":7}`+"\n")
	sends := r.App.Sends()
	wantEqual(t, "sends", len(sends), len(replies))
	wantEqual(t, "the repair's conversation", sends[5].ConversationID, sends[4].ConversationID)
}
