package learn

import (
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"
)

var (
	userWord      = regexp.MustCompile(`(?i)user|human|mine|\bme\b|\bsent\b|outgoing|-end\b|right|reverse`)
	assistantWord = regexp.MustCompile(`(?i)assistant|bot\b|\bai\b|theirs|received|incoming`)
)

var errRoles = errors.New("nothing in the page's markup tells your turns from the others (page.thread.user)")

// pair has a node of each exchange.
type pair [2]*node

// chains has, for each exchange, the nodes that could stand for one part, the likeliest first.
type chains [2][]*node

func (s *study) chains(of func(i int, ex *exchange) []*node) chains {
	return chains{of(0, &s.exchanges[0]), of(1, &s.exchanges[1])}
}

// choose finds the cheapest selector for a node of each chain. It favours those that come first.
func (s *study) choose(c chains, solve func(pair) *selector) *selector {
	for _, level := range []bool{true, false} { // the newest exchange may have a wrapper of its own
		var best *selector
		for i, first := range c[0] {
			for _, second := range c[1] {
				if first.Tag != second.Tag || level != (first.depth == second.depth) {
					continue
				}
				if found := solve(pair{first, second}); found != nil {
					found.cost += 0.5 * float64(i)
					best = cheapest(best, found)
				}
			}
		}
		if best != nil {
			return best
		}
	}
	return nil
}

// lasting solves for a part of the final frame that may hold more matches. If it can, the selector also matches
// the part in the frames before, and none of rather.
func (s *study) lasting(want []*node, hint *regexp.Regexp, exempt func(*node) bool, rather []*node) *selector {
	g := goal{want: want, hint: hint, placed: true, avoid: filter(s.final.nodes, func(n *node) bool { return !within(want...)(n) && !exempt(n) })}
	strict := g
	for _, n := range want {
		strict.want = slices.Concat(strict.want, filter(s.selves[n.ID], func(self *node) bool { return letters(self.text()) != "" }))
	}
	strict.avoid = slices.Concat(g.avoid, rather)
	found := s.solve(g)
	if found == nil {
		return nil
	}
	found.cost += costLabel // for not holding throughout
	return cheapest(s.solve(strict), found)
}

func (s *study) earlier(n *node) bool {
	return s.list.holds(n) && n.end <= s.exchanges[0].prompt.at && !n.holds(s.exchanges[0].prompt) && !s.sides[0][0].holds(n)
}

// substance is equal for an element and a mere wrapper of it.
func substance(n *node) [2]int {
	return [2]int{len(n.text()), len(filter(n.all(), (*node).isButton))}
}

// wrappers keeps the top of a chain, and the nodes that it merely wraps.
func wrappers(chain []*node) []*node {
	return filter(chain, func(n *node) bool { return substance(n) == substance(last(chain)) })
}

// side lists a part of an exchange with its ancestors, as far as they hold none of the other three parts.
func (s *study) side(part *node) []*node {
	return part.climb(func(n *node) bool {
		return !slices.ContainsFunc(s.exchanges[:], func(ex exchange) bool {
			return ex.prompt != part && n.holds(ex.prompt) || ex.body != part && n.holds(ex.body)
		})
	})
}

func (s *study) learnTurns() error {
	for i, ex := range s.exchanges {
		s.sides[i] = pair{last(s.side(ex.prompt)), last(s.side(ex.body))}
		for _, n := range slices.Concat(ex.prompt.all()[1:], ex.body.all()[1:]) {
			n.content = true
		}
	}
	fits := func(turn *selector) bool {
		turns := outermost(filter(s.final.nodes, turn.has))
		return s.each(func(i int, ex *exchange) bool {
			other := s.exchanges[1-i]
			return within(turns...)(ex.prompt) && within(turns...)(ex.body) &&
				!slices.ContainsFunc(turns, func(n *node) bool { return n.holds(ex.body) && n.holds(other.prompt) })
		})
	}
	s.turn = s.part("page.thread.turn", "A turn, or a prompt together with its answer.", fits, s.findTurn)
	if s.turn == nil {
		return errors.New("nothing in the page's markup tells a turn from the rest (page.thread.turn)")
	}
	return nil
}

