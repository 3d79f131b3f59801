package openai

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"cbq/enqueue"
)

const (
	carriedIntro = "Here is our conversation so far. Reply to the user's last message as the assistant would, and without the tags."
	onlyFiles    = "See the attached file."
)

// prompt makes one prompt of messages, with their files. If they include answers, each is marked with its role.
func prompt(instructions string, messages []message) (string, []*file) {
	earlier, _ := split(messages)
	var texts []string
	var files []*file
	mark := ""
	if len(earlier) > 0 {
		texts, mark = append(texts, carriedIntro), tagMark(messages)
	}
	for _, m := range messages {
		text := m.text
		for _, f := range m.files {
			if !slices.ContainsFunc(files, func(other *file) bool { return other.sum == f.sum && other.Name == f.Name }) {
				files = append(files, f)
			}
			if len(earlier) > 0 {
				text = paragraphs(text, "[Attached: "+f.Name+"]")
			}
		}
		if len(earlier) > 0 {
			text = "<" + m.role + mark + ">\n" + strings.TrimRight(text, "\n") + "\n</" + m.role + mark + ">"
		}
		texts = append(texts, text)
	}
	return cmp.Or(paragraphs(instructions, paragraphs(texts...)), onlyFiles), files
}

var roleTag = regexp.MustCompile(`(?i)</?(?:system|user|assistant)(?:-\w+)?>`)

// tagMark is what the tags of roles end in, so that no text in the messages can pass for one.
func tagMark(messages []message) string {
	if !slices.ContainsFunc(messages, func(m message) bool { return roleTag.MatchString(m.text) }) {
		return ""
	}
	return "-" + digest(chain("", messages...))[:8]
}

func inline(files []*file) []enqueue.InlineFile {
	contents := make([]enqueue.InlineFile, len(files))
	for i, f := range files {
		contents[i] = f.InlineFile
	}
	return contents
}
