// Package learn works out a site profile from watching a person send two prompts. It knows how chat pages are
// built in general, and no app in particular.
//
// A Lesson gathers frames, which are copies of the page. The prompts' marker words show where the turns are
// (exchange.go), and each part of the profile is then the cheapest selector that matches the part in every frame
// and nothing else (selector.go, with the prices in trait.go).
package learn

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"cbq/browser"
)

const (
	lookEvery = 150 * time.Millisecond
	// The second answer has ended when the thread has been still for a short time and shows no sign of work, or else for a long one.
	shortStill, longStill = 2 * time.Second, 20 * time.Second
	// fieldWait is how long a page that is loading may take to show a field.
	fieldWait = 5 * time.Second
	// framesKept bounds the frames of one answer.
	framesKept = 32
)

var marker = regexp.MustCompile(`(?i)(maple|otter)[a-z2-7]{6}`)

// Lesson is one sitting with a person.
type Lesson struct {
	// Prompts are what the person is to send, in one new chat.
	Prompts [2]string

	markers [2]string
	tab     *browser.Tab
	heard   *browser.Overheard
	traits  traitCache

	rounds  []*round // those that were sent
	pending *round   // the latest gesture at a draft
	opening *frame   // the first with a field
	empty   *frame   // the latest with no draft
	final   *frame   // the latest
}

// round is the sending of one prompt.
type round struct {
	empty    *frame // the last before it was typed
	sent     *frame // at the gesture that sent it
	composer *node  // in that frame
	text     string // its letters
	before   int    // how often the page showed that text then
	cleared  bool   // the draft has left the composer since
	after    []*frame
	urls     []string // of all the frames after it, kept or not
	alarms   []string // likewise
}

// Begin starts a lesson in a tab, unless its page has no place for a prompt.
func Begin(ctx context.Context, tab *browser.Tab) (*Lesson, error) {
	l := &Lesson{tab: tab, traits: traitCache{}}
	l.markers = [2]string{"maple" + strings.ToLower(rand.Text()[:6]), "otter" + strings.ToLower(rand.Text()[:6])}
	l.Prompts = [2]string{
		"Write two paragraphs about tea, and end with the word " + l.markers[0],
		"Show a *short* `python` code block and a small table, and end with the word " + l.markers[1],
	}
	var err error
	if l.heard, err = tab.Overhear(l.markers[:]...); err != nil {
		return nil, err
	}
	for began := time.Now(); l.final == nil || len(l.final.fields()) == 0; {
		if time.Since(began) > fieldWait {
			l.End(ctx)
			if l.final != nil && slices.ContainsFunc(l.final.nodes, func(n *node) bool { return n.is("iframe") && !n.Unseen }) {
				return nil, errors.New("the page has no chat of its own. If the chat is in a frame, open that frame's address in the tab")
			}
			return nil, errors.New("the page has no chat: there is nowhere to type a prompt. Sign in, and open a new chat")
		}
		if err := l.look(ctx); err != nil {
			return nil, err
		}
	}
	return l, nil
}

// End leaves the page as it was.
func (l *Lesson) End(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	l.tab.EndFrames(ctx)
}

// Watch returns when both prompts are answered. It calls sent with the number of each that it sees go, and gives
// up when a step takes longer than patience.
func (l *Lesson) Watch(ctx context.Context, patience time.Duration, sent func(number int)) error {
	var told int
	var thread string
	for began, moved := time.Now(), time.Now(); ; {
		if err := l.look(ctx); err != nil {
			return err
		}
		for ; told < len(l.rounds); told++ {
			sent(told + 1)
			began = time.Now()
		}
		late := fmt.Errorf("prompt %d did not show as a turn of a chat within %s", told+1, patience)
		if told == len(l.Prompts) {
			var found *chat
			if found, late = l.findChat(); found != nil && found.list.text() != thread {
				thread, moved = found.list.text(), time.Now()
			}
			switch still := time.Since(moved); {
			case errors.Is(late, errNoAnswer[1]):
				moved = time.Now()
			case still > longStill, still > shortStill && !l.atWork():
				return late
			case late == nil:
				late = fmt.Errorf("the second answer did not end within %s", patience)
			}
		}
		if time.Since(began) > patience {
			return late
		}
	}
}

