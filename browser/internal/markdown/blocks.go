package markdown

import (
	"strconv"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

type blockKind int

const (
	closedBlock blockKind = iota // a heading, rule or fence, which any line may follow
	paragraphBlock
	quoteBlock
	listBlock
	tableBlock
)

type block struct {
	kind blockKind
	text string
	// marker is a list's bullet, or what follows its numbers.
	marker string
	// needsGap is set on a list that cannot interrupt a paragraph.
	needsGap bool
}

// joinBlocks parts blocks with blank lines; in a tight list's item, only where two would merge.
func joinBlocks(blocks []block, tight bool) string {
	var out strings.Builder
	for i, b := range blocks {
		if i > 0 {
			out.WriteByte('\n')
			if !tight || merges(blocks[i-1], b) {
				out.WriteByte('\n')
			}
		}
		out.WriteString(b.text)
	}
	return out.String()
}

func merges(before, after block) bool {
	switch after.kind {
	case paragraphBlock:
		return before.kind != closedBlock
	case tableBlock:
		return before.kind != closedBlock && before.kind != paragraphBlock
	case quoteBlock:
		return before.kind == quoteBlock
	default:
		return after.needsGap && before.kind == paragraphBlock
	}
}

func (r *renderer) blocks(parent *html.Node) []block { return r.appendChildren(nil, parent) }

func (r *renderer) appendChildren(blocks []block, parent *html.Node) []block {
	var run inlineRun
	flush := func() {
		if text := run.markdown(inParagraph); text != "" {
			blocks = append(blocks, block{kind: paragraphBlock, text: text})
		}
		run = inlineRun{}
	}
	for n := range parent.ChildNodes() {
		switch role := r.roles[n]; {
		case role == roleBlock || role == roleCode:
			flush()
			blocks = r.appendBlock(blocks, n)
		case role == roleMath && parent.DataAtom != atom.P && parent.DataAtom != atom.Li &&
			first(n, isDisplayMath) != nil:
			flush()
			r.inline(&run, n)
			flush()
		default:
			r.inline(&run, n)
		}
	}
	flush()
	return blocks
}

func (r *renderer) appendBlock(blocks []block, n *html.Node) []block {
	if r.roles[n] == roleCode {
		return append(blocks, block{text: fenced(r.code(n))})
	}
	switch n.DataAtom {
	case atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6:
		heading := strings.Repeat("#", int(n.Data[1]-'0')) + " " + r.line(n, inHeading)
		return append(blocks, block{text: strings.TrimRight(heading, " ")})
	case atom.Hr:
		if r.listDepth > 0 { // There, dashes could join a bullet or underline the text above.
			return append(blocks, block{text: "***"})
		}
		return append(blocks, block{text: "---"})
	case atom.Blockquote:
		return append(blocks, block{kind: quoteBlock, text: indent(joinBlocks(r.blocks(n), false), "> ", "> ")})
	case atom.Ul, atom.Ol:
		return r.appendList(blocks, n)
	case atom.Table:
		return r.appendTable(blocks, n)
	default:
		return r.appendChildren(blocks, n)
	}
}

// line renders what is under n as one line.
func (r *renderer) line(n *html.Node, where place) string {
	var run inlineRun
	r.inlineChildren(&run, n)
	return run.markdown(where)
}

func indent(text, firstPrefix, prefix string) string {
	var out strings.Builder
	lead := firstPrefix
	for line := range strings.SplitSeq(text, "\n") {
		if out.Len() > 0 {
			out.WriteByte('\n')
		}
		if line == "" {
			lead = strings.TrimRight(lead, " ")
		}
		out.WriteString(lead)
		out.WriteString(line)
		lead = prefix
	}
	return out.String()
}

// maxListNumber is the largest that CommonMark reads as a list's number.
const maxListNumber = 999_999_999

func (r *renderer) appendList(blocks []block, list *html.Node) []block {
	r.listDepth++
	items, tight := r.listItems(list)
	r.listDepth--
	if len(items) == 0 {
		return blocks
	}
	ordered, marker, other := list.DataAtom == atom.Ol, "-", "+"
	number := 1
	if ordered {
		marker, other = ".", ")"
		if start, err := strconv.Atoi(attr(list, "start")); err == nil {
			number = min(max(start, 0), maxListNumber)
		}
	}
	// Only a change of marker keeps neighbouring lists apart, and nested empty items from being a rule.
	if len(blocks) > 0 && blocks[len(blocks)-1].marker == marker ||
		!ordered && len(items[0]) > 0 && items[0][0].marker == marker {
		marker = other
	}
	texts := make([]string, len(items))
	for i, item := range items {
		lead := marker + " "
		if ordered {
			lead = strconv.Itoa(min(number+i, maxListNumber)) + lead
		}
		texts[i] = indent(joinBlocks(item, tight), lead, strings.Repeat(" ", len(lead)))
	}
	gap := "\n\n"
	if tight {
		gap = "\n"
	}
	return append(blocks, block{
		kind: listBlock, text: strings.Join(texts, gap), marker: marker,
		needsGap: number != 1 || len(items[0]) == 0,
	})
}

func (r *renderer) listItems(list *html.Node) (items [][]block, tight bool) {
	tight = true
	for n := range list.ChildNodes() {
		switch {
		case r.roles[n] == roleDropped:
		case n.DataAtom == atom.Li:
			items = append(items, r.blocks(n))
			for child := range n.ChildNodes() {
				tight = tight && child.DataAtom != atom.P
			}
		case n.DataAtom == atom.Ul || n.DataAtom == atom.Ol:
			if len(items) == 0 {
				items = append(items, nil)
			}
			items[len(items)-1] = r.appendList(items[len(items)-1], n)
		default: // Anything else that has text is kept as an item.
			var run inlineRun
			r.inline(&run, n)
			if text := run.markdown(inParagraph); text != "" {
				items = append(items, []block{{kind: paragraphBlock, text: text}})
			}
		}
	}
	return items, tight
}

func (r *renderer) appendTable(blocks []block, table *html.Node) []block {
	var rows [][]string
	var rules []string
	for section := range table.ChildNodes() {
		if section.DataAtom == atom.Caption {
			blocks = r.appendChildren(blocks, section)
			continue
		}
		for row := range section.ChildNodes() {
			var cells []string
			for cell := range row.ChildNodes() {
				if r.roles[cell] != roleBlock {
					continue
				}
				if cells = append(cells, r.line(cell, inCell)); len(cells) > len(rules) {
					rules = append(rules, alignment(cell))
				}
			}
			if cells != nil {
				rows = append(rows, cells)
			}
		}
	}
	if rows == nil {
		return blocks
	}
	// Cells past the header's would be lost.
	header := append(rows[0], make([]string, len(rules)-len(rows[0]))...)
	lines := make([]string, 0, len(rows)+1)
	for _, cells := range append([][]string{header, rules}, rows[1:]...) {
		lines = append(lines, "| "+strings.Join(cells, " | ")+" |")
	}
	return append(blocks, block{kind: tableBlock, text: strings.Join(lines, "\n")})
}

func alignment(cell *html.Node) string {
	_, style, _ := strings.Cut(attr(cell, "style"), "text-align:")
	switch side := attr(cell, "align") + strings.TrimSpace(style); {
	case strings.HasPrefix(side, "left"):
		return ":---"
	case strings.HasPrefix(side, "center"):
		return ":---:"
	case strings.HasPrefix(side, "right"):
		return "---:"
	}
	return "---"
}
