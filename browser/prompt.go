package browser

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"cbq/browser/site"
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
	drawn func() drawing
	site  *site.Profile // nil for a prompt that no tool's mention is added to
}

// pastedLeast is the least length of a prompt that an app would turn into an attachment.
const pastedLeast = 2000

// NewPrompt prepares to recognise a prompt.
func NewPrompt(text string) Prompt {
	drawn := linkTarget.ReplaceAllString(fenceLanguage.ReplaceAllString(text, ""), "")
	return Prompt{[2]string{anchor(text), anchor(drawn)}, len(text) >= pastedLeast, sync.OnceValue(func() drawing { return draw(text) }), nil}
}

// On makes the prompt recognisable with the mention of a tool that this site adds to it.
func (p Prompt) On(profile *site.Profile) Prompt {
	p.site = profile
	return p
}

// foldedLeast is how much of a folded prompt a page must show for it to count.
const foldedLeast = 40

// Is reports whether an exchange that was read with its text starts with this prompt.
func (p Prompt) Is(ex *Exchange) bool {
	return p.is(*ex) || p.site != nil && slices.ContainsFunc(p.site.Unmentioned(ex.Prompt), func(typed string) bool {
		bare := *ex
		bare.Prompt = typed
		return p.is(bare)
	})
}

func (p Prompt) is(ex Exchange) bool {
	if ex.Hollow {
		return false
	}
	shown := anchor(ex.Prompt)
	if ex.Pasted && shown == "" {
		return false
	}
	start := strings.TrimRight(shown, ".…")
	for _, form := range p.forms {
		if shown == form && (form != "" || p.forms[0] == "") || ex.Folded && len(start) >= foldedLeast && strings.HasPrefix(form, start) {
			return true
		}
	}
	return ex.Drawn && p.drawn().is(ex.Prompt)
}

// MayBe reports whether an exchange could hold the prompt: among other words, or in an attachment of pasted text, which
// proves nothing, since any long text looks the same.
func (p Prompt) MayBe(ex *Exchange) bool {
	return ex.Hollow || ex.Pasted && p.long || p.Is(ex) || p.Within(ex.Prompt)
}

// sentAs reports whether a request carries this prompt, perhaps with its signs changed or its end cut off.
// The worker compares the two exactly afterwards.
func (p Prompt) sentAs(text string, attached bool) bool {
	if p.Is(&Exchange{Prompt: text, Pasted: attached}) {
		return true
	}
	sent, typed := Letters(text), Letters(p.forms[0])
	return sent != "" && sent == typed || len(sent) >= foldedLeast && strings.HasPrefix(typed, sent)
}

// StartsWith reports whether a draft is the prompt, or the start of it, but for white space and Markdown's signs.
func (p Prompt) StartsWith(draft string) bool { return strings.HasPrefix(p.forms[0], anchor(draft)) }

// Within reports whether a text holds the prompt, perhaps among other words.
func (p Prompt) Within(text string) bool { return strings.Contains(anchor(text), p.forms[0]) }

// Extends reports whether an answer says more than, or something other than, a part that was seen earlier.
// It compares letters and digits only, since one may come from the stream and the other from the page.
func Extends(answer, part string) bool {
	said := func(text string) string {
		return Letters(linkTarget.ReplaceAllString(fenceLanguage.ReplaceAllString(text, ""), ""))
	}
	return !strings.HasPrefix(said(part), said(answer))
}

// Letters reduces a text to its letters and digits.
func Letters(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return r
		}
		return -1
	}, text)
}
