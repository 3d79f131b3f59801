package learn

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

var (
	errNoAnswer = [2]error{errors.New("the page shows no answer to prompt 1"), errors.New("the page shows no answer to prompt 2")}
	errNoThread = errors.New("the two prompts do not show one after the other in one chat. Send both in the same new chat")
	errTwoChats = errors.New("the page matches two ways: it shows the chat twice, and cbq will not guess which is meant")

	// musing matches the names that pages give to a model's thoughts, which are no part of its answer.
	musing = regexp.MustCompile(`(?i)(^|[\s_-])(thinking|reasoning|thoughts?)($|[\s_-])`)
)

// chat is where the two exchanges lie in the final frame.
type chat struct {
	list      *node // the lowest node that holds both
	exchanges [2]exchange
}

type exchange struct {
	prompt  *node   // the lowest element with all of the prompt
	content []*node // the text nodes that are surely a part of the answer
	body    *node   // the lowest element with all of the answer
	chrome  []*node // the text nodes that the page adds to every answer
}

// findChat finds the exchanges, and passes over the lists of titles and the like that quote the prompts too.
func (l *Lesson) findChat() (*chat, error) {
	firsts := l.final.showing(l.rounds[0].text)
	var chats []*chat
	fault := errNoThread
	for _, second := range l.final.showing(l.rounds[1].text) {
		var c *chat
		for _, first := range firsts { // of two in one list, the later is an answer that repeats the prompt
			if list := around(first, second); first.end <= second.at && (c == nil || list.depth > c.list.depth) {
				c = &chat{list: list, exchanges: [2]exchange{{prompt: first}, {prompt: second}}}
			}
		}
		if c == nil || slices.ContainsFunc(chats, func(other *chat) bool { return other.list == c.list }) {
			continue
		}
		if fault = c.findAnswers(l.rounds); fault == nil {
			chats = append(chats, c)
		}
	}
	chats = filter(chats, func(c *chat) bool {
		return !slices.ContainsFunc(chats, func(other *chat) bool {
			return other != c && (c.list.holds(other.list) || other.size() > 3*c.size() && !other.list.holds(c.list))
		})
	})
	switch len(chats) {
	case 0:
		return nil, fault
	case 1:
		return chats[0], nil
	}
	return chats[0], errTwoChats
}

func (c *chat) size() int {
	return len(join(c.exchanges[0].content)) + len(join(c.exchanges[1].content))
}

// showing lists the lowest visible elements that hold a prompt's letters.
func (f *frame) showing(text string) []*node {
	var search func(n *node) []*node
	search = func(n *node) (found []*node) {
		if n.Tag == "" || n.Unseen || n.typed || !strings.Contains(letters(n.text()), text) {
			return nil
		}
		for _, kid := range n.kids {
			found = append(found, search(kid)...)
		}
		if found == nil && strings.Contains(letters(join(filter(n.all(), func(n *node) bool { return !n.Unseen && !n.typed }))), text) {
			return []*node{n}
		}
		return found
	}
	if len(f.nodes) == 0 {
		return nil
	}
	found := search(f.nodes[0])
	if unlinked := filter(found, func(n *node) bool { return n.closest(func(n *node) bool { return n.is("a", "nav", "button") }) == nil }); unlinked != nil {
		return unlinked
	}
	return found
}

// findAnswers tells each answer from what the page puts around every answer, such as a name and a time.
func (c *chat) findAnswers(rounds []*round) error {
	var texts [2][]*node
	var repeated [2]map[string]bool
	second := c.exchanges[1].prompt.closest(func(n *node) bool { return n.parent == c.list }) // with its avatar and the like
	for i, until := range []int{second.at, c.list.end} {
		older := map[int64]bool{}
		for _, n := range rounds[i].sent.nodes {
			older[n.ID] = true
		}
		texts[i] = filter(c.list.frame.nodes[c.exchanges[i].prompt.end:until], func(n *node) bool {
			return letters(n.Text) != "" && !older[n.ID] && !n.typed && n.closest((*node).isButton) == nil
		})
		repeated[1-i] = map[string]bool{}
		for _, n := range texts[i] {
			repeated[1-i][n.stamp()] = true
		}
	}
	for i := range c.exchanges {
		if !c.exchanges[i].findAnswer(texts[i], func(n *node) bool { return repeated[i][n.stamp()] }, c.list) {
			return errNoAnswer[i]
		}
	}
	return nil
}

