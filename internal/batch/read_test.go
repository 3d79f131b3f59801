package batch

import (
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

// summary reads a file, and gives each row's id and prompt, or the error.
func summary(source Source, text string) string {
	file, err := source.Read(strings.NewReader(text))
	if err != nil {
		return err.Error()
	}
	var rows []string
	for _, row := range file.Rows.All() {
		rows = append(rows, row.ID+"="+row.Prompt)
	}
	return strings.Join(rows, "|")
}

func TestFilesAsPeopleSaveThemGiveTheSameRows(t *testing.T) {
	const clean = "id,prompt\n1,\"a, \"\"b\"\"\"\n2,\"é\n  z\"\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for name, text := range map[string]string{
		"clean": clean, "BOM": "\ufeff" + clean, "UTF-16": utf16,
		"CRLF":        strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":          strings.ReplaceAll(clean, "\n", "\r"),
		"title":       "Prompts for Monday,\n\nsep=,\n" + clean,
		"code fence":  "```csv\n" + clean + "```\n",
		"empty rows":  "\n" + strings.Replace(clean, "\n2", "\n\n,\n \n2", 1) + ",,\n",
		"appended":    strings.Replace(clean, "\n2", "\nid,prompt\n2", 1),
		"semicolons":  "ID; Prompt ;\n1; \"a, \"\"b\"\"\";\n2; \"é\n  z\";",
		"bare quotes": "Custom ID\tPROMPT\n1\ta, \"b\"\n2\t\"é\n  z\"",
		"JSON lines":  `{"id":1,"prompt":"a, \"b\""}` + "\n\n" + `{"key":"2","Prompt":"é\n  z"}`,
		"JSON array":  "[\n{\"id\":1,\n\"prompt\":\"a, \\\"b\\\"\"},\n{\"id\":2,\"prompt\":\"é\\n  z\"}\n]\n",
		"OpenAI": `{"custom_id":"1","body":{"messages":[{"role":"user","content":[{"type":"text","text":"a, \"b\""}]}]}}
			{"custom_id":"2","url":"/v1/responses","body":{"input":"é\n  z"}}`,
	} {
		if got := summary(Source{}, text); got != "1=a, \"b\"|2=é\n  z" {
			t.Errorf("%s: %q", name, got)
		}
	}
	for _, text := range []string{"prompt,\"Answer\n(leave empty)\"\na,\n", "Title\n\n\"Size\n(cm)\",prompt\n1,a\n", "Of \"good\" ones, prompt, topic\nprompt,topic\na,b\n"} {
		if got := summary(Source{}, text); got != "=a" {
			t.Errorf("%q: %q", text, got)
		}
	}
	if got := summary(Source{}, "prompt\nHello, world; again\n\"x\"\nprompt\n"); got != "=Hello, world; again|=x|=prompt" {
		t.Errorf("one column: %q", got)
	}
}

func TestBadFilesNameTheirCause(t *testing.T) {
	for text, want := range map[string]string{
		" \n":                                   "empty",
		"prompt\n":                              "no rows",
		"question\nWhy?\n":                      `header with the columns ["prompt"]`,
		"Prompt\nid,prompt\n1,a\n":              "line 1: both this line and line 2",
		"id,prompt\n1,a\n2,b, c\n":              "line 3: the row has 3 cells",
		"id,prompt,\n1,b, c\n":                  "line 2: cell 3 has no name",
		"id,prompt\n1,\"open\n2,b\n":            "line 2: the quotation marks",
		"id,prompt\n1,\"Hi\" in French\n2,b\n":  "line 2: the quotation marks",
		"prompt,prompt\na,b\n":                  "line 2: \"prompt\" and \"prompt\"",
		"prompt\na\ncaf\xe9\n":                  "line 3: this is not UTF-8",
		"prompt,at\na,01/02/2027\n":             "year first",
		"prompt,new_tab\na,perhaps\n":           "neither true nor false",
		"{\"prompt\":\"a\"}\n\n{\"prompt\":}\n": "line 3: this row is not well-formed",
		"{\"prompt\":\"a\"}\n}\n":               "line 2: the JSON does not end",
		`[{"prompt":"a"}`:                       "line 1",
		`{"prompt":["a"]}`:                      "not a string",
		`{"text":"a"}`:                          "--template",
		`["a"]`:                                 "must be a JSON object",
		`{"prompt":"a","conversation":"x","new_conversation":true}`:                  "names an old one",
		`{"custom_id":"1","body":{"messages":[{"role":"assistant","content":"a"}]}}`: `role "assistant"`,
		"prompt\n" + strings.Repeat("a", MaxRowBytes+1):                              "line 2: the line is longer",
	} {
		if got := summary(Source{}, text); !strings.Contains(got, want) {
			t.Errorf("%.60q gives %.200q, want %q", text, got, want)
		}
	}
}

