package stream

import (
	"bytes"
	"encoding/json"

	"cbq/browser/internal/tree"
)

const doneMarker = "[DONE]"

// Events splits server-sent events out of bytes that come in any chunking.
type Events struct {
	// Handle must not keep data.
	Handle func(name string, data []byte)
	// Lose is called for an event past MaxEventSize.
	Lose func()

	name       string
	line, data []byte
	midLine    bool
	afterCR    bool
	oversize   bool
}

func (p *Events) Write(chunk []byte) (int, error) {
	for rest := chunk; len(rest) > 0; {
		if p.afterCR && rest[0] == '\n' {
			p.afterCR, rest = false, rest[1:]
			continue
		}
		p.afterCR = false
		end := bytes.IndexAny(rest, "\r\n")
		if end < 0 {
			p.extendLine(rest)
			break
		}
		p.extendLine(rest[:end])
		p.endLine()
		p.afterCR, rest = rest[end] == '\r', rest[end+1:]
	}
	return len(chunk), nil
}

func (p *Events) extendLine(part []byte) {
	p.midLine = p.midLine || len(part) > 0
	if !p.oversize && len(p.data)+len(p.line)+len(part) > MaxEventSize {
		p.oversize, p.line, p.data = true, nil, nil
		p.Lose()
	}
	if !p.oversize {
		p.line = append(p.line, part...)
	}
}

func (p *Events) endLine() {
	if !p.midLine {
		p.endEvent()
		return
	}
	field, value, _ := bytes.Cut(bytes.TrimPrefix(p.line, []byte("\ufeff")), []byte(":"))
	value = bytes.TrimPrefix(value, []byte(" "))
	switch string(field) {
	case "event":
		p.name = string(value)
	case "error": // llama.cpp has used this in place of a data field.
		p.name = "error"
		fallthrough
	case "data":
		p.data = append(append(p.data, value...), '\n')
	}
	clear(p.line) // An event may hold a credential.
	p.line, p.midLine = p.line[:0], false
}

func (p *Events) endEvent() {
	if data := bytes.TrimSpace(p.data); len(data) > 0 && string(data) != doneMarker {
		p.Handle(p.name, data)
	}
	clear(p.data)
	p.name, p.data, p.oversize = "", p.data[:0], false
}

// WriteItem takes event text from a WebSocket, where a whole event may lack its closing blank line.
func (p *Events) WriteItem(item []byte) {
	_, _ = p.Write(item)
	if !bytes.Contains(item, []byte("data:")) {
		return
	}
	last := bytes.TrimSpace(p.data)
	if p.midLine {
		value, isData := bytes.CutPrefix(p.line, []byte("data:"))
		if !isData || len(last) > 0 {
			return
		}
		last = bytes.TrimSpace(value)
	}
	if json.Valid(last) || string(last) == doneMarker {
		p.endLine()
		p.endEvent()
	}
}

// ErrorText words an error that is either a string or an object. It is empty for no error.
func ErrorText(node any) string {
	if text, ok := tree.AsText(node); ok {
		return text
	}
	if _, ok := node.(map[string]any); !ok {
		return ""
	}
	for _, key := range []string{"message", "detail", "reason", "code", "type"} {
		if text := tree.TextAt(node, key); text != "" {
			return text
		}
	}
	return UnnamedError
}

// UnnamedError stands for an error that has no words.
const UnnamedError = "the app reported an error"
