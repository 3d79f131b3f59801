package round

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"cbq/browser"
	"cbq/internal/ledger"
	"cbq/internal/ledger/rounds"
	"cbq/tasks"
	"cbq/worker/internal/answer"
	"cbq/worker/internal/harvest"
	"cbq/worker/internal/hold"
	"cbq/worker/internal/witness"
)

// store ends the job with its answer, and with any turns that the transcript lacks.
func (f *follower) store(ctx context.Context, view *browser.Snapshot, index int, s *witness.Sighting, proof tasks.Proof) error {
	attempt, server, asked := f.Job.Attempt, s.Server(), s.Streamed.Asked
	stored := rounds.Answer{Proof: proof, ID: server.AnswerID, Model: cmp.Or(server.Model, s.Streamed.Model), Text: f.serverText(s)}
	wanted := asked
	if asked == "" && !server.Research { // a successor knows what the picker showed, which says nothing of a report's model
		wanted = attempt.Model
	}
	named := f.Job.ModelRequested != "" && stored.Model != ""
	lesser := named && (server.Downgraded || f.Site.Lesser(stored.Model, wanted))
	stored.Mismatch = lesser || named && asked != "" && asked != "auto" && stored.Model != asked
	stored.Signs = f.signsOfDrift(s, proof)
	if stored.Sources = f.serverSources(s); proof == tasks.ProofDOM {
		if err := f.takeFromPage(ctx, view, s, &stored); err != nil {
			return err
		}
	}
	if err := f.leaveTurn(ctx, s); err != nil {
		return err
	}
	if h := cmp.Or(f.checkPrompt(s), f.checkHints(s), f.checkYield(s, &stored), f.checkModel(lesser, stored.Model, wanted)); h != nil {
		h.Partial = stored.Text
		return h
	}
	if err := f.attestVersion(ctx, view, s.Exchange.Turn); err != nil {
		return err
	}

	c := f.Conversation
	if !attempt.NewChat && attempt.Baseline != c.Last && !c.SyncedDuring(f.Job.OpenRound()) && (attempt.Version == 0 || attempt.Replaces != c.Last) {
		var err error
		if view, index, err = f.reread(ctx, browser.Turn(c.Last)); errors.Is(err, errRedrawn) { // the transcript's last turn may come after ours
			view, index, err = f.reread(ctx, browser.Turn(attempt.Turn))
		}
		if err != nil {
			return err
		}
		stored.Before, stored.Gap = f.missedTurns(ctx, view, index)
	}
	var err error
	if stored.Artifacts, err = harvest.OfAnswer(ctx, f.Run, view.Exchanges[index].Turn, stored, server.Images); err != nil {
		return err
	}
	stored.AutoSkip = f.SkipFailed
	return rounds.Finish(ctx, f.Ledger, f.Job, stored)
}

// takeFromPage rebuilds the answer from a page that is still as it was judged.
func (f *follower) takeFromPage(ctx context.Context, judged *browser.Snapshot, s *witness.Sighting, stored *rounds.Answer) error {
	view, index, err := f.reread(ctx, browser.Turn(f.Job.Attempt.Turn))
	if err != nil {
		return err
	}
	ex := &view.Exchanges[index]
	if view.Document != judged.Document || ex.Signature != s.Exchange.Signature || witness.PageOf(view, ex, ex == view.Last()) != answer.PageFinished {
		return errRedrawn
	}
	if server := s.Server(); server.Ended {
		stored.Note = "The answer was rebuilt from the page. The server sent it, but " + illegible(server) + "."
	}
	stored.ID, stored.Sources = ex.AnswerID(), f.Tabs.Active.Sources(ex)
	stored.Text, err = f.Tabs.Active.WholeMarkdown(ctx, ex)
	return err
}