// stamp is equal for two texts that differ at most in their numbers, and lie in the same kind of place.
func (n *node) stamp() string {
	return n.parent.shape() + strings.Map(func(r rune) rune {
		if unicode.IsDigit(r) {
			return -1
		}
		return r
	}, letters(n.Text))
}

func (n *node) block() *node { return n.closest(func(n *node) bool { return !n.isInline() }) }

func (n *node) isMusing() bool {
	return n.is("details") || musing.MatchString(n.shape()+" "+n.Attrs["data-testid"]+" "+n.Attrs["data-slot"])
}

// mainBlock is the block with the most to say. The blocks of Markdown count together, for each may be shorter than a
// line of the page's own, such as a suggested question.
func mainBlock(texts []*node, repeated func(*node) bool) *node {
	weights := map[*node]int{}
	var prose, other *node
	var allProse int
	for _, n := range texts {
		block, weight, best := n.block(), len(letters(n.Text)), &other
		if !repeated(n) {
			weight *= 5
		}
		if block.isProse() {
			if weight, best = 2*weight, &prose; block.is("pre", "td", "th") { // which the second prompt asks for
				allProse += 3 * weight
			}
			allProse += weight
		}
		if weights[block] += weight; weights[block] > weights[*best] {
			*best = block
		}
	}
	if allProse > weights[other] {
		return prose
	}
	return other
}

func (ex *exchange) findAnswer(texts []*node, repeated func(*node) bool, list *node) bool {
	aside := func(n *node) bool {
		return n.Unseen || slices.ContainsFunc(n.climb(func(above *node) bool { return !above.holds(ex.prompt) }), (*node).isMusing)
	}
	if !slices.ContainsFunc(texts, func(n *node) bool { return !aside(n) && !repeated(n) }) { // the whole turn may be named for its model
		aside = func(n *node) bool { return n.Unseen }
	}
	main := mainBlock(filter(texts, func(n *node) bool { return !aside(n) && !n.block().holds(ex.prompt) }), repeated)
	if main == nil {
		return false
	}
	// A scripted model may give the same answer twice.
	constant := !slices.ContainsFunc(texts, func(n *node) bool { return n.block() == main && !repeated(n) })
	const sentence = 25
	for _, n := range texts {
		block := n.block()
		prose := block.isProse() && (!block.is("p") || len(block.text()) >= sentence) || n.parent.Code
		kin := block.lineage() == main.lineage() && !around(block, main).holds(ex.prompt) && (main.isProse() || block.parent == main.parent)
		switch {
		case aside(n):
			ex.chrome = append(ex.chrome, n)
		case kin && (constant || !repeated(n)), prose && !repeated(n) && around(block, main) != list:
			ex.content = append(ex.content, n)
		case repeated(n):
			ex.chrome = append(ex.chrome, n)
		}
	}
	ex.body = around(ex.content...).closest(func(n *node) bool { return n.Tag != "" })
	// One block of Markdown stands for all that its container may hold.
	for n := ex.body; n != list && !n.parent.holds(ex.prompt) && n.parent != list; n = n.parent {
		addsChrome := slices.ContainsFunc(ex.chrome, func(text *node) bool {
			return n.parent.holds(text) && !n.holds(text) && (text.block() == n.parent || !text.block().isProse())
		})
		if !n.isProse() && !n.isInline() && !n.Code && !n.parent.is("pre") || addsChrome && (n.has("class") || n.is("span")) && !n.Code {
			break
		}
		ex.body = n.parent
	}
	return !ex.body.holds(ex.prompt)
}
