package learn

import (
	"errors"
	"regexp"
	"slices"
	"strings"
)

var finishedWord = regexp.MustCompile(`(?i)copy|done|complete|finish`)

// findPartial lists the frames in which an answer is missing, or is not whole.
func (s *study) findPartial() {
	for i, r := range s.rounds {
		whole := len(written(inside(outermost(filter(s.reply(i), s.answer.has))...)))
		reached := 0
		for _, f := range r.after {
			if !s.showsPrompt(f, i) {
				continue
			}
			reply := s.newest(f, i)
			if length := len(written(inside(outermost(filter(reply, s.answer.has))...))); length < whole {
				s.partial, s.unfinished[f] = append(s.partial, f), reply
				if length > reached { // the first moments have many frames, which must not outweigh the rest
					s.growing, reached = append(s.growing, f), length
				}
			}
		}
	}
}

func (s *study) showsPrompt(f *frame, round int) bool {
	users := outermost(filter(f.nodes, s.user.has))
	return users != nil && marker.FindString(letters(last(users).text())) == s.markers[round]
}

func (f *frame) shows(sign *selector) bool {
	return sign != nil && slices.ContainsFunc(shown(f), sign.has)
}

// learnSigns finds how the page shows that an answer is being written, and that it is finished.
func (s *study) learnSigns() error {
	s.findPartial()
	idleShows := func(sign *selector) bool {
		return slices.ContainsFunc(s.idle(), func(f *frame) bool { return f.shows(sign) })
	}
	const stopField = "page.controls.stop"
	stop := s.corpus.known(stopField)
	if s.old == nil || idleShows(stop) || !slices.ContainsFunc(s.nodes, stop.has) {
		if stop = s.findStop(); stop != nil {
			s.writeControl(stopField, "What stops an answer. While it shows, the app is at work.", stop)
		} else {
			s.blankIf(stopField, func(n *node) bool { return slices.Contains(s.idle(), n.frame) })
			s.miss(stopField, "no such control showed while the answers were written")
		}
	}
	inFinal := func(n *node) bool { return n.frame == s.final && (s.list.holds(n) || n.holds(s.list)) }
	s.blankIf("page.thread.writing", inFinal)
	s.blankIf("page.thread.unfinished", func(n *node) bool { return inFinal(n) && n.closest(s.turn.has) != nil })

	// An answer may be drawn a moment after Stop has gone, but not for long.
	guarded := stop != nil && 2*len(filter(s.growing, func(f *frame) bool { return f.shows(stop) })) >= len(s.growing)
	var unfinished []*node
	for _, f := range s.partial {
		if !guarded || f.shows(stop) {
			unfinished = append(unfinished, s.unfinished[f]...)
		}
	}
	marked := true
	s.part("page.thread.finished", "What a turn has once its answer is finished.", func(known *selector) bool {
		return s.each(func(_ int, ex *exchange) bool {
			return slices.ContainsFunc(s.turnOf(ex.body).all(), func(n *node) bool { return known.has(n) && !within(s.users[:]...)(n) })
		}) &&
			(guarded || !slices.ContainsFunc(unfinished, known.has))
	}, func() *selector {
		if mark := s.findMark(unfinished); mark != nil {
			return mark
		}
		marked = false
		if s.assistant.css == "" {
			return &selector{css: s.old.Page.Thread.Assistant}
		}
		return s.assistant
	})
	if guarded {
		return nil
	}
	writing := s.findWriting()
	switch {
	case writing != nil:
		s.write("page.thread.writing", "body:has("+writing.css+")", "What shows that the app is at work.")
	case marked && len(s.growing) > 0:
	case len(s.growing) > 0 && !s.streamed:
		return errors.New("the page shows no sign of whether an answer is finished (page.thread.finished), so cbq could take a part of one for the whole")
	case !s.streamed:
		s.miss("page.thread.writing", "both answers came all at once. If this app can write one bit by bit, learn it again with a slower model")
	}
	return nil
}

// findMark looks for what both finished answers have, and no unfinished one had.
func (s *study) findMark(unfinished []*node) (best *selector) {
	var parts [2][]*node
	for i, ex := range s.exchanges {
		parts[i] = filter(s.turnOf(ex.body).all(), func(n *node) bool {
			return n.Tag != "" && !n.content && !s.sides[i][0].holds(n) && n.closest(func(n *node) bool { return n.is("svg") }) == nil
		})
	}
	// A code block has buttons too, and has them early.
	avoid := slices.Concat(unfinished, filter(s.final.nodes, func(n *node) bool { return n.content || n.closest(s.turn.has) == nil }))
	begun := len(s.growing) > 0
	for _, second := range parts[1] {
		first := firstOf(parts[0], func(n *node) bool {
			return n.shape() == second.shape() && (!n.isControl() || n.face() == second.face())
		})
		// Without an unfinished answer to compare with, only a button is a likely mark.
		if first == nil || !begun && !second.isButton() {
			continue
		}
		if found := s.solve(goal{want: []*node{second, first}, avoid: avoid, hint: finishedWord}); found != nil && found.cost < costPosition {
			best = cheapest(best, found)
		}
	}
	return best
}

// findWriting looks for what the page had whenever an answer was growing, and never had when it was idle.
func (s *study) findWriting() (best *selector) {
	busy := s.growing
	if busy == nil {
		busy = s.partial
	}
	if busy == nil {
		return nil
	}
	var idle []*node
	was := map[string]bool{}
	key := func(n *node) (key string) {
		for _, t := range s.corpus.traits[n.index] {
			if t.cost < costPosition {
				key += t.css
			}
		}
		return key
	}
	for _, f := range s.idle() {
		idle = append(idle, f.nodes...)
		for _, n := range f.nodes {
			was[key(n)] = true
		}
	}
	most := (len(busy) + 1) / 2
	for _, n := range slices.Concat(busy[len(busy)/2].nodes[1:], last(busy).nodes[1:]) {
		if was[key(n)] || n.parent.closest(s.answer.has) != nil && n.isProse() {
			continue
		}
		was[key(n)] = true
		found := s.solve(goal{want: []*node{n}, avoid: idle, plain: true})
		if found == nil {
			found = s.solve(goal{want: []*node{n}, avoid: idle})
		}
		if found == nil || strings.Contains(found.css, ":has(") { // which cannot stand inside another
			continue
		}
		if count := len(filter(busy, func(f *frame) bool { return slices.ContainsFunc(f.nodes, found.has) })); count > most || count == most && cheapest(best, found) == found {
			best, most = found, count
		}
	}
	return best
}
