package learn

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var (
	sendWord = regexp.MustCompile(`(?i)send|submit|arrow[-_]?up|paper[-_]?plane`)
	stopWord = regexp.MustCompile(`(?i)stop|cancel|abort|interrupt|square`)
	// passing matches the classes that a control has while it is pointed at or pressed.
	passing = regexp.MustCompile(`(?i) \S*(hover|focus|pressed|ripple|--active)\S*`)
)

func ambiguous(part, field string) error {
	return fmt.Errorf("the page matches two ways: nothing tells its %s from another (%s), and cbq will not guess", part, field)
}

// face is what a person sees of a control. It leaves out what changes as the mouse comes by.
func (n *node) face() string {
	parts := []string{n.label(), n.Attrs["title"], n.Attrs["type"], n.Attrs["data-testid"], n.Attrs["value"]}
	for _, one := range n.all() {
		if !one.Hidden && (one == n || one.parent == n || one.is("svg", "path", "rect", "use", "img", "i")) {
			parts = append(parts, passing.ReplaceAllString(one.shape(), ""), one.Attrs["d"], one.Attrs["href"], one.Attrs["src"])
		}
	}
	return strings.Join(parts, "|")
}

func (n *node) called(word *regexp.Regexp) bool {
	return slices.ContainsFunc(n.all(), func(n *node) bool { return word.MatchString(n.names() + " " + n.Text) })
}

func (f *frame) controls() []*node {
	return filter(f.nodes, func(n *node) bool { return n.isControl() && !n.Hidden })
}

func shown(frames ...*frame) (nodes []*node) {
	for _, f := range frames {
		nodes = append(nodes, filter(f.nodes, func(n *node) bool { return !n.Hidden })...)
	}
	return nodes
}

// idle lists the frames in which the app was surely not at work.
func (s *study) idle() []*frame {
	return []*frame{s.rounds[0].empty, s.rounds[0].sent, s.rounds[1].sent, s.final}
}

// isOnly reports whether a selector finds each of some nodes, and nothing else in its frame.
func isOnly(found *selector, nodes ...*node) bool {
	return !slices.ContainsFunc(nodes, func(n *node) bool { return !slices.Equal(filter(shown(n.frame), found.has), []*node{n}) })
}

func (s *study) learnComposer() error {
	fields := []*node{s.rounds[0].composer, s.rounds[1].composer}
	known := s.corpus.known("page.composers")
	if s.old != nil && isOnly(known, fields...) {
		s.composer = known
		return nil
	}
	avoid := shown(fields[0].frame, fields[1].frame)
	solve := func(want ...*node) *selector {
		strict := goal{want: want, avoid: avoid}
		for _, field := range want { // it must be found while it is empty, too
			strict.want = slices.Concat(strict.want, s.selves[field.ID])
		}
		return s.solve(strict)
	}
	if s.composer = solve(fields...); s.composer == nil {
		s.composer = either(solve(fields[0]), solve(fields[1])) // a new chat may have a composer of its own
	}
	if s.composer == nil || !isOnly(s.composer, fields...) {
		return ambiguous("composer", "page.composers")
	}
	if s.old != nil && slices.ContainsFunc(s.nodes, known.has) {
		for name := range s.old.Page.Composers {
			s.write("page.composers."+name+".css", "", "It matches something else now.")
		}
	}
	if fields[1].is("input") {
		s.miss("prompts of more than one line", "the composer has only one, so cbq will refuse them")
	}
	s.write("page.composers.learned.css", s.composer.css, "Where prompts are typed.")
	s.write("page.composers.learned.insert", s.wayToType(fields[1]), "The way of typing to try first.")
	return nil
}

func (s *study) wayToType(field *node) string {
	escaped := strings.Contains(s.exchanges[1].prompt.text(), `\*`)
	for _, post := range s.heard.Posts() {
		escaped = escaped || strings.Contains(string(post.Body), `\\*short`)
	}
	switch {
	case field.is("textarea", "input"):
		return "value"
	case escaped, slices.ContainsFunc(field.all(), func(n *node) bool { return n.has("data-prompt-literal-paste") }):
		return "paste-literal"
	case slices.ContainsFunc(field.kids, func(n *node) bool { return n.is("p") }):
		return "paste-paragraphs"
	}
	return "paste-text"
}

// distance counts the levels from a frame's composer up to where a node branches off.
func (s *study) distance(n *node) int {
	fields := filter(n.frame.nodes, s.composer.has)
	if fields == nil {
		return n.depth
	}
	return fields[0].depth - around(fields[0], n).depth
}

// nearby is the distance within which a control belongs to the composer.
const nearby = 6

