package recording

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"unicode"

	"cbq/browser"
	"cbq/browser/site"
)

// stockWords are what chat apps call their controls, states and routes. They say nothing about anybody.
const stockWords = `actions add ai api app assistant attach auto backend bad bot branch busy button cancel chat chats client close closed code
complete completed completions composer continue conversation conversations copy created delete dictate dictation disabled done download
edit editor error false file files finished from generate generating good history human idle in input loading menu message messages mode
model more new next open pending previous progress prompt read regenerate reply response resume retry root running search send share
sidebar start stop stream streaming submit table text textarea the thinking thread to tool true turn upload user voice with writing`

var (
	word = regexp.MustCompile(`[\pL\pN\pM]+`)
	// token is a UUID, an escape in an address, or else a word.
	token = regexp.MustCompile(`(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|%3A|[\pL\pN\pM]+`)
)

// mask takes the words out of a round, and leaves their shape.
type mask struct {
	stock map[string]bool // those and the profile's own
	shown map[string]bool // all others that the page showed before the send, such as titles and the account's name
	salt  string
}

func newMask(profile *site.Profile, before ...*browser.Frame) (*mask, error) {
	rules, err := json.Marshal(profile.ScriptRules())
	m := &mask{stock: map[string]bool{}, shown: map[string]bool{}, salt: rand.Text()}
	known := strings.Replace(string(rules), profile.Page.Origin, "", 1) + " " + stockWords + " " + profile.RouteWords()
	for _, w := range word.FindAllString(strings.ToLower(known), -1) {
		m.stock[w] = true
	}
	for _, frame := range before {
		for _, node := range frame.Nodes {
			text := strings.Join([]string{node.Text, node.Attrs["aria-label"], node.Attrs["title"], node.Attrs["alt"]}, " ")
			for _, w := range word.FindAllString(strings.ToLower(strings.ReplaceAll(text, Prompt, "")), -1) {
				m.shown[w] = len(w) > 2 && !m.stock[w]
			}
		}
	}
	return m, err
}

// text masks each character by itself, so that an answer comes out the same however it was cut into pieces.
func (*mask) text(s string) string {
	if strings.TrimSpace(s) == Prompt {
		return s
	}
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsNumber(r):
			return '0'
		case unicode.IsUpper(r):
			return 'X'
		case unicode.In(r, unicode.L, unicode.M, unicode.So):
			return 'x'
		}
		return r
	}, s)
}

// label keeps a text only if it has none but stock words.
func (m *mask) label(s string) string {
	for _, w := range word.FindAllString(s, -1) {
		if !m.stock[strings.ToLower(w)] {
			return m.text(s)
		}
	}
	return s
}

// code is for an address or an id. Stock words and short ones stay, and each id gets a stand-in.
func (m *mask) code(s string) string {
	return token.ReplaceAllStringFunc(s, func(w string) string {
		switch {
		case m.stock[strings.ToLower(w)], len(w) <= 2, w[0] == '%':
			return w
		case len(w) >= 6 && strings.ContainsFunc(w, unicode.IsDigit):
			return m.pseudonym(w)
		}
		return m.text(w)
	})
}

// name is for a value that the app's programmers chose, such as a class. It loses only ids, and the words of unless.
func (m *mask) name(s string, unless map[string]bool) string {
	return token.ReplaceAllStringFunc(s, func(w string) string {
		switch {
		case unless[strings.ToLower(w)], len(w) > 40:
			return m.text(w)
		case len(w) >= 16 && strings.ContainsFunc(w, unicode.IsDigit) && !m.stock[strings.ToLower(w)]:
			return m.pseudonym(w)
		}
		return w
	})
}

// pseudonym has the shape of an id, and is the same wherever that id stands in one file. Nothing leads back from it.
func (m *mask) pseudonym(id string) string {
	digits := fmt.Sprintf("%x", sha256.Sum256([]byte(m.salt+id)))
	out, numeric := []byte(id), !strings.ContainsFunc(id, unicode.IsLetter) && !strings.Contains(id, "-")
	for i, c := range out {
		switch digit := digits[i%len(digits)]; {
		case numeric:
			out[i] = '0' + digit%10
		case c != '-':
			out[i] = digit
		}
	}
	return string(out)
}

// address leaves out the host.
func (m *mask) address(s string) string {
	u, err := url.Parse(s)
	if err != nil {
		return ""
	}
	u.Scheme, u.Host, u.User, u.Opaque = "", "", nil, ""
	escape := regexp.MustCompile(`%(?:[0-24-9A-Fa-f][0-9A-Fa-f]|3[0-9B-Fb-f])`) // all but a colon's, since short words stay
	return m.code(escape.ReplaceAllString(u.String(), "x"))
}
