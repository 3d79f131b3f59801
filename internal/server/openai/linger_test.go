package openai_test

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"cbq/internal/server/openai"
	"cbq/internal/standin"
	"cbq/internal/test/testkit/rig"
	"cbq/tasks"
)

// lingering keeps a handler from going on once its caller has an error event, as a busy machine may.
type lingering struct {
	http.ResponseWriter
	until  <-chan struct{}
	failed bool
}

func (l *lingering) Write(p []byte) (int, error) {
	l.failed = l.failed || bytes.Contains(p, []byte(`"job_id"`))
	return l.ResponseWriter.Write(p)
}

func (l *lingering) Flush() {
	if http.NewResponseController(l.ResponseWriter).Flush() == nil && l.failed {
		<-l.until
	}
}

func TestARequestThatIsRepeatedAtOnceAfterAStreamsErrorJoinsItsJob(t *testing.T) {
	t.Parallel()
	r := rig.New(t, standin.Options{})
	heard := map[string]*standin.Gate{"rewritten": standin.NewGate(), "cut": standin.NewGate()}
	r.App.Script(func(send standin.Send) standin.Reply {
		steps := []standin.Step{standin.Say("The tide is out now. "), standin.Wait(heard[send.Prompt]), standin.Replace("It is in.")}
		return standin.Reply{Steps: steps, CutOff: send.Prompt == "cut"}
	})
	r.Worker()
	ended := make(chan struct{})
	handler := openai.Handler(t.Context(), openai.Config{Client: r.Client, Lane: tasks.DefaultLane})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		handler.ServeHTTP(&lingering{ResponseWriter: w, until: ended}, r)
	}))
	defer server.Close()
	defer close(ended)
	s := &served{Rig: r, Client: sdk.NewClient(option.WithBaseURL(server.URL+openai.Root), option.WithAPIKey("any"), option.WithMaxRetries(0))}

	// A stream is left open, so that only the error tells the server that its caller is free to ask again.
	fails := func(prompt string) string {
		stream := s.Chat.Completions.NewStreaming(s.Ctx, chat(prompt))
		for stream.Next() {
			if stream.Current().Choices[0].Delta.Content != "" {
				heard[prompt].Open()
			}
		}
		return fmt.Sprint(stream.Err())
	}
	wantContains(t, fails("rewritten"), "answer_rewritten")
	want(t, "the same again", s.say("rewritten"), "It is in.")
	cut := fails("cut")
	wantContains(t, cut, "ANSWER_INTERRUPTED", s.refused(chat("cut")).Response.Header.Get("X-Request-Id"))
	want(t, "sends", s.sends(), "rewritten", "cut")
}
