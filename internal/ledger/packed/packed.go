// Package packed is the form in which the ledger stores its records: JSON without zero values, in which the ledger's
// own words, its times, hashes and UUIDs, and any short string that comes again take a few bytes each. Texts stay as
// they are, and plain JSON reads as itself.
package packed

import (
	"encoding/json"
	"fmt"
	"sync"

	fastjson "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

// options keep the meaning that encoding/json gives to tags and values. This package decodes three times as fast.
var options = fastjson.JoinOptions(
	fastjson.OmitZeroStructFields(true), fastjson.Deterministic(true), fastjson.FormatNilSliceAsNull(true),
	jsonv1.OmitEmptyWithLegacySemantics(true), jsonv1.FormatDurationAsNano(true),
	jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true),
)

var buffers = sync.Pool{New: func() any { return new(buffer) }}

type buffer struct{ plain, packed []byte }

func (b *buffer) Write(p []byte) (int, error) {
	b.plain = append(b.plain, p...)
	return len(p), nil
}

// JSON is the plain form of one of the ledger's own types, all of which can be marshalled. Hashes of it are stored,
// so it never changes.
func JSON(v any) string {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(data)
}

// Encode returns the stored form of one of the ledger's own types. Equal values have equal forms.
func Encode(v any) string {
	b := buffers.Get().(*buffer)
	defer buffers.Put(b)
	b.plain = b.plain[:0]
	if err := fastjson.MarshalWrite(b, v, options); err != nil {
		panic(err)
	}
	b.packed = pack(b.packed[:0], b.plain)
	return string(b.packed)
}

// Decode reads a stored form into v. An empty one leaves v alone.
func Decode(stored string, v any) error {
	if stored == "" {
		return nil
	}
	b := buffers.Get().(*buffer)
	defer buffers.Put(b)
	b.packed = append(b.packed[:0], stored...)
	b.plain = unpack(b.plain[:0], b.packed)
	if err := fastjson.Unmarshal(b.plain, v, options); err != nil {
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
