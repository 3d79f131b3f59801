package transcript

import (
	"cmp"
	"iter"
	"regexp"
	"slices"
	"strings"
)

// Limits on a summary.
const (
	maxItems   = 200
	maxExcerpt = 600 // characters
)

// Summarise picks a summary out of a conversation.
func Summarise(d Document) Summary {
	x := newExtractor()
	for i, turn := range d.Turns {
		x.turn = i + 1
		x.references(turn.Prompt + "\n" + turn.Answer)
		x.statements(turn.Answer)
	}
	s := Summary{ID: d.ID, Title: d.name(), Turns: len(d.Turns), Whole: d.Whole, Mission: x.missionOf(d.Turns)}
	latest := func(c collection) []Item {
		over := max(0, len(c.items)-maxItems)
		s.Omitted += over
		return append([]Item{}, c.items[over:]...)
	}
	s.CodeReferences, s.Commits, s.URLs = latest(x.code), latest(x.commits), latest(x.urls)
	s.Findings, s.Recommendations = latest(x.findings), latest(x.advice)
	return s
}

// collection holds each text once.
type collection struct {
	items []Item
	seen  map[string]bool
}

func (c *collection) add(text string, turn int) {
	if c.seen == nil {
		c.seen = map[string]bool{}
	}
	if text != "" && !c.seen[text] {
		c.seen[text], c.items = true, append(c.items, Item{text, turn})
	}
}

type extractor struct {
	url, commitURL, word, path, hash, mission, heading, bullet *regexp.Regexp
	findingTitle, findingCue, adviceTitle, adviceCue           *regexp.Regexp

	turn                                  int
	code, commits, urls, findings, advice collection
}

func newExtractor() *extractor {
	const extensions = `go|mod|py|rs|js|mjs|jsx|ts|tsx|java|kt|swift|c|h|cc|cpp|hpp|cs|rb|php|lua|sh|sql|proto|html|css|vue|json|ya?ml|toml|xml|md|tf`
	return &extractor{
		url:          regexp.MustCompile("https?://(?:[^\\s<>\"`()\\[\\]]|\\([^\\s()]*\\))+"),
		commitURL:    regexp.MustCompile(`/(?:commits?|blob|tree)/([0-9a-f]{7,40})\b`),
		word:         regexp.MustCompile(`[\pL\pN_./@#~:-]+`),
		path:         regexp.MustCompile(`^(?:[\pL\pN_./@~-]*[\pL\pN_]\.(?:` + extensions + `)|(?:[\w./-]+/)?(?:Makefile|Dockerfile))(?:(?::|#L)\d+(?:[-:]L?\d+)?)?$`),
		hash:         regexp.MustCompile(`^[0-9a-f]{7,40}$`),
		mission:      regexp.MustCompile(`(?im)^[#* ]*(?:(?:our|my|the|overall) )?(?:mission|goal|objective)(?:\**:\**|\**[ \t]*\n)\s*(\S.*)`),
		heading:      regexp.MustCompile(`^(?:#{1,6} +(.+)|\*\*([^*]+)\*\*:?|([^-*+.]{3,40}):)$`),
		bullet:       regexp.MustCompile(`^(?:[-*+>]|\d+[.)]) +`),
		findingTitle: regexp.MustCompile(`(?i)\b(findings?|results?|observations?|evidence|root causes?|measurements?|diagnosis)\b`),
		findingCue:   regexp.MustCompile(`(?i)\b((we|I) (found|observed|measured|confirmed|verified|reproduced)|root cause|turn(s|ed) out|(tests?|logs?|benchmarks?|profiles?|data) (show|confirm)(s|ed)?)\b|^\W*(finding|result|observed|confirmed|verified|measured)\W*:`),
		adviceTitle:  regexp.MustCompile(`(?i)\b(recommend\w*|next steps?|action items?|suggestions?|advice|to-?do)\b`),
		adviceCue:    regexp.MustCompile(`(?i)\b(recommend(s|ed|ations?)?|(I|we) (suggest|advise)|(you|we) (should|must|need to)|next step)\b`),
	}
}

// references collects addresses, the paths of source files, and commit ids.
func (x *extractor) references(text string) {
	text = x.url.ReplaceAllStringFunc(text, func(address string) string {
		x.urls.add(strings.TrimRight(address, ".,;:!?*'"), x.turn)
		if match := x.commitURL.FindStringSubmatch(address); match != nil {
			x.commits.add(match[1], x.turn)
		}
		return " "
	})
	previous := ""
	for _, word := range x.word.FindAllString(text, -1) {
		word = strings.TrimRight(word, ".:-")
		// Seven digits are a number, and seven of the letters a word, unless they are called a commit.
		mixed := strings.ContainsAny(word, "0123456789") && strings.ContainsAny(word, "abcdef")
		switch {
		case x.hash.MatchString(word) && (mixed && len(word) != 32 || strings.EqualFold(previous, "commit")):
			x.commits.add(word, x.turn)
		case x.path.MatchString(word) && !isProduct(word):
			x.code.add(word, x.turn)
		}
		previous = word
	}
}

func isProduct(name string) bool {
	return slices.Contains(strings.Fields("Node.js Next.js Nuxt.js Vue.js React.js Express.js Three.js D3.js"), name)
}

// statements collects the lines of an answer that stand under a telling heading, or have a telling phrase.
func (x *extractor) statements(answer string) {
	var section *collection
	for line := range prose(answer) {
		if match := x.heading.FindStringSubmatch(line); match != nil {
			switch title := cmp.Or(match[1:]...); {
			case x.adviceTitle.MatchString(title):
				section = &x.advice
			case x.findingTitle.MatchString(title):
				section = &x.findings
			default:
				section = nil
			}
			continue
		}
		into := section
		switch line = x.bullet.ReplaceAllString(line, ""); {
		case into != nil:
		case x.adviceCue.MatchString(line):
			into = &x.advice
		case x.findingCue.MatchString(line):
			into = &x.findings
		default:
			continue
		}
		into.add(excerpt(line), x.turn)
	}
}

// prose yields the lines of Markdown that have words and lie outside fenced code.
func prose(markdown string) iter.Seq[string] {
	return func(yield func(string) bool) {
		fence := ""
		for line := range strings.Lines(markdown) {
			switch line = strings.TrimSpace(line); {
			case fence != "":
				if strings.HasPrefix(line, fence) && strings.Trim(line, fence[:1]) == "" {
					fence = ""
				}
			case strings.HasPrefix(line, "```"), strings.HasPrefix(line, "~~~"):
				fence = line[:len(line)-len(strings.TrimLeft(line, line[:1]))]
			case strings.Trim(line, "-*_|:= ") != "" && !yield(line):
				return
			}
		}
	}
}

// missionOf is the first goal that a prompt names as such, or else the start of the first prompt.
func (x *extractor) missionOf(turns []Turn) string {
	for _, turn := range turns {
		if match := x.mission.FindStringSubmatch(turn.Prompt); match != nil {
			return excerpt(match[1])
		}
	}
	if len(turns) == 0 {
		return ""
	}
	return excerpt(turns[0].Prompt)
}

func excerpt(text string) string {
	letters := []rune(oneLine(text))
	if len(letters) > maxExcerpt {
		return string(letters[:maxExcerpt]) + "…"
	}
	return string(letters)
}
