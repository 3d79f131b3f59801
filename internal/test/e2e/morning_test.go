package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"cbq/internal/standin"
	"cbq/internal/test/testkit"
	"cbq/internal/test/testkit/rig"
	"cbq/tasks"
)

func TestTheMorningExplainsItself(t *testing.T) {
	t.Parallel()
	r := rig.New(t, standin.Options{})
	slow, gate := halted("Ten bytes!and the rest")
	add := script(r, map[string]standin.Reply{"Why two tides?": {Text: "The **Moon** pulls."}, "fails": {Error: "Something went wrong."}, "slow": slow})
	r.OK("enqueue", "--file", r.WriteFile("night.csv", "prompt\nWhy two tides?\n"))
	row := column(r, "night", "job_id")
	wantContains(t, r.OK("jobs"), "Why two tides?", "no worker")
	r.Worker("--budget", "80/3h")
	r.Done(row)

	wantContains(t, r.OK("search", "moon pulls", "TIDES"), row, "The Moon pulls.")
	wantEqual(t, "a word that is not there", r.OK("search", "moon", "sun"), "")

	add("Why two tides?", standin.Reply{Text: "Gravity."})
	var again tasks.Job
	r.JSON(&again, "retry", "--again", row)
	again = r.Done(again.ID)
	wantEqual(t, "both answers", r.Job(row).Answer+again.Answer, "The **Moon** pulls.Gravity.")
	wantEqual(t, "the same conversation", again.ConversationID == r.Job(row).ConversationID, false)
	wantEqual(t, "the row's answer", column(r, "night", "answer"), "Gravity.")

	cancelled := follow(r, again.ConversationID, "slow")
	r.Reach(gate)
	r.Accepted(cancelled)
	awaitPage(r, `document.body.innerText.includes("Ten bytes!")`)
	r.OK("cancel", cancelled)
	testkit.Eventually(t, "the text so far", func() bool { return r.Job(cancelled).PartialAnswer == "Ten bytes!" })
	wantContains(t, r.Exits(2, "retry", row).Stderr, "cbq retry --again "+row)
	wantContains(t, r.Exits(2, "retry", "--again", cancelled).Stderr, "leave out --again")

	failed := r.Held(start(r, "", "fails"), tasks.CodeAppError)
	behind := start(r, "", "\x1b]0;title\a\u202eturned\nsecond line")
	r.Enqueue("--after", "2h", "later")
	table := r.OK("jobs", "--since", "1h")
	wantContains(t, table, "needs you", "behind "+failed.ID+" (failed APP_ERROR)", "turned second line", "not before")
	wantEqual(t, "control characters", strings.ContainsAny(table, "\x1b\a\u202e"), false)
	pending := jsonLines(r, r.OK("jobs", "--status", "pending", "--json"))[0]
	wantEqual(t, "what it waits behind", fmt.Sprint(pending["id"], pending["waits_behind"]), fmt.Sprint(behind, failed.ID))
	wantEqual(t, "the batch's jobs", len(jsonLines(r, r.OK("jobs", "--batch", "night.csv", "--json"))), 2)
	wantEqual(t, "jobs of the future", r.OK("jobs", "--since", "2999-01-01"), "")
	r.Exits(2, "jobs", "--since", "yesterweek")
	wantContains(t, r.OK("status"), "order:   strict", "pace:    budget 80/3h", "You must act.", "Batch night\n  rows:    1 of 1 done")
	wantContains(t, r.OK("job", failed.ID, "--json"), `"must_act":true`)

	r.OK("skip", failed.ID)
	r.Done(behind)
	r.OK("prune", "--older-than", "1h")
	r.OK("forget", row)
	wantContains(t, r.OK("search", "tides"), again.ID)
	_, err := r.Client.Prune(r.Ctx, again.FinishedAt.Add(time.Microsecond), false) // its conversation was used after that
	r.Must(err)
	wantContains(t, r.OK("search", "gravity", "tides"), "turn 1")
	wantEqual(t, "sends", len(r.App.Sends()), 5)
}
