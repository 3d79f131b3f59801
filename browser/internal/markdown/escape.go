package markdown

import (
	"bytes"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// draft is a run's Markdown before escaping, with the kind of token that each byte came from.
type draft struct {
	text  []byte
	kinds []tokenKind
	// marked bytes get a backslash if they are text.
	marked []bool
}

func (d *draft) write(text string, kind tokenKind) {
	d.text = append(d.text, text...)
	for range len(text) {
		d.kinds = append(d.kinds, kind)
	}
}

func (d *draft) isText(i int) bool { return d.kinds[i] <= labelToken }

// escape adds a backslash only where text would otherwise be read as markup. An opening bracket or
// parenthesis never gets one, since that would open a formula.
func (d *draft) escape(where place) string {
	d.marked = make([]bool, len(d.text))
	for _, mark := range []byte("*_~`") {
		d.markDelimiters(mark)
	}
	d.markPunctuation()
	switch where {
	case inParagraph:
		d.markLineStarts()
	case inHeading:
		if rest := bytes.TrimRight(d.text, "#"); len(rest) < len(d.text) && (len(rest) == 0 || rest[len(rest)-1] == ' ') {
			d.marked[len(rest)] = true
		}
	case inCell:
	}
	var out strings.Builder
	out.Grow(len(d.text))
	for i, c := range d.text {
		if c == '[' && d.kinds[i] == labelToken {
			out.WriteString("&#91;")
			continue
		}
		if d.marked[i] && d.isText(i) || c == '|' && where == inCell && d.kinds[i] != texToken {
			out.WriteByte('\\')
		}
		out.WriteByte(c)
	}
	return out.String()
}

// markDelimiters marks the runs of one delimiter character, if any two of them could pair up.
func (d *draft) markDelimiters(mark byte) {
	var runs [][2]int
	opener, paired := false, false
	for start := 0; start < len(d.text); start++ {
		if d.text[start] != mark || mark != '`' && d.kinds[start] == codeToken {
			continue
		}
		end, markup := start, false
		for ; end < len(d.text) && d.text[end] == mark; end++ {
			markup = markup || d.kinds[end] >= openToken || d.kinds[end] == codeToken
		}
		before, after := ' ', ' '
		if start > 0 {
			before, _ = utf8.DecodeLastRune(d.text[:start])
		}
		if end < len(d.text) {
			after, _ = utf8.DecodeRune(d.text[end:])
		}
		opens, closes := !unicode.IsSpace(after), !unicode.IsSpace(before)
		switch {
		case mark == '`' || markup:
			opens, closes = true, true
		case mark == '_':
			opens, closes = opens && !isWord(before), closes && !isWord(after)
		}
		if opens || closes {
			runs = append(runs, [2]int{start, end})
		}
		paired = paired || markup || opener && closes
		opener = opener || opens
		start = end - 1
	}
	if !paired {
		return
	}
	for _, run := range runs {
		for i := run[0]; i < run[1]; i++ {
			d.marked[i] = true
		}
	}
}

const asciiPunctuation = "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~"

var (
	entityStart = regexp.MustCompile(`^&#?[0-9A-Za-z]{1,32};`)
	tagStart    = regexp.MustCompile(`^<(?:[A-Za-z/!?]|[^\s<>@]{1,64}@)`)
	taskBox     = regexp.MustCompile(`^\[[ xX]\]`)
)

func (d *draft) markPunctuation() {
	lastAngle := bytes.LastIndexByte(d.text, '>')
	bracket := false
	for i, c := range d.text {
		next := byte('\n')
		if i+1 < len(d.text) {
			next = d.text[i+1]
		}
		near := d.text[i:min(i+80, len(d.text))]
		switch c {
		case '\\':
			d.marked[i] = next == '\n' && i+1 < len(d.text) || strings.IndexByte(asciiPunctuation, next) >= 0 ||
				next == ' ' && d.kinds[i+1] == breakToken
		case '&':
			d.marked[i] = entityStart.Match(near)
		case '<':
			d.marked[i] = (i < lastAngle || i == 0 || d.text[i-1] == '\n') && tagStart.Match(near)
		case '!':
			d.marked[i] = next == '[' && !d.isText(i+1)
		case '[':
			bracket = true
		case ']':
			d.marked[i] = d.kinds[i] == labelToken || bracket && next == '(' ||
				d.text[0] == '[' && next == ':' || i == 2 && d.isText(0) && taskBox.Match(d.text[:3])
		}
	}
}

var (
	blockStart = regexp.MustCompile("^(?:>|(?:#{1,6}|[-+*])(?: |$)|```|~~~|=+ *$|[-:| ]*-[-:| ]*$|(?:\\* *){3,}$|(?:_ *){3,}$)")
	itemNumber = regexp.MustCompile(`^\d{1,9}[.)](?: |$)`)
)

// markLineStarts keeps a line of text from opening a block.
func (d *draft) markLineStarts() {
	start := 0
	for line := range bytes.SplitSeq(d.text, []byte("\n")) {
		if blockStart.Match(line) {
			// The rest of a run must not be left to pair with another.
			for i := 0; i == 0 || i < len(line) && line[i] == line[0] && strings.IndexByte("`~*_", line[0]) >= 0; i++ {
				d.marked[start+i] = true
			}
		} else if itemNumber.Match(line) {
			d.marked[start+bytes.IndexAny(line, ".)")] = true
		}
		start += len(line) + 1
	}
}
