package packed

import (
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
)

// awkward are strings that have a code, or nearly do.
var awkward = []string{
	"", "id", "pending", `"id":`, `":`, `\`, `\"`, ",", "{", "\x01\x02\u0080é", "<&>\u2028", strings.Repeat("long ", 40),
	"2026-12-30T04:52:58.240272Z", "2026-12-30T04:52:58.240Z", "2026-12-30T04:52:58.24Z", "0001-01-01T00:00:00Z", "9999-12-31T23:59:59Z", "2026-12-30T04:52:58,24Z",
	"2026-12-30T04:52:58.123456789Z", "2026-13-30T04:52:58Z", strings.Repeat("2c", 32), strings.Repeat("2C", 32), strings.Repeat("2g", 32), strings.Repeat("7b", 18),
	"6f1c2b3a-7b7b-4c2c-8d22-0a0b0c0d0e2c", "6F1C2B3A-7B7B-4C2C-8D22-0A0B0C0D0E2C", "6f1c2b3a-7b7b-4c2c-8d22+0a0b0c0d0e2c",
}

func anyValue(random *rand.Rand, depth int) any {
	word := func() string { return awkward[random.IntN(len(awkward))] }
	switch kind := random.IntN(6); {
	case kind == 0:
		return float64(random.IntN(100))
	case kind == 1:
		return string(rune('a'+random.IntN(26))) + string(rune('a'+random.IntN(26)))
	case kind == 2 || depth == 0:
		return word()
	case kind == 3:
		list := []any{}
		for range random.IntN([]int{1, 3, 3, 4, 600}[depth]) { // more strings than have codes
			list = append(list, anyValue(random, depth-1))
		}
		return list
	}
	object := map[string]any{}
	for range random.IntN(6) {
		object[word()] = anyValue(random, depth-1)
	}
	return object
}

func TestWhatIsStoredReadsBackAsItWas(t *testing.T) {
	if len(words) > 128 {
		t.Fatal("a word has no code")
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		value := anyValue(random, 4)
		for _, stored := range []string{Encode(value), JSON(value)} {
			var read any
			if err := Decode(stored, &read); err != nil || !reflect.DeepEqual(read, value) {
				t.Fatalf("%.300s came back as %.300s: %v", JSON(value), JSON(read), err)
			}
		}
	}
}

func TestEmptyJSONThatAJobHoldsIsKept(t *testing.T) {
	var read, job struct {
		Result json.RawMessage `json:"result,omitempty"`
	}
	job.Result = json.RawMessage(`{}`)
	if err := Decode(Encode(job), &read); err != nil || string(read.Result) != "{}" {
		t.Fatalf("%q, %v", read.Result, err)
	}
}

func FuzzDamagedRecordIsAnErrorOrAValue(f *testing.F) {
	f.Add(Encode(map[string]any{"id": awkward}))
	f.Add("{\x80\x01")
	f.Fuzz(func(t *testing.T, stored string) {
		var read, again any
		if Decode(stored, &read) == nil && (Decode(Encode(read), &again) != nil || !reflect.DeepEqual(read, again)) {
			t.Fatalf("%q reads as %v, and then as %v", stored, read, again)
		}
	})
}
