package e2e

import (
	"slices"
	"strings"
	"testing"

	"cbq/internal/standin"
	"cbq/internal/test/testkit/rig"
	"cbq/tasks"
)

func TestDialogsHoldUntilAPersonClearsThem(t *testing.T) {
	eachLayout(t, func(t *testing.T, layout standin.Layout) {
		r := rig.New(t, standin.Options{Layout: layout, ChallengeScript: true}) // C16: the script alone is harmless
		r.Worker()
		r.Done(start(r, "a", "start"))
		sent := []string{"start"}
		for dialog, code := range map[standin.Dialog]tasks.Code{
			standin.DialogRateLimit:      tasks.CodeUsageLimit,
			standin.DialogLimitNotice:    tasks.CodeUsageLimit, // C15
			standin.DialogSignIn:         tasks.CodeSignInRequired,
			standin.DialogExpiredSession: tasks.CodeSignInRequired,
			standin.DialogChallenge:      tasks.CodeChallenge, // C16
			standin.DialogSettings:       tasks.CodeUIBlocked,
			standin.DialogUpgrade:        tasks.CodeUIBlocked,
			standin.DialogUnknown:        tasks.CodeUIBlocked,
			standin.DialogOverlay:        tasks.CodeUIBlocked,
		} {
			r.App.ShowDialog(dialog)
			if dialog == standin.DialogChallenge {
				awaitPage(r, `document.title.startsWith('Just a moment')`)
			}
			id := follow(r, "a", string(dialog))
			wantEqual(t, "rounds begun under "+string(dialog), len(r.Held(id, code).Rounds), 0)
			r.WantSends(sent...)
			r.App.ClearDialog()
			r.Done(id)
			sent = append(sent, string(dialog))
		}

		// Escape, meant for an announcement, would close the dialog that lies over it.
		r.App.ShowDialog(standin.DialogUnknown)
		r.Must(r.Browser.Eval(r.Tab(), `document.body.insertAdjacentHTML('afterbegin', '<div id="modal-beacon" style="position:fixed;inset:0">News</div>')`, nil))
		covered := follow(r, "a", "covered")
		wantContains(t, r.Held(covered, tasks.CodeUIBlocked).Message, "does not know")
		r.Must(r.Browser.Eval(r.Tab(), `document.getElementById('modal-beacon').remove()`, nil))
		r.App.ClearDialog()
		r.Done(covered)
		sent = append(sent, "covered")
		wantEqual(t, "clicks", len(r.App.Clicks()), 0)

		for _, dialog := range []standin.Dialog{standin.DialogSubscriptionFailure, standin.DialogLightbox, standin.DialogBeacon} {
			r.App.ShowDialog(dialog)
			id := follow(r, "a", string(dialog))
			r.Done(id)
			wantEqual(t, "held under "+string(dialog), slices.Contains(r.Events(id), "job_held"), false)
			sent = append(sent, string(dialog))
		}
		wantEqual(t, "only Close and Escape were pressed", slices.Equal(r.App.Clicks(), []standin.Click{standin.ClickClose, standin.ClickClose, standin.ClickEscape}), true)
		r.WantSends(sent...)
	})
}

func TestC14RateLimitAfterTheSendHoldsTheLane(t *testing.T) {
	t.Parallel()
	r := rig.New(t, standin.Options{})
	script(r, map[string]standin.Reply{"one": {Text: "Taken.", Dialog: standin.DialogRateLimit}})
	ids := []string{start(r, "", "one"), start(r, "", "two"), start(r, "", "three"), start(r, "", "four")}
	r.Worker("--skip-failed")
	r.Held(ids[1], tasks.CodeUsageLimit)
	wantContains(t, r.OK("recover", "queue"), "held by job "+ids[1], "USAGE_LIMIT")
	r.WantSends("one")
	wantEqual(t, "page loads, which would sidestep the notice", r.App.Loads(), 1)
	wantEqual(t, "a later job", r.Job(ids[3]).Status, tasks.StatusPending)
	wantEqual(t, "clicks", len(r.App.Clicks()), 0)
}

func TestC15NoticeInPlaceOfTheAnswerIsALimit(t *testing.T) {
	eachWitness(t, func(t *testing.T, options standin.Options, _ tasks.Proof) {
		r := rig.New(t, options)
		r.Profile(quick)
		const notice = "You've hit the Free plan limit for GPT-5. Your limit resets tomorrow after 6:41 PM."
		script(r, map[string]standin.Reply{"limited": {Notice: notice}, "quote": {Text: "The app said: " + notice}})
		r.Worker("--skip-failed")
		r.Done(start(r, "a", "quote"))
		job := r.Held(follow(r, "a", "limited"), tasks.CodeUsageLimit)
		wantContains(t, job.Message, "6:41 PM")
		wantAnswer(t, job, "")
		r.WantSends("quote", "limited")
	})
}

// A look passes over the older turns of a long thread, and must miss nothing by that.
func TestLongThreadHidesNoBlockerAndNoTurn(t *testing.T) {
	eachLayout(t, func(t *testing.T, layout standin.Layout) {
		r, turns := rig.New(t, standin.Options{Layout: layout, OpaqueStream: true}), make([]standin.Turn, 40)
		r.Profile(quick)
		for i := range turns {
			turns[i] = standin.Turn{Prompt: "continue", Answer: "Earlier."}
		}
		script(r, map[string]standin.Reply{"long": {Text: "The start of it", CutOff: true}})
		conversation := r.App.Seed("long", turns...)
		r.Worker()
		wantAnswer(t, r.Done(follow(r, conversation, "first")), standin.DefaultAnswer("first"))
		wantEqual(t, "turns in the transcript", strings.Count(r.OK("export", conversation), "Earlier."), len(turns))

		r.App.ShowDialog(standin.DialogSignIn)
		id := follow(r, conversation, "long")
		r.Held(id, tasks.CodeSignInRequired)
		r.App.ClearDialog()
		r.Held(id, tasks.CodeAnswerInterrupted)
		r.WantSends("first", "long")
	})
}
