package learn

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"
	"regexp"
	"slices"
	"strings"
)

// set has a bit for each node of a corpus.
type set []uint64

func (s set) add(n *node)      { s[n.index/64] |= 1 << (n.index % 64) }
func (s set) has(n *node) bool { return s[n.index/64]&(1<<(n.index%64)) != 0 }

func (s set) and(other set) set {
	both := make(set, len(s))
	for i := range s {
		both[i] = s[i] & other[i]
	}
	return both
}

// shared counts the nodes that are in both sets.
func (s set) shared(other set) (count int) {
	for i := range s {
		count += bits.OnesCount64(s[i] & other[i])
	}
	return count
}

// relation says which element has a term's trait.
type relation int

const (
	itself relation = iota
	ancestor
	parent
	descendant
	child
	caption // the trait is the text of a control, which is no CSS
)

var relationCosts = [...]float64{ancestor: 3, parent: 3.5, descendant: 3, child: 3.5}

// costNegation is high since what an element lacks says little about the elements that were never seen.
const costNegation = 12

// term is one condition of a selector.
type term struct {
	trait
	of  relation
	not bool
}

// selector finds one part of the page.
type selector struct {
	css, label string // both are empty for a part of the known profile
	cost       float64
	set
}

// corpus is all the frames that selectors are held against.
type corpus struct {
	nodes   []*node
	traits  [][]trait // of each node
	bearers map[string][]*node
	sets    map[term]set
}

func newCorpus(frames []*frame, cache traitCache) *corpus {
	c := &corpus{bearers: map[string][]*node{}, sets: map[term]set{}}
	for _, f := range frames {
		for _, n := range f.nodes {
			var traits []trait
			if n.Tag != "" {
				traits = append(cache.of(n), positions(n)...)
			}
			n.index, c.nodes, c.traits = len(c.nodes), append(c.nodes, n), append(c.traits, traits)
			for _, t := range traits {
				c.bearers[t.css] = append(c.bearers[t.css], n)
			}
		}
	}
	return c
}

func (c *corpus) setOf(nodes []*node) set {
	s := make(set, len(c.nodes)/64+1)
	for _, n := range nodes {
		if n.Tag != "" {
			s.add(n)
		}
	}
	return s
}

// known is what a field of the known profile matches.
func (c *corpus) known(field string) *selector {
	return &selector{set: c.setOf(filter(c.nodes, func(n *node) bool { return slices.Contains(n.Known, field) }))}
}

func (c *corpus) matching(t term) set {
	if s, seen := c.sets[t]; seen {
		return s
	}
	s, bearers := c.setOf(nil), c.bearers[t.css]
	if t.of == caption {
		s, bearers = c.setOf(filter(c.nodes, func(n *node) bool { return n.isControl() && strings.EqualFold(n.label(), t.css) })), nil
	}
	if t.of == ancestor {
		bearers = outermost(bearers)
	}
	for _, n := range bearers {
		var related []*node
		switch t.of {
		case ancestor:
			related = n.all()[1:]
		case parent:
			related = n.kids
		case descendant:
			related = n.climb(func(above *node) bool { return !s.has(above) })[1:]
		case child:
			related = n.climb(func(above *node) bool { return above == n.parent })[1:]
		default:
			s.add(n)
		}
		for _, r := range related {
			s.add(r)
		}
	}
	for i := 0; t.not && i < len(s); i++ {
		s[i] = ^s[i]
	}
	c.sets[t] = s
	return s
}

// goal describes the selector that is wanted.
type goal struct {
	want, avoid []*node
	hint        *regexp.Regexp // names that suit the part
	plain       bool           // only the element's own traits will do
	placed      bool           // its place among its siblings may be used
	captioned   bool           // so may its text
}

// terms lists what is true of a node.
func (c *corpus) terms(n *node, g goal) (terms []term) {
	seen := map[term]bool{}
	take := func(bearer *node, of relation) {
		for _, t := range c.traits[bearer.index] {
			if g.hint != nil && t.cost < costGenerated && g.hint.MatchString(t.css) {
				t.cost *= 0.4
			}
			if one := (term{trait: t, of: of}); !seen[one] && (t.cost < costPosition || g.placed && of <= parent) {
				seen[one], terms = true, append(terms, one)
			}
		}
	}
	if take(n, itself); g.plain {
		return terms
	}
	if g.captioned && !n.has("aria-label") && n.isControl() && n.label() != "" {
		terms = append(terms, term{trait: trait{n.label(), costLabel}, of: caption})
	}
	for _, above := range n.climb(func(above *node) bool { return above.parent != nil })[1:] {
		if take(above, ancestor); above == n.parent {
			take(above, parent)
		}
	}
	const farthest = 150
	for _, below := range n.all()[1:min(len(n.all()), farthest)] {
		if below.content || below.isProse() || below.parent.typed {
			continue
		}
		if take(below, descendant); below.parent == n {
			take(below, child)
		}
	}
	return terms
}

func (t term) price() float64 {
	price := t.cost
	if t.of != caption {
		price += relationCosts[t.of]
	}
	if t.not {
		price += costNegation
	}
	return price
}

