package learn

import (
	"errors"
	"regexp"
	"slices"
	"strings"
)

var bodyWord = regexp.MustCompile(`(?i)markdown|prose|content`)

// newest lists the nodes of a frame's last exchange that lie outside the prompt, as the driver reads them. It is
// empty unless that exchange is the round's.
func (s *study) newest(f *frame, round int) (reply []*node) {
	for _, turn := range slices.Backward(outermost(filter(f.nodes, s.turn.has))) {
		users := filter(turn.all(), s.user.has)
		reply = append(filter(turn.all(), func(n *node) bool { return !within(users...)(n) }), reply...)
		if users != nil && strings.Contains(letters(users[0].text()), s.markers[round]) {
			return reply
		} else if users != nil {
			break
		}
	}
	return nil
}

// reply is newest for either exchange of the final frame.
func (s *study) reply(i int) []*node {
	ex := s.exchanges[i]
	turns := slices.Compact([]*node{s.turnOf(ex.prompt), s.turnOf(ex.body)})
	return filter(inside(turns...), func(n *node) bool { return !s.users[i].holds(n) })
}

// written is the text that the converter would keep of some nodes.
func written(nodes []*node) string {
	return letters(join(filter(nodes, func(n *node) bool {
		return n.closest(func(n *node) bool { return n.is("button", "svg") }) == nil
	})))
}

func (s *study) learnAnswer() error {
	bodies := s.chains(func(i int, ex *exchange) []*node {
		chain := ex.body.climb(func(n *node) bool {
			return s.sides[i][1].holds(n) && s.turnOf(ex.body).holds(n) && written(n.all()) == written(ex.body.all())
		})
		if s.each(func(_ int, ex *exchange) bool { return len(ex.body.kids) == 1 }) { // the lowest may be drawn for each block
			chain = filter(chain, func(n *node) bool { return n == ex.body || substance(n) == substance(ex.body) && n != s.turnOf(n) })
			slices.Reverse(chain)
		}
		return chain
	})
	s.answer = s.part("page.thread.answer", "The body of an answer.", func(answer *selector) bool {
		return s.each(func(i int, ex *exchange) bool {
			found := outermost(filter(s.reply(i), answer.has))
			return !slices.ContainsFunc(ex.content, func(n *node) bool { return !within(found...)(n) }) &&
				!slices.ContainsFunc(ex.chrome, func(n *node) bool { return within(found...)(n) && !ex.body.holds(n) && !n.Unseen })
		})
	}, func() *selector {
		exempt := func(n *node) bool { return s.earlier(n) || within(s.users[:]...)(n) }
		solve := func(p pair) *selector { return s.lasting(p[:], bodyWord, exempt, nil) }
		if found := s.choose(bodies, solve); found != nil {
			return found
		}
		// One answer may be a single block, in a wrapper that the other has for each of its blocks.
		return s.choose(s.chains(func(_ int, ex *exchange) []*node { return filter(s.side(ex.body), s.turnOf(ex.body).holds) }), solve)
	})
	if s.answer == nil {
		return errors.New("nothing in the page's markup tells an answer from the rest (page.thread.answer)")
	}
	for i := range s.exchanges {
		s.bodies = append(s.bodies, outermost(filter(s.reply(i), s.answer.has))...)
	}
	// An app that does not draw Markdown shows the model's line breaks and signs as they came.
	drawn := slices.ContainsFunc(s.bodies, func(body *node) bool {
		return slices.ContainsFunc(body.all()[1:], func(n *node) bool {
			return n.isProse() || n.is("code", "em") || n.is("div") && slices.ContainsFunc(s.exchanges[1].content, n.holds)
		})
	})
	if !drawn && slices.ContainsFunc(inside(s.bodies...), func(n *node) bool { return n.is("br") || strings.Contains(strings.TrimSpace(n.Text), "\n") }) {
		if s.old == nil || !s.old.Markdown.Verbatim {
			s.write("markdown.verbatim", true, "Answers are shown as the model wrote them.")
		}
		s.learnDrop(nil)
	} else {
		s.learnDrop(s.learnCode())
	}
	return nil
}

// plainly solves for a part of the answers' bodies, in a way that the Markdown converter understands.
func (s *study) plainly(want ...*node) *selector {
	found := s.solve(goal{want: want, plain: true, avoid: filter(inside(s.bodies...), func(n *node) bool {
		return !within(want...)(n) && !slices.ContainsFunc(want, func(one *node) bool { return one.lineage() == n.lineage() && n.has("class") })
	})})
	if found != nil && (found.css == "div" || found.css == "span") {
		return nil
	}
	return found
}

