package schema_test

import (
	"fmt"
	"strings"
	"testing"

	"cbq/internal/ledger/schema"
)

func parse(t *testing.T, text string) *schema.Schema {
	t.Helper()
	s, err := schema.Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func ofFields(t *testing.T, list string) *schema.Schema {
	t.Helper()
	text, err := schema.FromFields(list)
	if err != nil {
		t.Fatal(err)
	}
	return parse(t, string(text))
}

func TestOnlyWholeJSONThatFitsIsTaken(t *testing.T) {
	const good, other = `{"label":"spam","score":3}`, `{"label":"ham","score":1}`
	s := ofFields(t, "label spam|ham, score int")
	for _, c := range []struct{ answer, want string }{
		{good, good},
		{"\n{ \"label\": \"spam\",\n \"score\": 3 }\n", good},
		{"Here you are [1]:\n\n```json\n" + good + "\n```\nAnything else {at all}?", good},
		{"~~~\n" + good + "\n~~~", good},
		{"1. Result\n   ```JSON\n   " + good + "\n   ```", good},
		{"```json " + good + "```", good},
		{"As [the source](https://a.example) says [2], it is `" + good + "`, I think.", good},
		{"```python\nx = {'a': 1}\n```\nSo: " + good, good},
		{"```json\n" + string(s.Text) + "\n```\n```json\n" + good + "\n```", good},
		{good + " that is " + `{"score":3,"label":"spam"}`, `{"score":3,"label":"spam"}`},
		{`{"label":"spam","score":12345678901234567890,"note":"a } and ` + "```" + `"}`, `{"label":"spam","score":12345678901234567890,"note":"a } and ` + "```" + `"}`},

		{"I cannot say.", "it has no JSON"},
		{"```json\n" + good + "\n```\nNo, it is `" + other + "`.", "it has several JSON values"},
		{good + " or " + other, "it has several JSON values"},
		{good + ` No, rather {"label":"phishing","score":9}`, "it has several JSON values"},
		{`{"label":"spam","score":3,}`, "its JSON is not well-formed"},
		{`{'label': 'spam', 'score': 3}`, "its JSON is not well-formed"},
		{`{"label":"spam","score":3`, "its JSON is not well-formed"},
		{`{result: ` + good + `}`, "its JSON is not well-formed"},
		{`[` + good + `, ` + good, "its JSON is not well-formed"},
		{"```json\n" + good + "\n```\nNo, rather:\n```json\n{\"label\":\"ham\"", "its JSON is not well-formed"},
		{`{"label":"spam","score":3,"label":"ham"}`, "its JSON is not well-formed"},
		{`{"result":` + good + `}`, `"label" is missing; "score" is missing`},
		{`[` + good + `]`, "the value breaks the schema (type)"},
		{`{"label":"secret","score":"3"}`, `"label" breaks the schema (enum); "score" breaks the schema (type)`},
	} {
		if data, misfits := s.Judge(c.answer); string(data)+misfits.String() != c.want {
			t.Errorf("%s\ngives %s%s, not %s", c.answer, data, misfits, c.want)
		}
	}
	numbers := parse(t, `{"type":"array","items":{"type":"integer"}}`)
	for answer, want := range map[string]string{
		"They are: **[1, 2]** (both)": "[1,2]", "Matches: [] (none)": "[]", "Only one.\n\n[1]": "[1]", "```\n[2]\n```\n[1] https://a.example": "[2]",
		"It is unknown [1].": "", "None.\n\n[1] https://a.example": "", "Sources: [2]": "", "[ ] Call Bob": "",
		"```\n[1]\n```\nNo, rather:\n```\n[1,\"x\"]\n```": "",
	} {
		if data, _ := numbers.Judge(answer); string(data) != want {
			t.Errorf("%q gives %s", answer, data)
		}
	}
}

func TestRepairNamesEveryErrorInFewPrintableWords(t *testing.T) {
	s := ofFields(t, "label spam|ham, score int, the reason: text")
	_, misfits := s.Judge(`{"label":"` + strings.Repeat("x", 1e5) + `","score":"a\u0000\r\nb"}`)
	repair := s.Repair(2, misfits)
	for _, want := range []string{"Correction 2", `"the reason" is missing`, "[spam ham]", `want "integer"`, string(s.Text)} {
		if !strings.Contains(repair, want) || len(repair) > 1000 || strings.ContainsAny(repair, "\x00\r") {
			t.Errorf("want %s in %q", want, repair)
		}
	}
}

func TestBadSchemasAreRefusedByName(t *testing.T) {
	doubling := `"d30":{}`
	for i := range 30 {
		doubling += fmt.Sprintf(`,"d%d":{"allOf":[{"$ref":"#/$defs/d%d"},{"$ref":"#/$defs/d%[2]d"}]}`, i, i+1)
	}
	for text, want := range map[string]string{
		`{"type":`:                              "not well-formed",
		`[]`:                                    "must be a JSON object",
		`{"label":"string"}`:                    "anything would fit",
		`{"properties":{"a":{"type":"strng"}}}`: `at #/properties/a: the type is "strng"`,
		`{"properties":{"a":{"pattern":"("}}}`:  "pattern",
		`{"$ref":"other.json"}`:                 "fetches nothing",
		`{"$ref":"#/$defs/none"}`:               "points to no schema",
		`{"$ref":"#"}`:                          "without end",
		`{"$REF":"#"}`:                          `write "$REF" as "$ref"`,
		`{"$defs":{"a":{"not":{"$ref":"#/$defs/a"}}}}`: "without end",
		`{"$defs":{` + doubling + `}}`:                 "apply to one value",
	} {
		if _, err := schema.Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s: %v; want %s", text, err, want)
		}
	}
	for list, want := range map[string]string{"score innt": "is no type", "a, A": "comes twice", " , ": "names none", "a|b": "has no name", "a x|": "is no type"} {
		if _, err := schema.FromFields(list); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v; want %s", list, err, want)
		}
	}
	tree := parse(t, `{"$schema":"http://json-schema.org/draft-07/schema","properties":{"type":{"type":"string"},"kids":{"items":{"$ref":"#"}}}}`)
	if data, _ := tree.Judge(`{"kids":[{"type":"leaf"}]}`); data == nil {
		t.Error("a tree does not fit its schema")
	}
	if data, _ := tree.Judge(`{"kids":[{"type":1}]}`); data != nil {
		t.Error("a wrong leaf fits")
	}
}
