package stream

import (
	"bytes"
	"encoding/json"
)

const doneMarker = "[DONE]"

// eventParser splits server-sent events out of bytes that come in any chunking.
type eventParser struct {
	// handle must not keep data.
	handle func(name string, data []byte)
	// lose is called for an event past MaxEventSize.
	lose func()

	name       string
	line, data []byte
	midLine    bool
	afterCR    bool
	oversize   bool
}

func (p *eventParser) Write(chunk []byte) (int, error) {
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

func (p *eventParser) extendLine(part []byte) {
	p.midLine = p.midLine || len(part) > 0
	if !p.oversize && len(p.data)+len(p.line)+len(part) > MaxEventSize {
		p.oversize, p.line, p.data = true, nil, nil
		p.lose()
	}
	if !p.oversize {
		p.line = append(p.line, part...)
	}
}

func (p *eventParser) endLine() {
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

func (p *eventParser) endEvent() {
	if data := bytes.TrimSpace(p.data); len(data) > 0 && string(data) != doneMarker {
		p.handle(p.name, data)
	}
	clear(p.data)
	p.name, p.data, p.oversize = "", p.data[:0], false
}

// writeItem takes event text from a WebSocket, where a whole event may lack its closing blank line.
func (p *eventParser) writeItem(item []byte) {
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
