package openai_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"cbq/internal/keys"
	"cbq/internal/server/api"
	"cbq/internal/test/testkit/rig"
)

func TestWhatAPageCannotHonourIsRefusedByName(t *testing.T) {
	t.Parallel()
	s := serve(rig.Bare(t))
	var fetched atomic.Bool
	pictures := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { fetched.Store(true) }))
	defer pictures.Close()
	const toChat, toResponses = "POST /chat/completions", "POST /responses"
	with := func(field string) string {
		return `{"model": "auto", "messages": [{"role": "user", "content": "a"}], "input": "a", ` + field + "}"
	}
	part := func(part string) string { return `{"messages": [{"role": "user", "content": [` + part + `]}]}` }
	for _, bad := range []struct {
		route, body string
		status      int
		param       any
		headers     []string
	}{
		{toChat, with(`"tools": [{"type": "function", "function": {"name": "f"}}]`), 400, "tools", nil},
		{toChat, with(`"functions": [{"name": "f"}]`), 400, "functions", nil},
		{toChat, with(`"tool_choice": {"type": "function"}`), 400, "tool_choice", nil},
		{toChat, with(`"n": 2`), 400, "n", nil}, {toChat, with(`"n": "two"`), 400, "n", nil},
		{toChat, with(`"logprobs": true`), 400, "logprobs", nil},
		{toChat, with(`"stop": ["\n"]`), 400, "stop", nil},
		{toChat, with(`"modalities": ["text", "audio"]`), 400, "modalities", nil},
		{toChat, with(`"response_format": {"type": "json_schema"}`), 400, "response_format", nil},
		{toChat, with(`"response_format": {"type": "json_schema", "json_schema": {"schema": {"$ref": "` + pictures.URL + `"}}}`), 400, "response_format", nil},
		{toChat, part(`{"type": "image_url", "image_url": {"url": "` + pictures.URL + `"}}`), 400, "messages[0].content[0]", nil},
		{toChat, part(`{"type": "input_audio"}`), 400, "messages[0].content[0]", nil},
		{toChat, part(`{"type": "file", "file": {"file_id": "file-none"}}`), 400, "messages[0].content[0]", nil},
		{toChat, part(`{"type": "file", "file": {"filename": "a.txt", "file_data": "?"}}`), 400, "messages[0].content[0]", nil},
		{toChat, `{"messages": [{"role": "tool", "content": "a"}]}`, 400, "messages[0]", nil},
		{toChat, `{"messages": [{"role": "user", "content": "a"}, {"role": "assistant", "content": "b"}]}`, 400, "messages", nil},
		{toChat, `{"messages": [{"role": "user", "content": " "}]}`, 400, "messages", nil},
		{toChat, `{"messages": [{"role": "user", "content": "` + strings.Repeat("a", 2<<20+1) + `"}]}`, 400, nil, nil},
		{toChat, "{", 400, nil, nil}, {toChat, "null", 400, "messages", nil},
		{toResponses, with(`"tools": [{"type": "file_search"}]`), 400, "tools", nil},
		{toResponses, with(`"include": ["message.output_text.logprobs"]`), 400, "include", nil},
		{toResponses, with(`"previous_response_id": "resp_none"`), 400, "previous_response_id", nil},
		{toResponses, `{"input": [{"role": "user", "content": [{"type": "input_file", "file_url": "` + pictures.URL + `"}]}]}`, 400, "input[0].content[0]", nil},
		{toResponses, `{"input": [{"type": "function_call_output"}]}`, 400, "input[0]", nil},
		{"POST /embeddings", `{"input": "a"}`, 404, "embeddings", nil}, {"POST /audio/speech", "{}", 404, "audio", nil},
		{"POST /batches", `{"endpoint": "/v1/embeddings"}`, 400, "endpoint", nil},
		{"POST /files", "{}", 400, "file", nil},
		{"GET /responses/resp_none", "", 404, nil, nil}, {"GET /batches/batch_none", "", 404, nil, nil},
		{"GET /models", "", 401, nil, []string{"Authorization", "Bearer other"}},
		{"GET /models", "", 403, nil, []string{"Origin", "http://other.test"}},
		{"GET /models", "", 403, nil, []string{"Host", "other.test"}},
	} {
		status, reply := s.raw(bad.route, bad.body, bad.headers...)
		var shape struct {
			Error struct {
				Message, Type string
				Param         any
			}
		}
		if json.Unmarshal([]byte(reply), &shape) != nil || status != bad.status || shape.Error.Param != bad.param || shape.Error.Message == "" || shape.Error.Type == "" {
			t.Errorf("%s %.200s: %d %s", bad.route, bad.body, status, reply)
		}
	}
	// A body of unknown length is refused as it is read.
	for route, start := range map[string]string{"/chat/completions": "", "/batches": "", "/files": "--b\r\nContent-Disposition: form-data; name=file; filename=a\r\n\r\n"} {
		body := io.MultiReader(strings.NewReader(start + strings.Repeat("a", api.MaxBody+1)))
		err := s.Post(s.Ctx, route[1:], nil, nil, option.WithRequestBody("multipart/form-data; boundary=b", body))
		want(t, "a long body for "+route, list{apiError(t, err).StatusCode, apiError(t, err).Type}, 413, "invalid_request_error")
	}
	want(t, "fetched", fetched.Load(), false)
	want(t, "jobs", s.OK("jobs", "--json"), "")
}

