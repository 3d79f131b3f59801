package openai_test

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/packages/respjson"
	"github.com/openai/openai-go/v3/responses"

	"cbq/enqueue"
	"cbq/internal/batch"
	"cbq/tasks"
)

func TestBatchOutputFitsTheTypesOfTheOfficialSDK(t *testing.T) {
	var chat openai.ChatCompletion
	var response responses.Response
	for request, into := range map[string]any{
		`"url":"/chat/completions","body":{"messages":[{"role":"user","content":"a"}]}`: &chat,
		`"url":"/v1/responses","body":{"input":"a"}`:                                    &response,
	} {
		file, err := batch.Source{}.Read(strings.NewReader(`{"custom_id":"1",` + request + "}"))
		if err != nil {
			t.Fatal(err)
		}
		job := tasks.Job{ID: "j", Status: tasks.StatusDone, Answer: "Yes.", Sources: []tasks.Source{{Title: "A", URL: "https://a.test/"}}, FinishedAt: new(time.Now())}
		var out strings.Builder
		err = batch.Write(&out, "openai", func(yield func(enqueue.Result, error) bool) {
			yield(enqueue.Result{ID: "1", Input: file.Rows.At(0).Input, Job: job}, nil)
		})
		var line struct {
			Response struct{ Body json.RawMessage }
		}
		if err != nil || json.Unmarshal([]byte(out.String()), &line) != nil || json.Unmarshal(line.Response.Body, into) != nil {
			t.Fatalf("%v: %s", err, out.String())
		}
	}
	output := response.Output[0].AsMessage()
	for _, value := range []any{chat, response, output, output.Content[0].AsOutputText()} {
		wantValid(t, reflect.ValueOf(value))
	}
	if chat.Choices[0].Message.Content != "Yes." || response.OutputText() != "Yes." {
		t.Errorf("the answers are %q and %q", chat.RawJSON(), response.RawJSON())
	}
}

// wantValid checks what the SDK noted as it decoded a value: no required field is absent, and none is unknown or of the wrong type.
func wantValid(t *testing.T, v reflect.Value) {
	t.Helper()
	for i := 0; v.Kind() == reflect.Slice && i < v.Len(); i++ {
		wantValid(t, v.Index(i))
	}
	if v.Kind() != reflect.Struct || !v.FieldByName("JSON").IsValid() {
		return
	}
	notes := v.FieldByName("JSON")
	if extra := notes.FieldByName("ExtraFields"); extra.IsValid() && extra.Len() > 0 {
		t.Errorf("%s has the unknown fields %v", v.Type(), extra.MapKeys())
	}
	for field, value := range v.Fields() {
		if !notes.FieldByName(field.Name).IsValid() {
			continue
		}
		switch note, _ := reflect.TypeAssert[respjson.Field](notes.FieldByName(field.Name)); {
		case note.Valid():
			wantValid(t, value)
		case note.Raw() == respjson.Omitted && strings.Contains(string(field.Tag), "required"):
			t.Errorf("%s lacks %s", v.Type(), field.Name)
		case note.Raw() != respjson.Omitted && note.Raw() != respjson.Null:
			t.Errorf("%s has %s as its %s", v.Type(), note.Raw(), field.Name)
		}
	}
}