// sendOf returns the control that sent a round's prompt or, after Enter, the one that surely would have. It may be nil.
func (s *study) sendOf(r *round, clicked *node) *node {
	if targets := filter(r.sent.nodes, func(n *node) bool { return n.Target && !n.typed }); targets != nil {
		if control := targets[0].closest((*node).isControl); control != nil {
			return control
		}
		return targets[0].closest(func(n *node) bool { return n.closest(func(n *node) bool { return n.is("svg") }) == nil })
	}
	var best *node
	most, tied := 0, false
	for _, n := range r.sent.controls() {
		if n.disabled() || s.distance(n) > nearby || n.closest(s.turn.has) != nil {
			continue
		}
		woke := !slices.ContainsFunc(r.empty.controls(), func(was *node) bool { return was.face() == n.face() && !was.disabled() })
		score := 0
		for points, earned := range []bool{1: n.Attrs["type"] == "submit", 2: woke, 3: n.called(sendWord), 8: clicked != nil && clicked.face() == n.face()} {
			if earned {
				score += points
			}
		}
		if tied = score == most || tied && score < most; score > most {
			best, most = n, score
		}
	}
	if tied || most < 3 {
		return nil
	}
	return best
}

func (s *study) learnSend() error {
	const field = "page.controls.send"
	first := s.sendOf(s.rounds[0], nil)
	sends := []*node{nil, s.sendOf(s.rounds[1], first)}
	sends[0] = s.sendOf(s.rounds[0], sends[1])
	if sends = filter(sends, func(n *node) bool { return n != nil }); sends == nil {
		return s.learnEnter()
	}
	s.sends = sends
	for _, send := range sends {
		if len(filter(send.frame.controls(), func(n *node) bool { return n.face() == send.face() && n.lineage() == send.lineage() })) > 1 {
			return ambiguous("Send control", field)
		}
	}
	s.blankIf("page.controls.voice", func(n *node) bool { return slices.Contains(sends, n) })
	if s.old != nil && isOnly(s.corpus.known(field), sends...) {
		return nil
	}
	// It may look the same, but for being disabled, in other frames. A voice button or Stop in its place does not.
	others := filter(shown(s.frames...), func(n *node) bool {
		return !n.isControl() || !slices.ContainsFunc(sends, func(send *node) bool {
			return n.frame != send.frame && (n.face() == send.face() || n.label() == send.label() && n.parent.lineage() == send.parent.lineage() && n.disabled())
		})
	})
	solve := func(want ...*node) *selector {
		g := goal{want: want, avoid: others, hint: sendWord, captioned: true, placed: true}
		if found := s.solve(g); found != nil && isOnly(found, want...) {
			return found
		}
		g.avoid = shown(want[0].frame, last(want).frame)
		return s.solve(g)
	}
	ways := []*selector{solve(sends...)}
	if ways[0] == nil {
		ways = []*selector{solve(sends[0]), solve(last(sends))}
	}
	if slices.Contains(ways, nil) || !isOnly(either(ways...), sends...) {
		return ambiguous("Send control", field)
	}
	s.writeControl(field, "What sends a prompt.", ways...)
	return nil
}

// learnEnter is for a page on which no control was seen to send.
func (s *study) learnEnter() error {
	const field = "page.controls.send"
	if known := s.corpus.known(field); s.old != nil && s.each(func(i int, _ *exchange) bool { return len(filter(s.rounds[i].sent.nodes, known.has)) == 1 }) {
		return nil
	}
	if s.rounds[0].sent.gesture != "enter" || s.rounds[1].sent.gesture != "enter" || s.composer.css == "" {
		return errors.New("cbq could not tell what sends a prompt (page.controls.send). Start again, and click the Send button")
	}
	s.writeControl(field, "No button was seen to send. This is the composer, so cbq presses Enter in it.", s.composer)
	return nil
}

// findStop looks for the control that shows only while the app is at work.
func (s *study) findStop() *selector {
	idle := map[string]bool{}
	for _, f := range s.idle() {
		for _, n := range f.controls() {
			idle[n.face()] = true
		}
	}
	seen := map[string][]*node{}
	var faces []string
	for _, f := range slices.Concat(s.rounds[0].after, s.rounds[1].after) {
		for _, n := range f.controls() {
			if face := n.face(); !idle[face] && !n.disabled() {
				if seen[face] = append(seen[face], n); len(seen[face]) == 1 {
					faces = append(faces, face)
				}
			}
		}
	}
	var best []*node
	most := 0.0
	for _, face := range faces {
		stops := seen[face]
		n, score := stops[0], 0.0
		inPlace := slices.ContainsFunc(s.sends, func(send *node) bool { return send.ID == n.ID || send.parent.ID == n.parent.ID })
		near := s.distance(n) <= nearby && n.closest(s.turn.has) == nil && !around(append(filter(n.frame.nodes, s.composer.has), n)...).holds(firstOf(n.frame.nodes, s.turn.has))
		for points, earned := range []bool{2: near, 3: n.called(stopWord), 4: inPlace} {
			if earned {
				score += float64(points)
			}
		}
		if score > 0 && (len(s.partial) == 0 || n.called(stopWord) || slices.ContainsFunc(stops, func(n *node) bool { return slices.Contains(s.partial, n.frame) })) {
			if score += float64(len(stops)) / framesKept; score > most {
				best, most = stops, score
			}
		}
	}
	if best == nil {
		return nil
	}
	var frames []*frame
	for _, n := range best {
		frames = append(frames, n.frame)
	}
	return s.solve(goal{want: best, avoid: shown(slices.Concat(frames, s.idle())...), hint: stopWord, captioned: true})
}