// missedTurns returns the mounted exchanges between the transcript's last turn and ours. gap says that more
// may lie directly before ours.
func (r *Round) missedTurns(ctx context.Context, view *browser.Snapshot, ours int) (entries []ledger.Entry, gap bool) {
	last := view.Index(browser.Turn(r.Conversation.Last))
	if last < 0 && r.Conversation.Turns > 0 || last >= ours {
		return nil, true // without its last turn in view, only a sync can say what the transcript lacks
	}
	gap = last < 0 && !r.Site.Page.Thread.Whole
	for i := last + 1; i < ours; i++ {
		ex := &view.Exchanges[i]
		if !ex.Hollow {
			entry, _ := witness.EntryOf(ctx, r.Site, r.Tabs.Active, view, i)
			entry.Gap = gap
			entries = append(entries, entry)
		}
		gap = ex.Hollow
	}
	return entries, gap
}

// checkPrompt holds a job whose prompt the page changed on its way to the server.
func (f *follower) checkPrompt(s *witness.Sighting) *hold.Error {
	given := cmp.Or(f.Tabs.LaneTab.SentText(f.Job.OpenRound().ID), s.Recorded.Prompt)
	typed := func(text string) bool { return samePrompt(text, f.Text()) }
	if given == "" || typed(given) || slices.ContainsFunc(f.Site.Unmentioned(given), typed) || f.Job.Attempt.Waives(tasks.CodePromptAltered) {
		return nil
	}
	h := hold.New(tasks.CodePromptAltered, "The page did not send the prompt as it was typed. The answer to what it sent is kept as the partial answer.")
	h.Objects = true
	return h
}

// samePrompt reports whether the app was given a prompt. Forms change line ends, and apps trim.
func samePrompt(given, prompt string) bool {
	plain := func(text string) string { return strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n")) }
	return plain(given) == plain(prompt)
}

// checkModel holds a job whose answer came from a lesser model than the one that it asked for.
func (r *Round) checkModel(lesser bool, answered, asked string) *hold.Error {
	if !lesser || r.Job.AllowDowngrade || r.AllowDowngrade || r.Job.Attempt.Waives(tasks.CodeModelDowngraded) {
		return nil
	}
	h := hold.New(tasks.CodeModelDowngraded, "The page asked for %s, but %s answered. That answer is kept as the partial answer.", cmp.Or(asked, r.Job.ModelRequested), answered)
	h.Model = answered
	return h
}

// attestVersion makes sure, before an edit's outcome counts, that its turn went from version K to K+1 and
// that the new version holds the edited prompt.
func (r *Round) attestVersion(ctx context.Context, view *browser.Snapshot, turn browser.Turn) error {
	attempt := r.Job.Attempt
	if attempt.Version == 0 || attempt.Waives(tasks.CodeEditVersionUnverified) {
		return nil
	}
	if !r.MayLoad() {
		return hold.ErrUnchanged
	}
	if view.Blocker != nil { // perhaps the viewer, left open by a worker that died
		if _, err := r.Tabs.Clear(ctx, browser.Query{Tail: 1}, view); err != nil {
			return err
		}
	}
	count, current, err := r.Tabs.Active.Versions(ctx, turn)
	if h := hold.Of(err); h != nil {
		return hold.Doubt(tasks.CodeEditVersionUnverified, "The edit shows as a turn, but its version could not be read. %s", h.Message)
	}
	if err == nil && (count != attempt.Version+1 || !r.Prompt.Within(current)) {
		return hold.Doubt(tasks.CodeEditVersionUnverified, "The edit shows as a turn, but the page does not show it as version %d: it counts %d.", attempt.Version+1, count)
	}
	return err
}

// signsOfDrift says what an answer's round shows of how well the profile still fits. A stream that was heard, and
// that only broke or handed over to the record, is no such sign.
func (f *follower) signsOfDrift(s *witness.Sighting, proof tasks.Proof) ledger.Signs {
	signs := ledger.Signs{Witnessed: s.Streamed.Typed}
	if signs.Witnessed {
		signs.TypedBy = f.Tabs.Browser.FallbackTyping()
	}
	unread := signs.Witnessed && (!s.Streamed.Heard || s.Streamed.Damaged)
	signs.NoStream = f.Site.HasStream() && proof != tasks.ProofStream && (unread || proof == tasks.ProofDOM && (signs.Witnessed || f.Site.HasRecord()))
	return signs
}