func (s *study) findTurn() *selector {
	solve := func(p pair) *selector { return s.lasting(p[:], nil, s.earlier, nil) }
	if s.each(func(_ int, ex *exchange) bool { return around(ex.prompt, ex.body) != s.list }) {
		return s.choose(s.chains(func(_ int, ex *exchange) []*node {
			return wrappers(around(ex.prompt, ex.body).climb(func(n *node) bool { return n != s.list }))
		}), solve)
	}
	users := s.chains(func(_ int, ex *exchange) []*node { return wrappers(s.side(ex.prompt)) })
	answers := s.chains(func(_ int, ex *exchange) []*node { return wrappers(s.side(ex.body)) })
	both := s.choose(users, func(p pair) *selector {
		return s.choose(answers, func(q pair) *selector {
			if p[0].depth != q[0].depth {
				return nil
			}
			return s.lasting(slices.Concat(p[:], q[:]), nil, s.earlier, nil)
		})
	})
	return cheapest(both, either(s.choose(users, solve), s.choose(answers, solve)))
}

// turnOf returns the turn that holds a node of the final frame.
func (s *study) turnOf(n *node) *node {
	return last(filter(n.climb(func(*node) bool { return true }), s.turn.has))
}

// roleChains lists the nodes that could stand for a message. If the page has the message's id, they hold it.
func (s *study) roleChains(part func(*exchange) *node, ids [2]string) chains {
	return s.chains(func(i int, ex *exchange) []*node {
		chain := filter(s.side(part(ex)), s.turnOf(part(ex)).holds)
		if holders := filter(chain, func(n *node) bool { return len(attributesWith(n.all(), ids[i])) > 0 }); holders != nil {
			chain = holders
		}
		slices.Reverse(chain) // what lies deeper may turn up in the other side's messages too
		return chain
	})
}

func (s *study) learnRoles() error {
	turns := inside(outermost(filter(s.final.nodes, s.turn.has))...)
	s.user = s.part("page.thread.user", "Your message.", func(user *selector) bool {
		found := outermost(filter(turns, user.has))
		return len(found) >= 2 && s.each(func(i int, ex *exchange) bool {
			return found[len(found)-2+i].holds(ex.prompt) && !within(found...)(ex.body)
		})
	}, func() *selector {
		// An answer that has only begun must not pass for a prompt.
		begun := filter(s.nodes, func(n *node) bool {
			return n.frame != s.final && n.closest(s.turn.has) != nil && !within(s.sides[0][0], s.sides[1][0])(last(s.selves[n.ID])) && !marker.MatchString(n.text())
		})
		return s.choose(s.roleChains(func(ex *exchange) *node { return ex.prompt }, s.promptIDs), func(p pair) *selector {
			return s.lasting(p[:], userWord, s.earlier, slices.Concat(begun, filter(s.final.nodes, s.earlier)))
		})
	})
	if s.user == nil {
		return errRoles
	}
	found := outermost(filter(turns, s.user.has))
	if len(found) != len(s.users) {
		return errors.New("the chat had earlier turns. Start again in a new one")
	}
	s.users = pair(found)
	s.blankIf("page.thread.user_turn", func(n *node) bool { return n.holds(s.exchanges[0].body) && s.turn.has(n) })

	s.assistant = s.part("page.thread.assistant", "The model's message.", func(assistant *selector) bool {
		return s.each(func(_ int, ex *exchange) bool {
			return slices.ContainsFunc(s.turnOf(ex.body).all(), func(n *node) bool { return assistant.has(n) && (n.holds(ex.body) || ex.body.holds(n)) })
		})
	}, func() *selector {
		return s.choose(s.roleChains(func(ex *exchange) *node { return ex.body }, s.answerIDs), func(p pair) *selector { return s.lasting(p[:], assistantWord, s.earlier, nil) })
	})
	if s.assistant == nil {
		return errors.New("nothing in the page's markup tells the model's turns from the rest (page.thread.assistant)")
	}
	return nil
}