// search looks for the cheapest terms that leave none of the nodes to avoid.
type search struct {
	*corpus
	goal
	wanted set
	usable []term
	best   []term
	cost   float64
}

// fits reports whether a term holds for all that is wanted.
func (s *search) fits(t term) bool {
	return s.matching(t).shared(s.wanted) == s.wanted.shared(s.wanted)
}

// solve returns the cheapest selector that it can find, or nil.
func (c *corpus) solve(g goal) *selector {
	s := &search{corpus: c, goal: g, wanted: c.setOf(g.want), cost: math.Inf(1)}
	s.usable = filter(c.terms(g.want[0], g), s.fits)
	slices.SortStableFunc(s.usable, func(a, b term) int { return cmp.Compare(a.price(), b.price()) })
	avoid := c.setOf(filter(g.avoid, func(n *node) bool { return !s.wanted.has(n) }))
	for _, head := range s.usable {
		if head.of == itself && head.cost < costPosition {
			s.extend([]term{head}, head.price(), avoid.and(c.matching(head)))
		}
	}
	if s.best == nil {
		return nil
	}
	s.corroborate()
	found := &selector{cost: s.cost, set: c.matching(s.best[0])}
	for _, t := range s.best[1:] {
		found.set = found.and(c.matching(t))
	}
	found.css, found.label = spell(s.best)
	return found
}

// corroborate adds to terms that only say how an element looks. Much that was never seen may look the same.
func (s *search) corroborate() {
	if slices.ContainsFunc(s.best, func(t term) bool { return t.cost < costUtility && !t.not }) {
		return
	}
	more := filter(s.usable, func(t term) bool {
		return (t.of == itself || t.of == parent) && t.cost < costState && t.css != "div" && !slices.Contains(s.best, t)
	})
	s.best = slices.Concat(s.best, more[:min(len(more), 2)])
}

func (s *search) extend(terms []term, cost float64, left set) {
	const mostTerms, branches = 5, 2
	count := left.shared(left)
	switch {
	case cost >= s.cost:
		return
	case count == 0:
		s.best, s.cost = terms, cost
		return
	case len(terms) == mostTerms:
		return
	}
	type step struct {
		term
		gain float64
	}
	var steps []step
	for _, t := range slices.Concat(s.usable, s.denials(left, cost)) {
		if cost+t.price() >= s.cost {
			continue
		}
		switch rest := left.shared(s.matching(t)); {
		case rest == 0:
			s.best, s.cost = append(slices.Clone(terms), t), cost+t.price()
		case rest < count:
			steps = append(steps, step{t, math.Log(float64(count)/float64(rest)) / t.price()})
		}
	}
	slices.SortStableFunc(steps, func(a, b step) int { return cmp.Compare(b.gain, a.gain) })
	for _, next := range steps[:min(len(steps), branches)] {
		s.extend(append(slices.Clone(terms), next.term), cost+next.price(), left.and(s.matching(next.term)))
	}
}

// denials lists the negated terms that would rule out the last node that is left.
func (s *search) denials(left set, cost float64) (terms []term) {
	if s.plain || cost+costNegation >= s.cost {
		return nil
	}
	for i, word := range slices.Backward(left) {
		if word == 0 {
			continue
		}
		for _, t := range s.terms(s.nodes[i*64+bits.Len64(word)-1], goal{}) {
			if t.not = true; t.cost < costGenerated && cost+t.price() < s.cost && s.fits(t) {
				terms = append(terms, t)
			}
		}
		break
	}
	return terms
}

var relationForms = [...]string{itself: "%s", ancestor: "%s *", parent: "%s > *", descendant: ":has(%s)", child: ":has(> %s)"}

func spell(terms []term) (css, label string) {
	var context, tag, rest string
	for _, t := range terms {
		if t.of == caption {
			label = "^" + regexp.QuoteMeta(t.css) + "$"
			continue
		}
		form, outside := fmt.Sprintf(relationForms[t.of], t.css), t.of == ancestor || t.of == parent
		switch {
		case t.not:
			rest += ":not(" + form + ")"
		case outside && context == "":
			context = strings.TrimSuffix(form, "*")
		case outside:
			rest += ":is(" + form + ")"
		case t.of == itself && identifier.MatchString(t.css):
			tag = t.css
		default:
			rest += form
		}
	}
	return context + tag + rest, label
}

// either matches what any of some selectors does. It is nil if one of them is.
func either(selectors ...*selector) *selector {
	if len(selectors) == 0 || slices.Contains(selectors, nil) {
		return nil
	}
	union := &selector{set: make(set, len(selectors[0].set))}
	var parts []string
	for _, s := range selectors {
		if !slices.Contains(parts, s.css) {
			parts, union.cost = append(parts, s.css), union.cost+s.cost
		}
		for i := range s.set {
			union.set[i] |= s.set[i]
		}
	}
	union.css = strings.Join(parts, ", ")
	return union
}

// cheapest returns the first of the cheapest selectors that are not nil.
func cheapest(selectors ...*selector) (best *selector) {
	for _, s := range selectors {
		if s != nil && (best == nil || s.cost < best.cost) {
			best = s
		}
	}
	return best
}