// look takes in the page's latest frames, and waits until there may be more.
func (l *Lesson) look(ctx context.Context) error {
	frames, err := l.tab.Frames(ctx, false)
	switch {
	case !l.tab.Attached():
		err = errors.New("the tab was closed")
	case errors.Is(err, browser.ErrChanged):
		err = nil // a page that is loading, or away to sign in
	}
	for _, copied := range frames {
		if err == nil {
			err = l.take(newFrame(copied))
		}
	}
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(lookEvery):
		return err
	}
}

// take follows the person from frame to frame. A draft was sent if, after a gesture, it left its field and showed in the page.
func (l *Lesson) take(f *frame) error {
	if l.final != nil {
		f.number = l.final.number + 1
	}
	l.final = f
	fields := f.fields()
	if l.opening == nil && fields != nil {
		l.opening = f
	}
	// A field for a title or a setting has had its text all along.
	drafts := filter(fields, func(n *node) bool {
		return letters(*n.Draft) != "" && !slices.ContainsFunc(l.opening.fields(), func(was *node) bool { return *was.Draft == *n.Draft })
	})
	if fields != nil && drafts == nil {
		l.empty = f
	}
	if len(l.rounds) > 0 {
		last(l.rounds).keep(f)
	}
	p := l.pending
	if p != nil {
		p.keep(f)
		p.cleared = p.cleared || drafts == nil
	}
	switch shown := p != nil && strings.Count(f.said(), p.text) > p.before; {
	case shown && p.cleared:
		return l.confirm(p)
	case f.gesture != "" && drafts != nil && !(shown && letters(*drafts[0].Draft) == p.text): // some apps keep the draft until the answer
		composer := cmp.Or(firstOf(drafts, func(n *node) bool { return marker.MatchString(*n.Draft) }), drafts[0])
		text := letters(*composer.Draft)
		l.pending = &round{empty: l.empty, sent: f, composer: composer, text: text, before: strings.Count(f.said(), text)}
	}
	return nil
}

func (l *Lesson) confirm(sent *round) error {
	number := len(l.rounds)
	switch {
	case number == len(l.markers):
		return errors.New("a third prompt was sent. Start again in a new chat, and send only the two")
	case !strings.Contains(sent.text, l.markers[number]):
		return fmt.Errorf("what was sent is not prompt %d: it lacks the word %s. Start again in a new chat", number+1, l.markers[number])
	case number > 0:
		l.rounds[0].after = filter(l.rounds[0].after, func(f *frame) bool { return f.number < sent.sent.number })
	}
	l.rounds, l.pending = append(l.rounds, sent), nil
	return nil
}

// keep adds a frame of the answer, and thins out the later ones of a long answer.
func (r *round) keep(f *frame) {
	if len(r.after) == framesKept {
		at := 0
		r.after = filter(r.after, func(*frame) bool { at++; return at <= framesKept/4 || at%2 == 0 })
	}
	r.after, r.urls = append(r.after, f), slices.Compact(append(r.urls, f.url))
	r.alarms = slices.Compact(slices.Sorted(slices.Values(append(r.alarms, f.alarms...))))
}

// atWork reports whether the page's request is open, or the page shows something that it showed only during the first answer.
func (l *Lesson) atWork() bool {
	if slices.ContainsFunc(l.heard.Posts(), func(r browser.Request) bool { return r.Open }) {
		return true
	}
	looks := func(frames ...*frame) map[string]bool {
		seen := map[string]bool{}
		for _, f := range frames {
			for _, n := range filter(f.nodes, func(n *node) bool { return !n.Hidden && n.Tag != "" }) {
				for _, t := range l.traits.of(n) {
					seen[n.Tag+t.css] = true
				}
				if n.isControl() {
					seen[n.face()] = true
				}
			}
		}
		return seen
	}
	first, second := l.rounds[0], l.rounds[1]
	idle, busy := looks(first.empty, first.sent, second.empty, second.sent), looks(first.after...)
	for look := range looks(l.final) {
		if busy[look] && !idle[look] {
			return true
		}
	}
	return false
}
