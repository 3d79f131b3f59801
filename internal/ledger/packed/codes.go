package packed

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
)

// A string of the JSON may be replaced by a code, which starts with a byte that JSON has only inside strings.
const (
	codeAgain = 1    // and the string's place among the short ones so far
	codeHash  = 2    // and 32 bytes
	codeUUID  = 3    // and 16 bytes
	codeTime  = 4    // and, as a varint, the microseconds since the time before it
	codeWord  = 0x80 // plus its place in words
)

// words are names, which stand for their colons and commas too, and values. The list may only grow at its end, to 128.
var words = strings.Fields(`
	"id": "key": "batch": "lane": "kind": "status": "code": "message": "next": "conversation_id": "alias": "prompt_sha256":
	"proof": "model_requested": "model_selected": "model_observed": "rounds": "state": "message_id": "attested_by": "started_at":
	"dispatched_at": "accepted_at": "ended_at": "created_at": "updated_at": "finished_at": "thread": "attempt": "turn": "turn_id":
	"digest": "new_chat": "by_alias": "events": "time": "type": "job_id": "round_id": "url": "first_job": "turns": "abandoned":
	"last": "last_answer": "answer_id": "prompt": "answer": "job": "target": "New": "Name": "variant": "opener": "input":
	"default" "prompt" "pending" "running" "done" "cancelled" "CANCELLED" "accepted" "message_id" "stream" "record" "dom"
	"job_enqueued" "round_prepared" "round_dispatching" "round_accepted" "conversation_bound" "job_done" "job_cancelled"`)

var wordCodes = func() map[string]byte {
	codes := map[string]byte{}
	for i, word := range words {
		codes[word] = codeWord + byte(i)
	}
	return codes
}()

// recall is the short strings of a record so far, but for its names, words and times.
type recall [][]byte

func (r recall) with(quoted []byte) recall {
	if len(quoted) <= 80 && len(r) < 256 {
		return append(r, quoted)
	}
	return r
}

func pack(out, plain []byte) []byte {
	seen, before := make(recall, 0, 16), int64(0)
	for {
		start := bytes.IndexByte(plain, '"')
		if start < 0 {
			return append(out, plain...)
		}
		end := endOfString(plain, start)
		quoted, lead := plain[start:end], plain[:start]
		plain, out = plain[end:], append(out, lead...)
		isName, text := quoted[len(quoted)-1] == ':', quoted[1:len(quoted)-1]
		if code, is := wordCodes[string(quoted)]; is {
			if isName && bytes.HasSuffix(lead, []byte{','}) {
				out = out[:len(out)-1]
			}
			out = append(out, code)
		} else if isName {
			out = append(out, quoted...)
		} else if micro, is := asTime(text); is {
			out, before = binary.AppendVarint(append(out, codeTime), micro-before), micro
		} else if at := slices.IndexFunc(seen, func(s []byte) bool { return bytes.Equal(s, quoted) }); at >= 0 {
			out = append(out, codeAgain, byte(at))
		} else {
			out, seen = appendValue(out, quoted), seen.with(quoted)
		}
	}
}

func appendValue(out, quoted []byte) []byte {
	text := quoted[1 : len(quoted)-1]
	if len(text) != 64 && len(text) != 36 || bytes.ContainsAny(text, "ABCDEF") {
		return append(out, quoted...)
	}
	if coded, err := hex.AppendDecode(append(out, codeHash), text); err == nil && len(text) == 64 {
		return coded
	}
	if id, err := uuid.ParseBytes(text); err == nil {
		return append(append(out, codeUUID), id[:]...)
	}
	return append(out, quoted...)
}

// asTime reads a time that appendTime would spell just so.
func asTime(text []byte) (micro int64, is bool) {
	var t time.Time
	if len(text) < 20 || len(text) > 27 || text[len(text)-1] != 'Z' || t.UnmarshalText(text) != nil {
		return 0, false
	}
	return t.UnixMicro(), bytes.Equal(appendTime(make([]byte, 0, 32), t.UnixMicro()), text)
}

func appendTime(out []byte, micro int64) []byte {
	return time.UnixMicro(micro).UTC().AppendFormat(out, time.RFC3339Nano)
}

// endOfString is the end of the string that starts there, and of any colon after it.
func endOfString(text []byte, start int) int {
	end := start + 1
	for ; end < len(text) && text[end] != '"'; end++ {
		if text[end] == '\\' {
			end++
		}
	}
	if end+1 < len(text) && text[end+1] == ':' {
		end++
	}
	return min(end+1, len(text))
}

// unpack undoes pack. What is damaged comes out as JSON that is.
func unpack(out, in []byte) []byte {
	seen, micro := make(recall, 0, 16), int64(0)
	for len(in) > 0 {
		code, rest, from, size := in[0], in[1:], len(out), 1
		switch {
		case code == '"':
			size = endOfString(in, 0)
			if out = append(out, in[:size]...); in[size-1] != ':' {
				seen = seen.with(out[from:])
			}
		case code >= codeWord && int(code-codeWord) < len(words):
			word := words[code-codeWord]
			if word[len(word)-1] == ':' && from > 0 && out[from-1] != '{' {
				out = append(out, ',')
			}
			out = append(out, word...)
		case code == codeTime:
			since, n := binary.Varint(rest)
			micro, size = micro+since, 1+max(n, 0)
			out = append(appendTime(append(out, '"'), micro), '"')
		case code == codeAgain && len(rest) > 0 && int(rest[0]) < len(seen):
			out, size = append(out, seen[rest[0]]...), 2
		case code == codeHash && len(rest) >= 32:
			out, size = append(hex.AppendEncode(append(out, '"'), rest[:32]), '"'), 33
			seen = seen.with(out[from:])
		case code == codeUUID && len(rest) >= 16:
			out, size = append(append(append(out, '"'), uuid.UUID(rest).String()...), '"'), 17
			seen = seen.with(out[from:])
		default:
			out = append(out, code)
		}
		in = in[size:]
	}
	return out
}
