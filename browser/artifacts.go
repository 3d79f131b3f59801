package browser

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/page"

	"cbq/browser/internal/markdown"
	"cbq/tasks"
)

// Holdings is what an answer holds besides its text.
type Holdings struct {
	Links     []Link
	Images    []Image
	Downloads []string // their labels
}

// Link is a link or a citation in an answer.
type Link = markdown.Link

// Image is a picture in an answer.
type Image struct {
	Label, URL string
	Loaded     bool
}

// Holdings lists what the answer to a turn holds. It gives the images, at least this many, some time to load.
func (t *Tab) Holdings(ctx context.Context, turn Turn, images int) (*Holdings, error) {
	profile := t.browser.profile
	if err := t.act(ctx, "loadImages", map[string]any{"turn": turn}, nil); err != nil {
		return nil, err
	}
	var seen struct {
		Holdings
		HTML []string
	}
	err := t.until(ctx, profile.Timing.Load, func() (bool, error) {
		err := t.call(ctx, "artifacts", map[string]any{"turn": turn}, &seen)
		return len(seen.Images) >= images && !slices.ContainsFunc(seen.Images, func(image Image) bool { return !image.Loaded }), err
	})
	if err != nil {
		return nil, err
	}
	for _, html := range seen.HTML {
		document, err := profile.Converter.Convert(html)
		if err != nil && !errors.Is(err, markdown.ErrDiagram) {
			return nil, troublef(tasks.CodeAnswerUnreadable, "The answer's links cannot be read: %v.", err)
		}
		seen.Links = append(seen.Links, document.Links...)
	}
	return &seen.Holdings, nil
}

// ImageBytes returns the file that the page loaded for an image, from the browser's memory.
func (t *Tab) ImageBytes(ctx context.Context, image Image) ([]byte, error) {
	if !image.Loaded {
		return nil, errors.New("the page did not load it in time")
	}
	resource, err := send(ctx, t, page.GetResourceContent, page.GetResourceContentParams{FrameID: cdp.FrameID(t.id), URL: image.URL})
	if err != nil {
		return nil, fmt.Errorf("the browser does not have it: %w", err)
	}
	return resource.Content, nil
}

// WholeMarkdown is Exchange.Markdown for a finished answer, even one with code of which the page draws only a part
// at a time. It scrolls through such code, and then back.
func (t *Tab) WholeMarkdown(ctx context.Context, ex *Exchange) (string, error) {
	profile := t.browser.profile
	text, partial := ex.Markdown(profile)
	if partial == nil {
		return text, nil
	}
	defer func() { _ = t.call(ctx, "rollBack", nil, nil) }() // a page that has gone has nothing to put back
	var whole Exchange
	err := t.until(ctx, profile.Timing.Load, func() (bool, error) {
		err := t.act(ctx, "unroll", map[string]any{"turn": ex.Turn}, &whole.HTML)
		return whole.HTML != nil, err
	})
	switch {
	case err != nil:
		return "", err
	case whole.HTML == nil:
		return "", partial
	}
	return whole.Markdown(profile)
}
