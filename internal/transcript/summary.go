package transcript

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"github.com/natefinch/atomic"
)

// Summary is what patterns pick out of a conversation. No model writes it, and nothing in it is verified.
type Summary struct {
	ID              string `json:"conversation_id"`
	Title           string `json:"title"`
	Turns           int    `json:"turns"`
	Whole           bool   `json:"whole"`
	Mission         string `json:"mission"`
	CodeReferences  []Item `json:"code_references"`
	Commits         []Item `json:"commits"`
	Findings        []Item `json:"findings"`
	Recommendations []Item `json:"recommendations"`
	URLs            []Item `json:"urls"`
	Omitted         int    `json:"omitted"` // older items that the limit on each list left out
}

// Item is an excerpt with the number of the first turn that has it.
type Item struct {
	Text string `json:"text"`
	Turn int    `json:"turn"`
}

// Markdown is the summary for people.
func (s Summary) Markdown() string {
	var text strings.Builder
	fmt.Fprintf(&text, "# Context summary: %s\n\nPicked by patterns from the %d turns of conversation %s. Nothing here is verified.\n", s.Title, s.Turns, s.ID)
	if !s.Whole {
		text.WriteString("The transcript is incomplete; `cbq sync` reads the rest from the page.\n")
	}
	if s.Omitted > 0 {
		fmt.Fprintf(&text, "Each list has its latest %d items; %d older ones are left out.\n", maxItems, s.Omitted)
	}
	fmt.Fprintf(&text, "\n## Mission\n\n%s\n", s.Mission)
	list := func(title, quote string, items []Item) {
		fmt.Fprintf(&text, "\n## %s\n\n", title)
		if len(items) == 0 {
			text.WriteString("None found.\n")
		}
		for _, item := range items {
			fmt.Fprintf(&text, "- %s (turn %d)\n", quote+item.Text+quote, item.Turn)
		}
	}
	list("Code references", "`", s.CodeReferences)
	list("Commits", "`", s.Commits)
	list("Findings", "", s.Findings)
	list("Recommendations", "", s.Recommendations)
	list("URLs", "", s.URLs)
	return text.String()
}

// SaveSummary writes a summary under compactions/, and returns the paths of its two files.
func (f Folder) SaveSummary(s Summary) (jsonFile, markdownFile string, err error) {
	dir, err := privateDir(filepath.Join(f.Dir, "compactions"))
	if err != nil {
		return "", "", err
	}
	base := filepath.Join(dir, url.QueryEscape(s.ID)+"-"+time.Now().UTC().Format(stamp))
	encoded, err := json.MarshalIndent(s, "", "  ")
	if err == nil {
		err = atomic.WriteFile(base+".json", bytes.NewReader(append(encoded, '\n')))
	}
	if err == nil {
		err = atomic.WriteFile(base+".md", strings.NewReader(s.Markdown()))
	}
	return base + ".json", base + ".md", err
}