// learnPrompt finds how to read a prompt back from its turn.
func (s *study) learnPrompt() error {
	parts := func(prompt *selector, i int) []*node {
		if found := outermost(filter(s.users[i].all()[1:], prompt.has)); found != nil {
			return found
		}
		return []*node{s.users[i]}
	}
	reads := func(prompt, noise *selector) bool {
		return s.each(func(i int, _ *exchange) bool {
			kept := filter(inside(parts(prompt, i)...), func(n *node) bool { return !within(filter(s.users[i].all()[1:], noise.has)...)(n) })
			return letters(join(kept)) == s.rounds[i].text
		})
	}
	none := &selector{set: s.setOf(nil)}
	prompt := s.part("page.thread.prompt", "The text of your message.", func(prompt *selector) bool {
		return reads(prompt, s.corpus.known("page.thread.prompt_noise"))
	}, func() *selector {
		found := s.choose(s.chains(func(i int, ex *exchange) []*node {
			chain := ex.prompt.climb(func(n *node) bool { return letters(n.text()) == letters(ex.prompt.text()) })
			// A longer prompt may have more than one paragraph.
			return filter(chain, func(n *node) bool {
				return s.users[i].holds(n) && n != s.users[i] && (!n.isProse() || n == last(chain))
			})
		}), func(p pair) *selector {
			return s.solve(goal{want: p[:], placed: true, avoid: filter(inside(s.users[:]...), func(n *node) bool { return !within(p[:]...)(n) })})
		})
		return cheapest(found, &selector{set: none.set, cost: 2 * costPosition})
	})
	noise := s.part("page.thread.prompt_noise", "What is no part of that text.", func(noise *selector) bool { return reads(prompt, noise) }, func() *selector {
		found := []*selector{{css: "button", set: s.matching(term{trait: trait{css: "button"}})}}
		for i := range s.users {
			said := inside(parts(prompt, i)...)
			for _, extra := range outermost(filter(said, func(n *node) bool {
				rest := letters(join(filter(said, func(other *node) bool { return !n.holds(other) })))
				return n.Tag != "" && letters(n.text()) != "" && strings.Contains(rest, s.rounds[i].text)
			})) {
				if known := either(found...); known != nil && written(filter(extra.all(), func(n *node) bool { return n.closest(known.has) == nil })) != "" {
					found = append(found, s.solve(goal{want: []*node{extra}, placed: true, avoid: filter(said, func(n *node) bool { return !extra.holds(n) })}))
				}
			}
		}
		return either(found...)
	})
	if noise == nil || !reads(prompt, noise) {
		return errors.New("the page adds words to a prompt that cbq cannot tell from it (page.thread.prompt)")
	}
	typed, shown := *s.rounds[1].composer.Draft, s.exchanges[1].prompt.text()
	drawn := strings.Count(shown, "*")+strings.Count(shown, "`") < strings.Count(typed, "*")+strings.Count(typed, "`") ||
		slices.ContainsFunc(s.exchanges[1].prompt.all(), func(n *node) bool { return n.is("em", "code") })
	if drawn && (s.old == nil || !s.old.Page.Thread.PromptMarkdown) {
		s.write("page.thread.prompt_markdown", true, "Prompts are drawn as Markdown.")
	}
	return nil
}

// attributesWith names the attributes that hold an id.
func attributesWith(nodes []*node, id string) (names []string) {
	for _, n := range nodes {
		for _, name := range slices.Sorted(maps.Keys(n.Attrs)) {
			if slices.Contains(strings.Fields(n.Attrs[name]), id) && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

// learnIDs trusts only the ids that the page's own requests had. Any other may not outlast a reload.
func (s *study) learnIDs() {
	var inMessage, onTurn []string
	for _, name := range attributesWith(s.users[1].all(), s.promptIDs[1]) {
		answer := filter(inside(filter(s.turnOf(s.exchanges[1].body).all(), s.assistant.has)...), func(n *node) bool { return n.has(name) })
		if answer == nil || s.answerIDs[1] == "" || slices.Contains(attributesWith(answer, s.answerIDs[1]), name) {
			inMessage = append(inMessage, name)
		}
	}
	onTurn = attributesWith([]*node{s.turnOf(s.users[1])}, s.promptIDs[1])
	if s.old != nil {
		old := s.old.Page.Thread
		holdsID := func(name string) bool {
			if s.promptIDs[1] != "" {
				return slices.Contains(inMessage, name) || name == old.TurnMessageID && slices.Contains(onTurn, name)
			}
			return slices.ContainsFunc(s.turnOf(s.users[1]).all(), func(n *node) bool { return n.has(name) })
		}
		if old.Whole || slices.ContainsFunc(old.MessageIDs, holdsID) || holdsID(old.TurnMessageID) {
			return
		}
	}
	switch {
	case inMessage != nil:
		s.write("page.thread.message_ids", inMessage, "The attributes that hold a message's id.")
	case onTurn != nil:
		s.write("page.thread.turn_message_id", onTurn[0], "The attribute of a turn that holds its prompt's id.")
	default:
		s.write("page.thread.whole", true, "Turns have no ids that cbq could confirm, so each is known by all the prompts up to it.")
	}
}
