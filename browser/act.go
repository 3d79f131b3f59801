package browser

import (
	"context"
	"fmt"
	"time"

	"github.com/chromedp/cdproto/page"

	"cbq/internal/crashpoint"
	"cbq/tasks"
)

// effect is act for what a person could see happen, with crash points on both sides.
func (t *Tab) effect(ctx context.Context, name string, args map[string]any) error {
	return t.effectWithResult(ctx, name, args, nil)
}

func (t *Tab) effectWithResult(ctx context.Context, name string, args map[string]any, result any) error {
	crashpoint.At("before:page-" + name)
	err := t.act(ctx, name, args, result)
	crashpoint.At("after:page-" + name)
	return err
}

// Load opens an address as a new document, and returns once the old one has gone. from is the latest view
// of the tab. A page of the site is left only under the fence, and only while it is idle.
func (t *Tab) Load(ctx context.Context, from *Snapshot, address string) error {
	document := t.documents.Load()
	var err error
	if from.Route.Place.OnSite() {
		err = t.effect(ctx, "load", map[string]any{"url": address})
	} else {
		_, err = send(ctx, t, page.Navigate, page.NavigateParams{URL: address})
	}
	if err != nil && t.documents.Load() == document {
		return err
	}
	limit := time.After(t.browser.profile.Timing.Load)
	for t.documents.Load() == document || t.crashed.Load() {
		select {
		case <-t.changed:
			if t.dialog.Load() {
				return t.silent(ctx)
			}
		case <-limit:
			return troublef(tasks.CodePageLoadFailed, "The browser did not load %s in time. cbq will try again.", address)
		case <-t.ctx.Done():
			return fmt.Errorf("%w: the tab has gone", ErrChanged)
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

// Dismiss closes the page's blocker, if the profile says that it is safe to.
func (t *Tab) Dismiss(ctx context.Context) error { return t.effect(ctx, "dismiss", nil) }

// Type replaces the draft, which must still be replaces, and allows this one round to be committed. From
// then on the tab's Stream follows the first request that sends the text. There are several ways to insert
// text: tried is how many of them the round has found wanting, and last reports that no other is left.
func (t *Tab) Type(ctx context.Context, round, text, replaces string, tried int) (last bool, err error) {
	if tried == 0 {
		t.stream.expect(round, text)
	}
	var typed struct {
		Way            string
		Last, Fallback bool
	}
	args := map[string]any{"round": round, "text": text, "replaces": replaces, "worked": t.browser.typing.worked, "tried": tried}
	err = t.effectWithResult(ctx, "type", args, &typed)
	t.browser.typing.tried, t.browser.typing.fallback = typed.Way, typed.Fallback
	return typed.Last, err
}

// FallbackTyping names the way in which the latest prompt was typed, if the profile's own way has been found wanting.
func (b *Browser) FallbackTyping() string {
	if !b.typing.fallback {
		return ""
	}
	return b.typing.tried
}

// ClearDraft empties the composer if it still holds this draft.
func (t *Tab) ClearDraft(ctx context.Context, draft string) error {
	return t.effect(ctx, "type", map[string]any{"text": "", "replaces": draft})
}

// Commit is the browser's note of one click on Send. It is kept in the site's storage, where it outlives
// a ledger that has lost the round.
type Commit struct {
	Count          int64    `json:"count"`
	Job            string   `json:"job"`
	Request        string   `json:"request,omitempty"` // a hash that finds the job again if it is lost and enqueued anew
	Round          string   `json:"round"`
	ConversationID string   `json:"conversation"`
	NewChat        bool     `json:"newChat"`
	Baseline       Turn     `json:"baseline,omitzero"`
	Peers          []string `json:"peers,omitempty"` // the other lanes of its pool; only the latest note keeps them
}

// Commit clicks Send, in the same page-side call that checks that nothing has changed since the view.
// ready is the view in which the draft was read back; picker, if set, is what the model picker must say.
// Whatever it returns, only a later look's ClickedRound says whether it clicked.
func (t *Tab) Commit(ctx context.Context, view, ready *Snapshot, picker string, note Commit) error {
	args := map[string]any{"document": view.Document, "url": view.URL, "note": note, "chips": ready.Chips, "tools": ready.Tools, "picker": picker}
	t.browser.typing.worked = t.browser.typing.tried
	return t.effect(ctx, "commit", args)
}

// Commits returns all the browser's notes for the fence's lane, oldest first.
func (t *Tab) Commits(ctx context.Context) (notes []Commit, err error) {
	err = t.act(ctx, "commits", nil, &notes)
	return notes, err
}

// NoteConversation adds a new chat's id to the note of the round that started it.
func (t *Tab) NoteConversation(ctx context.Context, round, id string) error {
	return t.act(ctx, "noteConversation", map[string]any{"round": round, "conversation": id}, nil)
}

// Stop presses Stop if the app is answering this turn.
func (t *Tab) Stop(ctx context.Context, turn Turn) error {
	return t.effect(ctx, "stop", map[string]any{"turn": turn})
}

// ForgetStop drops what is known of how a turn ended, since it is being answered anew.
func (t *Tab) ForgetStop(ctx context.Context, turn Turn) error {
	t.records.forget()
	return t.act(ctx, "forgetStop", map[string]any{"turn": turn}, nil)
}

// TurnEnded tells the page that its server is done with a turn, which a truer page showed as ex. A page that
// disagrees is Stale from then on, and its claim to be writing that turn no longer counts.
func (t *Tab) TurnEnded(ctx context.Context, ex *Exchange) error {
	return t.act(ctx, "turnEnded", map[string]any{"turn": ex.Turn, "signature": ex.Signature}, nil)
}