func TestBatchesAreMadeOnceAndForgottenWithTheirFiles(t *testing.T) {
	t.Parallel()
	s := serve(rig.Bare(t))
	s.OK("pause")
	upload := func(lines string, options ...option.RequestOption) string {
		file, err := s.Files.New(s.Ctx, openai.FileNewParams{File: openai.File(strings.NewReader(lines), "rows.jsonl", "text/plain"), Purpose: openai.FilePurposeBatch}, options...)
		s.Must(err)
		return file.ID
	}
	create := func(file string, options ...option.RequestOption) (*openai.Batch, error) {
		return s.Batches.New(s.Ctx, openai.BatchNewParams{InputFileID: file, Endpoint: "/v1/responses", CompletionWindow: "24h", Metadata: map[string]string{"a": "b"}}, options...)
	}
	line := func(id, body string) string {
		return `{"custom_id": "` + id + `", "method": "POST", "url": "/v1/responses", "body": ` + body + "}\r\n"
	}
	good := line("a", `{"model": "gpt-4o", "input": [{"role": "user", "content": [{"type": "input_file", "filename": "C:\\a[1].txt", "file_data": "YQ=="}]}]}`)
	_, err := create(upload(good + "\n" + line("b", `{"input": "b", "top_logprobs": 2}`)))
	wantContains(t, apiError(t, err).Message, "line 3", "top_logprobs")
	_, err = create(upload(good + good))
	wantContains(t, apiError(t, err).Message, "line 2", "earlier row")
	want(t, "jobs", s.OK("jobs", "--json"), "")

	file, retry := upload(good), option.WithHeader("X-Stainless-Retry-Count", "1")
	want(t, "an upload's retry", upload(good, retry), file)
	batch, err := create(file)
	s.Must(err)
	again, err := create(file, retry)
	s.Must(err)
	want(t, "a batch's retry", again.ID, batch.ID)
	wantContains(t, s.OK("jobs", "--json"), `"a[1].txt"`)
	batch, err = s.Batches.Cancel(s.Ctx, batch.ID)
	s.Must(err)
	want(t, "cancelled", list{batch.Status, batch.RequestCounts.Failed}, "cancelled", 1)

	uploads := func() int64 { return s.Redis.Client().ZCard(s.Ctx, keys.Uploads).Val() }
	want(t, "three files and a batch", uploads(), 4)
	s.OK("forget", "--batch", batch.ID)
	want(t, "after forget", uploads(), 2)
	s.OK("prune", "--older-than", "1ms")
	want(t, "after prune", list{uploads(), len(s.Redis.Client().Keys(s.Ctx, keys.Upload("*")).Val())}, 0, 0)
}
