package openai_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"cbq/internal/standin"
	"cbq/internal/test/testkit"
	"cbq/internal/test/testkit/rig"
)

// served is a worker with a client that has what cbq env printed.
type served struct {
	*rig.Rig
	worker           *rig.Process
	address          string
	url, key         string
	openai.Client    // it hides the rig's
	sendsAlreadySeen int
}

func serve(r *rig.Rig) *served {
	s := &served{Rig: r, address: fmt.Sprint("127.0.0.1:", testkit.FreePort(r.T))}
	s.worker = r.Worker("--listen", s.address)
	var env map[string]string
	r.JSON(&env, "env")
	s.url, s.key = env["OPENAI_BASE_URL"], env["OPENAI_API_KEY"]
	s.Client = openai.NewClient(option.WithBaseURL(s.url), option.WithAPIKey(s.key), option.WithMaxRetries(0))
	return s
}

// withApp serves an app that gives these replies to the prompts that start so, and echoes the last line of any other.
func withApp(t *testing.T, replies map[string]standin.Reply) *served {
	t.Parallel()
	r := rig.New(t, standin.Options{})
	r.App.Script(func(send standin.Send) standin.Reply {
		for start, reply := range replies {
			if strings.HasPrefix(send.Prompt, start) {
				return reply
			}
		}
		return standin.Reply{Text: "Re " + strings.Trim(send.Prompt[strings.LastIndex(send.Prompt, "\n")+1:], "<>")}
	})
	return serve(r)
}

// sends lists what the app has received since the last call. A follow-up has the index of its chat's first send.
func (s *served) sends() (listed []string) {
	s.Renew()
	all, first := s.App.Sends(), map[string]int{}
	for i, send := range all {
		text := send.Prompt
		if send.New {
			first[send.ConversationID] = i
		} else {
			text = fmt.Sprint(first[send.ConversationID], "+ ", text)
		}
		listed = append(listed, text)
	}
	listed, s.sendsAlreadySeen = listed[s.sendsAlreadySeen:], len(all)
	return listed
}

// chat makes a request of messages that are the user's and the assistant's in turn.
func chat(texts ...string) openai.ChatCompletionNewParams {
	params := openai.ChatCompletionNewParams{Model: "auto"}
	for i, text := range texts {
		params.Messages = append(params.Messages, []openai.ChatCompletionMessageParamUnion{openai.UserMessage(text), openai.AssistantMessage(text)}[i%2])
	}
	return params
}

func (s *served) complete(params openai.ChatCompletionNewParams, options ...option.RequestOption) *openai.ChatCompletion {
	s.T.Helper()
	completion, err := s.Chat.Completions.New(s.Ctx, params, options...)
	s.Must(err)
	return completion
}

func (s *served) say(texts ...string) string {
	s.T.Helper()
	return s.complete(chat(texts...)).Choices[0].Message.Content
}

// refused makes a request that must fail.
func (s *served) refused(params openai.ChatCompletionNewParams, options ...option.RequestOption) *openai.Error {
	s.T.Helper()
	_, err := s.Chat.Completions.New(s.Ctx, params, options...)
	return apiError(s.T, err)
}

func apiError(t testing.TB, err error) *openai.Error {
	t.Helper()
	refusal, is := errors.AsType[*openai.Error](err)
	if !is {
		t.Fatalf("want an error of the API, got %v", err)
	}
	return refusal
}

// raw makes a request such as "POST /responses" by hand. headers are pairs of name and value.
func (s *served) raw(route, body string, headers ...string) (int, string) {
	s.T.Helper()
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequestWithContext(s.Ctx, method, s.url+path, strings.NewReader(body))
	s.Must(err)
	request.Header.Set("Authorization", "Bearer "+s.key)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultTransport.RoundTrip(request)
	s.Must(err)
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	s.Must(err)
	return response.StatusCode, string(reply)
}

// want compares values by their JSON.
func want(t testing.TB, what string, got any, wanted ...any) {
	t.Helper()
	var expected any = wanted
	if len(wanted) == 1 {
		expected = wanted[0]
	}
	a, _ := json.Marshal(got)
	b, _ := json.Marshal(expected)
	if string(a) != string(b) {
		t.Fatalf("%s:\n got %s\nwant %s", what, a, b)
	}
}

func wantContains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("want %q in:\n%s", part, text)
		}
	}
}

type list = []any
