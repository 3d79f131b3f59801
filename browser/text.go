package browser

import (
	"regexp"
	"strings"
	"unicode"
)

var (
	fenceLanguage = regexp.MustCompile("(?m)^[ \t]*(```|~~~).*$")
	linkTarget    = regexp.MustCompile(`\]\([^()\s]*\)`)
)

// anchor reduces text to what survives being drawn as Markdown, or escaped as Markdown.
func anchor(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) || strings.ContainsRune("`*_~#>\\[]|", r) {
			return -1
		}
		return r
	}, text)
}

// Prompt recognises one prompt in the forms that a page gives it.
type Prompt struct {
	forms [2]string
	long  bool // an app may turn it into an attachment
}

// pastedLeast is PASTED_LEAST in js/attachments.js.
const pastedLeast = 2000

// NewPrompt prepares to recognise a prompt.
func NewPrompt(text string) Prompt {
	drawn := linkTarget.ReplaceAllString(fenceLanguage.ReplaceAllString(text, ""), "")
	return Prompt{[2]string{anchor(text), anchor(drawn)}, len(text) >= pastedLeast}
}

// foldedLeast is how much of a folded prompt a page must show for it to count.
const foldedLeast = 40

// Is reports whether an exchange that was read with its text starts with this prompt.
func (p Prompt) Is(ex *Exchange) bool {
	if ex.Hollow {
		return false
	}
	shown := anchor(ex.Prompt)
	if ex.Pasted && shown == "" {
		return p.long
	}
	start := strings.TrimRight(shown, ".…")
	for _, form := range p.forms {
		if shown == form && (form != "" || p.forms[0] == "") || ex.Folded && len(start) >= foldedLeast && strings.HasPrefix(form, start) {
			return true
		}
	}
	return false
}

// Within reports whether a text holds the prompt, perhaps among other words.
func (p Prompt) Within(text string) bool { return strings.Contains(anchor(text), p.forms[0]) }

// Extends reports whether an answer says more than, or something other than, a part that was seen earlier.
// It compares letters and digits only, since one may come from the stream and the other from the page.
func Extends(answer, part string) bool {
	letters := func(text string) string {
		text = linkTarget.ReplaceAllString(fenceLanguage.ReplaceAllString(text, ""), "")
		return strings.Map(func(r rune) rune {
			if unicode.IsLetter(r) || unicode.IsDigit(r) {
				return r
			}
			return -1
		}, text)
	}
	return !strings.HasPrefix(letters(part), letters(answer))
}
