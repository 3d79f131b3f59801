// Package words finds what a person searches for in a text.
package words

import (
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// Words are what a text must have, in any order and either case. Each may be part of a longer word.
type Words []string

// Parse splits what a person typed at its spaces. What stands between double quotation marks is one word.
func Parse(typed string) (q Words) {
	parts := strings.Split(strings.NewReplacer("“", `"`, "”", `"`).Replace(typed), `"`)
	for i, part := range parts {
		words := strings.Fields(fold(part))
		if quoted := i%2 == 1 && i < len(parts)-1; quoted && len(words) > 0 {
			words = []string{strings.Join(words, " ")}
		}
		q = append(q, words...)
	}
	return q
}

// A reader does not see Markdown's emphasis, and types a plain apostrophe.
var unseen = strings.NewReplacer("*", "", "`", "", `"`, "", "“", "", "”", "", "’", "'")

func fold(text string) string { return unseen.Replace(strings.ToLower(norm.NFC.String(text))) }

// AllIn reports whether each word is in one of the texts.
func (q Words) AllIn(texts ...string) bool {
	missing := slices.Clone(q)
	for i := 0; i < len(texts) && len(missing) > 0; i++ {
		folded := fold(texts[i])
		missing = slices.DeleteFunc(missing, func(word string) bool { return strings.Contains(folded, word) })
	}
	return len(missing) == 0
}

// Context returns one line of text around the first place at which the texts have one of the words.
func (q Words) Context(texts ...string) string {
	const before, length = 30, 90 // characters
	for _, text := range texts {
		for line := range strings.Lines(text) {
			folded := fold(line)
			i := slices.IndexFunc(q, func(word string) bool { return strings.Contains(folded, word) })
			if i < 0 {
				continue
			}
			// Lowering the case keeps the number of characters, so the place holds for the line as it was written.
			written := []rune(unseen.Replace(norm.NFC.String(line)))
			lead, _, _ := strings.Cut(folded, q[i])
			from := min(max(0, len([]rune(lead))-before), len(written))
			to := min(from+length, len(written))
			shown := strings.Join(strings.Fields(string(written[from:to])), " ")
			if from > 0 {
				shown = "…" + shown
			}
			if to < len(written) {
				shown += "…"
			}
			return shown
		}
	}
	return ""
}
