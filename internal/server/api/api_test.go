package api

import (
	"encoding/json"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/html"

	"cbq/tasks"
)

func TestOpenAPIDescribesTheRoutesAndTheirBodies(t *testing.T) {
	document, err := OpenAPI()
	if err != nil {
		t.Fatal(err)
	}
	source, err := json.Marshal(document)
	if err != nil {
		t.Fatal(err)
	}
	var spec struct {
		Paths      map[string]map[string]any
		Components struct {
			Schemas map[string]struct {
				Properties map[string]any
				Enum       []tasks.Status
			}
		}
	}
	if err := json.Unmarshal(source, &spec); err != nil {
		t.Fatal(err)
	}
	var described []string
	for path, methods := range spec.Paths {
		for method := range methods {
			described = append(described, strings.ToUpper(method)+" "+path)
		}
	}
	slices.Sort(described)
	var served []string
	for _, r := range (&server{}).routes() {
		served = append(served, r.pattern)
		if r.body != nil && nameOf(r.body) == "" || r.reply != nil && r.reply.Kind() == reflect.Struct && nameOf(r.reply) == "" {
			t.Errorf("%s has a type that the document does not name", r.pattern)
		}
	}
	if slices.Sort(served); !slices.Equal(described, served) {
		t.Errorf("described: %q\nserved: %q", described, served)
	}

	schemas := spec.Components.Schemas
	for _, reference := range regexp.MustCompile(`#/components/schemas/(\w+)`).FindAllSubmatch(source, -1) {
		if _, ok := schemas[string(reference[1])]; !ok {
			t.Errorf("%s does not exist", reference[0])
		}
	}
	if !slices.Equal(schemas["Status"].Enum, tasks.Statuses()) {
		t.Errorf("the statuses are %v", tasks.Statuses())
	}
	for name, value := range map[string]any{
		"Job": tasks.Job{}, "Round": tasks.Round{}, "File": tasks.File{}, "Event": tasks.Event{}, "Amendment": tasks.Amendment{},
		"Incident": tasks.Incident{}, "Branch": tasks.Branch{},
		"JobSummary": jobSummary{}, "JobDetail": jobDetail{}, "JobPage": jobPage{}, "Lane": laneView{}, "FailureGroup": failureGroup{}, "Problem": problem{},
		"Enqueue": enqueueBody{}, "Condition": condition{}, "Amend": amendBody{}, "Resolve": resolveBody{}, "SkipFailed": skipFailedBody{},
	} {
		kind := reflect.TypeOf(value)
		if body, is := value.(enqueueBody); is {
			kind = body.Type()
		}
		var fields []string
		for _, field := range reflect.VisibleFields(kind) {
			tag, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if tag != "" {
				fields = append(fields, tag)
			}
		}
		properties := schemas[name].Properties
		for property := range properties {
			if !slices.Contains(fields, property) {
				t.Errorf("%s has no field %s", name, property)
			}
		}
		if len(fields) != len(properties) {
			t.Errorf("%s has the fields %v, and not all are described", name, fields)
		}
	}
}

func TestRenderedAnswers(t *testing.T) {
	for source, want := range map[string]string{
		"**bold** <b>tag</b>":              "<strong>bold</strong> &lt;b&gt;tag&lt;/b&gt;",
		"<script>\nalert(1)\n</script>":    "&lt;script&gt;",
		"![a cat](https://cats.test/c)":    `<a href="https://cats.test/c" target="_blank" rel="noopener noreferrer">Image: a cat</a>`,
		"[run](javascript:alert(1))":       "<a>run</a>",
		"[here](/signin)":                  "<a>here</a>",
		"| a |\n|--:|\n| 1 |":              `<td align="right">1</td>`,
		strings.Repeat("<", renderLimit+1): "<pre>&lt;&lt;",
	} {
		if got := render(source); !strings.Contains(got, want) {
			t.Errorf("%.40q gives %.200q, want %q in it", source, got, want)
		}
	}
}

func FuzzRenderRunsAndLoadsNothing(f *testing.F) {
	for _, seed := range []string{
		`<img src=x onerror=alert(1)>`, `![x](data:image/png;base64,AA)`, `[x](JaVa&#115;cript:alert(1))`, `<javascript:alert(1)>`,
		`[x](http://a.test/"onclick="y)`, "```\"><script>\nx\n```", "[x]: vbscript:y\n\n[x]", "- [x] done", "<me@a.test>",
		`\(<img src=x>\)`, "> $$\n> </span>", "www.a.test/$b$", "![\\(a\\)](b)", "$", "$$\n",
	} {
		f.Add(seed)
	}
	tags := strings.Fields("p a em strong del code pre blockquote ul ol li hr br h1 h2 h3 h4 h5 h6 table thead tbody tr th td input span")
	attributes := strings.Fields("href target rel class align start type checked disabled")
	web := regexp.MustCompile(`^(?i)(https?://|mailto:)`)
	f.Fuzz(func(t *testing.T, source string) {
		page := html.NewTokenizer(strings.NewReader(render(source)))
		for page.Next() != html.ErrorToken {
			token := page.Token()
			if token.Type != html.TextToken && !slices.Contains(tags, token.Data) {
				t.Fatalf("%q gives %s", source, token)
			}
			for _, a := range token.Attr {
				if !slices.Contains(attributes, a.Key) || a.Key == "href" && !web.MatchString(a.Val) {
					t.Fatalf("%q gives %s", source, token)
				}
			}
		}
	})
}