func TestTemplateTakesCellsAsText(t *testing.T) {
	source := Source{Template: `{{ Model }} and {{.year}} {"a":{"b":1}}`}
	file, err := source.Read(strings.NewReader("id,model,year\n1,{{year}} $1,1999\n"))
	if err != nil || file.Rows.At(0).Prompt != `{{year}} $1 and 1999 {"a":{"b":1}}` || file.Rows.At(0).Model != "" {
		t.Errorf("%+v, %v", file, err)
	}
	for text, want := range map[string]string{"model,year,Year\na,1,2\n": "several columns", "id,model\n1,a\n": `"year"`, "id,model,year\n1,,\n": "line 2 (nothing for the template)", `{"model":"a"}`: `no "year"`} {
		if got := summary(source, text); !strings.Contains(got, want) {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

func TestAnEmptyListOfNeedsLeavesBracesAlone(t *testing.T) {
	source := Source{Path: "a.jsonl", Template: "Fix: {{text}}", Columns: []string{"needs=needs"}}
	if got := summary(source, `{"id":"a","text":"{{name}}","needs":[]}`); got != "a=Fix: {{name}}" {
		t.Error(got)
	}
}

func TestColumnsWithEverydayNamesAreDataUnlessMeant(t *testing.T) {
	for _, c := range []struct{ column, text, want string }{
		{"", "id,prompt,Schema,fields,repairs,needs,tool,temporary,archive\n1,a,{},\"law, art\",12,food,saw,no,yes\n2,b,,,,,search,,\n", `||<nil>|[]||false|false; "Schema" is taken as data`},
		{"fields=fields", "prompt,fields\na,label\n", "|label|<nil>|[]||false|false"},
		{"", "prompt,Tool\na,Search\nb,\n", `||<nil>|[]|Search|false|false; only data: ["Tool"]`},
		{"", "id,prompt,needs\n1,a,\"key, 2\"\n2,b,\n", "||<nil>|[key, 2]||false|false"},
		{"", "prompt,needs\n{{key.answer}},key\n", "||<nil>|[key]||false|false"},
		{"", "prompt,temporary\na,no\nb,yes\n", "rename it, or give --column temporary=temporary"},
		{"temporary=temporary", "prompt,temporary\na,yes\n", "||<nil>|[]||true|false"},
		{"", `{"prompt":"a","archive":true}`, `||<nil>|[]||false|true; only data: ["archive"]`},
	} {
		file, err := Source{Columns: strings.Fields(c.column)}.Read(strings.NewReader(c.text))
		got := fmt.Sprint(err)
		if err == nil {
			r := file.Rows.At(0)
			got = fmt.Sprintf("%s|%s|%v|%s|%s|%t|%t %s", r.Schema, r.Fields, r.Repairs, r.Needs, r.Tool, r.Temporary, r.Archive, file.Notes)
		}
		for want := range strings.SplitSeq(c.want, "; ") {
			if !strings.Contains(got, want) {
				t.Errorf("%q gives %s, want %s", c.text, got, want)
			}
		}
	}
}

func TestAnyTableThatIsWrittenIsReadBack(t *testing.T) {
	dice := rand.New(rand.NewPCG(7, 7))
	pieces := []string{",", ";", "\t", "|", `"`, "\n", " ", "é", "{", "word"}
	for range 300 {
		var text strings.Builder
		var want []string
		table := csv.NewWriter(&text)
		table.Comma = []rune(",;\t|")[dice.IntN(4)]
		rows := [][]string{{"id", "prompt"}}
		for i := range 1 + dice.IntN(4) {
			prompt := "a"
			for range dice.IntN(8) {
				prompt += pieces[dice.IntN(len(pieces))]
			}
			rows, want = append(rows, []string{fmt.Sprint(i), prompt + "z"}), append(want, fmt.Sprint(i, "=", prompt, "z"))
		}
		if err := table.WriteAll(rows); err != nil {
			t.Fatal(err)
		}
		if got := summary(Source{}, text.String()); got != strings.Join(want, "|") {
			t.Fatalf("%q gives %q", text.String(), got)
		}
	}
}

func TestFormulasStayText(t *testing.T) {
	for text, changed := range map[string]bool{"=1": true, " @a": true, "- item": true, "+a": true, "\tx": true, "\n=1": true, "-1+2": true, "-12.5": false, "a=b": false, "": false} {
		if got := inert(text); (got == "'"+text) != changed || !changed && got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add("Title\nid;prompt\n1;\"a\"\n2;b \"c\"\n")
	f.Add(`[{"custom_id":"1","body":{"input":"a"}}]`)
	f.Fuzz(func(t *testing.T, text string) {
		file, err := Source{}.Read(strings.NewReader(text))
		if err != nil {
			return
		}
		for i, row := range file.Rows.All() {
			if _, err := parseObject(row.Input); err != nil || file.Lines[i] < 1 {
				t.Errorf("row %d, on line %d, has the input %q: %v", i, file.Lines[i], row.Input, err)
			}
		}
	})
}

func TestTextFileHasAPromptOnEachLine(t *testing.T) {
	const inDoubt = "this could be a header or a prompt; if the file is a table, call it .csv, and if it is a list, reword this line"
	for _, c := range [][3]string{
		{"", "[Draft] a, \"b\"\r\n\r\n  {c}; d\t|e\n", "=[Draft] a, \"b\"|={c}; d\t|e"},
		{"Define {{line}}", "tide\nneap", "=Define tide|=Define neap"},
		{"", "\nPrompt\na", "=a"},
		{"", "Monday\nid | prompt\n1 | a", "1=a"},
		{"", "Compare \"quick\", prompt, and timely\nb", "=Compare \"quick\", prompt, and timely|=b"},
		{"", "a\nUse these in a sentence: swift, prompt, rapid\nb, c", "line 2: " + inDoubt},
		{"", "id\tprompt\n1\ta", "1=a"},
		{"", `{"id":1,"prompt":"a"}`, "1=a"},
		{"", "a\nprompt\nb", "line 2: " + inDoubt},
		{"Define {{line}}", "hook, line, and sinker\nYes, please", "line 1: " + inDoubt},
		{"Define {{line}}", "Hello\nhook,line,sinker\nYes, please", "line 2: " + inDoubt},
	} {
		if got := summary(Source{Path: "list.TXT", Template: c[0]}, c[1]); got != c[2] {
			t.Errorf("%q gives %q, want %q", c[1], got, c[2])
		}
	}
}

func TestRowWithNoPromptIsReported(t *testing.T) {
	for _, c := range [][3]string{
		{"", "id,prompt\n1,a\n2, \n", "line 3 (no prompt)"},
		{"", `{"id":1,"prompt":"a"}` + "\n" + `{"id":2,"prompt":null}`, "line 2 (no prompt)"},
		{"{{x}}{{y}}", "id,x,y\n1,a,\n2,,\n", "line 3 (nothing for the template)"},
	} {
		file, err := Source{Template: c[0]}.Read(strings.NewReader(c[1]))
		if err != nil || file.Rows.Len() != 1 || file.Rows.At(0).Prompt != "a" || file.Notes[0] != "left out: "+c[2] {
			t.Errorf("%q gives %+v, %v", c[1], file, err)
		}
	}
}
