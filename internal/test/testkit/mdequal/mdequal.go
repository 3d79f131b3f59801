// Package mdequal compares Markdown texts by what they mean, for tests.
package mdequal

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	mdhtml "github.com/yuin/goldmark/renderer/html"
	"golang.org/x/net/html"
)

var gfm = goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(mdhtml.WithUnsafe()))

// Diff is empty if want and got are equal when parsed as GitHub-flavoured Markdown, and otherwise
// shows the first difference.
//
// Code and TeX are compared byte for byte, apart from the space just inside a formula's delimiters.
// $$ is like \[ \], and $ like \( \). A display formula is the same with or without blank lines round it.
func Diff(want, got string) string {
	a, b := parse(want), parse(got)
	if slices.Equal(a, b) {
		return ""
	}
	i := 0
	for i < len(a) && i < len(b) && a[i] == b[i] {
		i++
	}
	return fmt.Sprintf("Markdown differs after %s\nwant: %s\n got: %s", excerpt(a[max(i-3, 0):i]), excerpt(a[i:]), excerpt(b[i:]))
}

func excerpt(items []string) string {
	if len(items) == 0 {
		return "(nothing)"
	}
	return strings.Join(items[:min(len(items), 4)], " ")
}

// parse lists a text's tags, prose, code and formulas.
func parse(source string) []string {
	masked, formulas := maskFormulas(source)
	var page bytes.Buffer
	if err := gfm.Convert([]byte(masked), &page); err != nil {
		panic(err) // Only the writer can fail, and a buffer does not.
	}
	list := itemList{formulas: formulas}
	inCode := false
	for tokens := html.NewTokenizer(&page); tokens.Next() != html.ErrorToken; {
		switch token := tokens.Token(); {
		case token.Type == html.CommentToken:
		case token.Type == html.TextToken && inCode:
			list.items = append(list.items, strconv.Quote(list.unmask(token.Data)))
		case token.Type == html.TextToken:
			list.prose += token.Data
		default:
			if token.Data == "code" {
				inCode = token.Type == html.StartTagToken
			}
			if token.Type == html.SelfClosingTagToken {
				token.Type = html.StartTagToken
			}
			list.addTag(list.unmask(token.String()), !slices.Contains(inlineTags, token.Data))
		}
	}
	list.endProse(true)
	return list.items
}

var inlineTags = []string{"a", "code", "del", "em", "img", "kbd", "strong", "sub", "sup"}

type itemList struct {
	items    []string
	formulas []formula
	prose    string
	// midLine is set where a space would show.
	midLine bool
}

const displayLabel = "display TeX "

func (l *itemList) last() string {
	if len(l.items) == 0 {
		return ""
	}
	return l.items[len(l.items)-1]
}

func (l *itemList) addTag(tag string, endsLine bool) {
	l.endProse(endsLine)
	l.midLine = !endsLine
	if tag != "</p>" && (tag != "<p>" || !strings.HasPrefix(l.last(), displayLabel)) {
		l.items = append(l.items, tag)
	}
}

func (l *itemList) endProse(endsLine bool) {
	rest := 0
	for _, match := range placeholder.FindAllStringIndex(l.prose, -1) {
		f, ok := l.formula(l.prose[match[0]:match[1]])
		if !ok {
			continue
		}
		l.addWords(l.prose[rest:match[0]], f.display)
		rest, l.midLine = match[1], !f.display
		label := "TeX "
		if f.display {
			label = displayLabel
			if l.last() == "<p>" {
				l.items = l.items[:len(l.items)-1]
			}
		}
		l.items = append(l.items, label+strconv.Quote(f.tex))
	}
	l.addWords(l.prose[rest:], endsLine)
	l.prose = ""
}

func (l *itemList) addWords(text string, endsLine bool) {
	text = spaces.ReplaceAllString(text, " ")
	if !l.midLine {
		text = strings.TrimPrefix(text, " ")
	}
	if endsLine {
		text = strings.TrimSuffix(text, " ")
	}
	if text != "" {
		l.items = append(l.items, strconv.Quote(text))
	}
}

func (l *itemList) formula(mask string) (formula, bool) {
	index, err := strconv.Atoi(placeholder.FindStringSubmatch(mask)[1])
	if err != nil || index >= len(l.formulas) {
		return formula{}, false
	}
	return l.formulas[index], true
}

// unmask puts back what looked like a formula but lies in an address or in HTML.
func (l *itemList) unmask(text string) string {
	return placeholder.ReplaceAllStringFunc(text, func(mask string) string {
		if f, ok := l.formula(mask); ok {
			return f.source
		}
		return mask
	})
}