// learnCode finds how a code block is drawn, and returns the blocks with their headers.
func (s *study) learnCode() (blocks []*node) {
	codes := outermost(filter(inside(s.bodies...), func(n *node) bool {
		return (n.is("pre") || n.Code && (!n.isInline() || n.text() == n.block().text())) && letters(n.text()) != "" && !slices.Contains(s.bodies, n)
	}))
	if codes == nil {
		s.miss("markdown.code_block", "no answer had a code block")
		return nil
	}
	// A header is a few words, such as the language, in a wrapper that holds no other part of the answer.
	const longestHeader = 40
	var header, block *node
	for _, code := range codes {
		block, header = code, nil
		for _, n := range code.climb(func(n *node) bool { return !n.isProse() && !slices.Contains(s.bodies, n) })[1:] {
			beside := filter(n.all(), func(n *node) bool { return !code.holds(n) && !n.holds(code) })
			if len(written(beside)) > longestHeader || slices.ContainsFunc(beside, (*node).isProse) || block != code {
				break
			}
			if written(beside) != "" {
				block = n
			}
		}
		blocks = append(blocks, block)
	}
	code := last(codes)
	body := code
	if inner := filter(code.all(), func(n *node) bool { return n.is("code") }); inner != nil {
		body = inner[0]
	} else if inner := filter(code.all(), func(n *node) bool {
		return n.Code && !n.isInline() && 2*len(n.text()) > len(code.text()) && len(n.kids) > 1
	}); len(inner) > 0 && inner[len(inner)-1] != code {
		body = last(inner)
	}
	for _, n := range block.all() {
		if header == nil && n.Tag != "" && !n.holds(body) && !body.holds(n) && written(n.all()) != "" {
			header = n
		}
	}
	learn := func(field, why string, part *node) {
		if s.part(field, why, func(known *selector) bool { return known.has(part) }, func() *selector {
			found := s.plainly(part)
			if found != nil && part == block && found.cost >= costUtility && body.is("code") {
				found.css += ":has(code)" // a table may have the same frame
			}
			return found
		}) == nil {
			s.miss(field, "nothing in its markup tells it from the rest of an answer")
		}
	}
	if !block.is("pre") {
		learn("markdown.code_block", "A code block with its header.", block)
	}
	if !body.is("code", "pre") && body != block {
		learn("markdown.code_body", "The code in a block.", body)
	}
	if lines := filter(body.kids, func(n *node) bool { return n.is("div") }); len(lines) > 1 && len(lines) == len(body.kids) {
		learn("markdown.code_line", "A line of code.", lines[0])
	}
	named := slices.ContainsFunc(body.climb(block.holds), func(n *node) bool { return n.has("data-language") || strings.Contains(n.Attrs["class"], "language-") })
	if header != nil && !named {
		learn("markdown.code_header", "The part of a block that names its language.", header)
	}
	return blocks
}

// learnDrop finds what the page puts inside every answer's body.
func (s *study) learnDrop(codeBlocks []*node) {
	chrome := slices.Concat(s.exchanges[0].chrome, s.exchanges[1].chrome)
	extras := outermost(filter(inside(s.bodies...), func(n *node) bool {
		texts := filter(n.all(), func(n *node) bool { return written([]*node{n}) != "" })
		prose := n.closest(func(n *node) bool { return n.isProse() && !slices.Contains(s.bodies, n) })
		said := within(s.bodies...)(prose) || slices.ContainsFunc(n.all(), (*node).isProse) && !n.isMusing()
		return n.Tag != "" && texts != nil && !said && !within(codeBlocks...)(n) && !slices.Contains(s.bodies, n) &&
			!slices.ContainsFunc(texts, func(text *node) bool { return !slices.Contains(chrome, text) })
	}))
	if extras == nil {
		return
	}
	const field = "markdown.drop"
	drop := s.part(field, "What the page adds to an answer.", func(known *selector) bool {
		return !slices.ContainsFunc(extras, func(n *node) bool { return n.closest(known.has) == nil })
	}, func() *selector {
		var found []*selector
		for _, extra := range extras {
			one := s.plainly(filter(extras, func(n *node) bool { return n.lineage() == extra.lineage() })...) // each answer has its own
			if one == nil {
				one = s.plainly(extra)
			}
			if extra.isInline() && !extra.has("class") { // the answer's own emphasis must not go with it
				if one = s.plainly(extra.parent); one == nil || extra != extra.parent.kids[0] {
					return nil
				}
				one.css += " > " + extra.Tag + ":first-child"
			}
			found = append(found, one)
		}
		return either(found...)
	})
	if drop == nil {
		s.miss(field, "answers will include words of the page's own, such as "+quote(strings.TrimSpace(extras[0].text())))
	}
}
