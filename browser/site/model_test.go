package site

import (
	"fmt"
	"strings"
	"testing"

	"cbq/tasks"
)

func TestLesserModels(t *testing.T) {
	profile, err := Load("", "")
	if err != nil {
		t.Fatal(err)
	}
	for pair, want := range map[[2]string]bool{
		{"gpt-5-5-thinking", "gpt-5-5-thinking"}:   false,
		{"gpt-5-mini", "gpt-5"}:                    true,
		{"gpt-5-t-mini", "gpt-5-thinking"}:         true,
		{"gpt-5-5-thinking", "gpt-5-5-pro"}:        true,
		{"gpt-5-5", "gpt-5-5-thinking"}:            true,
		{"gpt-5-5-pro", "gpt-5-6-pro"}:             true,
		{"gpt-4o", "gpt-5"}:                        true,
		{"gpt-6-pro", "gpt-5-6-thinking"}:          false,
		{"gpt-5-5", "gpt-5-5-instant"}:             false,
		{"gpt-5-5", "GPT-5.5 Thinking Heavy"}:      true,
		{"gpt-5-5-thinking", "GPT-5.6 Sol High"}:   true,
		{"gpt-5-5-thinking", "GPT-5.5 Extra High"}: false,
		{"gpt-6-pro", "Latest Pro Extended"}:       false,
		{"gpt-5-t-mini", "GPT-5 Thinking Mini"}:    true,
		{"gpt-5-mini", "GPT-5 Mini"}:               false,
		{"gpt-5-5", "auto"}:                        false,
	} {
		if got := profile.Lesser(pair[0], pair[1]); got != want {
			t.Errorf("is %s less than %s: got %v", pair[0], pair[1], got)
		}
	}
}

func TestRequestNamesAModel(t *testing.T) {
	profile, err := Load("", "")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ offer, request, want string }{
		{"6.2,6,GPT-5.6 Sol", "Latest High", "6.2 [high]"},
		{"6.2,6,GPT-5.6 Sol", "GPT-6", "6 []"},
		{"6.2,6,GPT-5.6 Sol", "astra pro", "6 [pro]"},
		{"GPT-4o,6.9,6.10,GPT-5.6 Sol", "latest", "6.10 []"},
		{"Latest,GPT-5.6 Sol", "latest", "Latest []"},
		{"Latest,GPT-5.6 Sol", "6", "Latest []"},
		{"Latest,6", "6", "6 []"},
		{"最新,GPT-5.6 Sol", "latest", " [latest]"},
	} {
		var models []tasks.Option
		for label := range strings.SplitSeq(c.offer, ",") {
			models = append(models, tasks.Option{Label: label})
		}
		if model, effort := profile.SplitRequest(c.request, models); fmt.Sprint(model.Label, " ", effort) != c.want {
			t.Errorf("%q among %s: got %s %s, want %s", c.request, c.offer, model.Label, effort, c.want)
		}
	}
}

func TestStandAloneProfileSpellsAsTheDefaultDoes(t *testing.T) {
	const alone = `name = "mine"
url = "https://chat.example/"
routes = { new = "^/$" }
page.composers.one = { css = "textarea", insert = "value" }
page.controls.send = [{ css = "button" }]
page.thread = { turn = "li", user = ".u", assistant = ".a", answer = "p", finished = ".done" }
page.picker.opener = [{ css = "#models" }]
`
	profile, err := loadText(t, alone)
	if err != nil {
		t.Fatal(err)
	}
	model, _ := profile.SplitRequest("5.5", []tasks.Option{{Label: "GPT-5.5"}})
	if model.Label == "" || !profile.Lesser("gpt-4o", "gpt-5") || profile.Markdown.MathSource == "" {
		t.Errorf("%+v, %+v", profile.Models, profile.Markdown)
	}
	if picker := profile.Page.Picker; picker.FlyoutMode != "Pro" || picker.StepNoise == "" || picker.Slider != "" || len(picker.Opener) != 1 {
		t.Errorf("%+v", picker)
	}
	if profile, err = loadText(t, alone+"models.family = ''"); err != nil || profile.Models.Family != "" {
		t.Errorf("a spelling of its own: %+v, %v", profile, err)
	}
}
