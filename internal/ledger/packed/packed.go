// Package packed is the form in which the ledger stores its records: JSON in which the phrases that nearly every
// record has take two bytes each. Texts stay as they are, and plain JSON reads as itself.
package packed

import (
	"encoding/json"
	"fmt"
	"strings"
)

// phrases are stored by their places in this list, so it may only grow at its end. Of two that start alike, the
// longer comes first.
var phrases = []string{
	// of an event
	`{"time":"`, `Z","type":"`, `","lane":"default`, `","lane":"`, `","job_id":"`, `","round_id":"`,
	`","status":"pending"`, `","status":"running"`, `","status":"done"`,
	// of a job
	`{"id":"`, `","key":"`, `","batch":"`, `","kind":"prompt`, `,"code":"","message":"","next":"","must_act":false`, `,"conversation_id":"`,
	`","alias":"`, `","prompt_sha256":"`, `","answer":"`, `","proof":"`, `","model_requested":"`, `","model_observed":"`, `","rounds":[`,
	`","state":"accepted"`, `","message_id":"`, `","attested_by":"`, `","started_at":`, `Z","dispatched_at":"`, `Z","accepted_at":"`, `Z","ended_at":"`,
	`,"created_at":"`, `Z","updated_at":"`, `,"held_at":null`, `,"thread":"`, `,"attempt":`, `{"turn":`, `{"message_id":"`, `","turn_id":"`, `","digest":"`,
	// of a conversation, a turn and a key
	`","url":"`, `","first_job":"`, `","turns":`, `,"abandoned":false`, `,"last":`, `,"last_answer":"`, `,"answer_id":"`, `","prompt":"`, `{"job":"`,
	`","target":{"New":true,"Alias":"","Name":"","ID":"","URL":""}`, `","variant":"`,
}

var packer, unpacker = func() (*strings.Replacer, *strings.Replacer) {
	var pack, unpack []string
	for i, phrase := range phrases {
		code := string([]byte{1, '0' + byte(i)}) // JSON has no raw control character
		pack, unpack = append(pack, phrase, code), append(unpack, code, phrase)
	}
	return strings.NewReplacer(pack...), strings.NewReplacer(unpack...)
}()

// JSON is for the ledger's own types, all of which can be marshalled.
func JSON(v any) string {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(data)
}

// Pack shortens JSON.
func Pack(plain string) string { return packer.Replace(plain) }

// Encode returns the stored form of v.
func Encode(v any) string { return Pack(JSON(v)) }

// Decode reads a stored form into v. An empty one leaves v alone.
func Decode(stored string, v any) error {
	if stored == "" {
		return nil
	}
	if err := json.Unmarshal([]byte(unpacker.Replace(stored)), v); err != nil {
		return fmt.Errorf("decode a record of the ledger: %w", err)
	}
	return nil
}

// List reads the reply to a request for several stored forms.
func List[T any](stored []string, err error) ([]T, error) {
	if err != nil {
		return nil, fmt.Errorf("read a list: %w", err)
	}
	items := make([]T, len(stored))
	for i := 0; i < len(items) && err == nil; i++ {
		err = Decode(stored[i], &items[i])
	}
	return items, err
}
