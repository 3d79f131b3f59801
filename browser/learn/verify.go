package learn

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"cbq/browser"
	"cbq/browser/site"
)

// Verify has the driver itself read the lesson's chat, in a tab that was attached with the learned profile.
func (l *Lesson) Verify(ctx context.Context, tab *browser.Tab, profile *site.Profile) error {
	view, err := tab.Snapshot(ctx, browser.Query{Text: true, HTML: true})
	switch {
	case err != nil:
		return err
	case view.Composers > 1 || view.Sends > 1:
		return errors.New("the page matches two ways: it has more than one composer or Send control")
	case view.Composers == 0:
		return errors.New("it finds no composer (page.composers)")
	case view.Generating:
		return errors.New("it takes the app to be still at work (page.controls.stop, page.thread.writing)")
	case len(view.Exchanges) != len(l.rounds):
		return fmt.Errorf("it finds %d exchanges in place of %d (page.thread.user)", len(view.Exchanges), len(l.rounds))
	}
	for i, ex := range view.Exchanges {
		answer, err := ex.Markdown(profile)
		switch {
		case err != nil:
			return err
		case letters(ex.Prompt) != l.rounds[i].text:
			return fmt.Errorf("it does not read prompt %d as it was typed (page.thread.prompt)", i+1)
		case strings.TrimSpace(answer) == "":
			return fmt.Errorf("it finds no text in answer %d (page.thread.answer)", i+1)
		case !ex.Finished:
			return fmt.Errorf("it does not take answer %d for finished (page.thread.finished)", i+1)
		}
	}
	return nil
}
