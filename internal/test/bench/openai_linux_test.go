package bench

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"cbq/enqueue"
	"cbq/internal/standin"
	"cbq/internal/test/testkit"
	"cbq/internal/test/testkit/rig"
	"cbq/tasks"
)

// completer returns what asks for a chat completion, of texts that are the user's and the assistant's in turn.
func completer(r *rig.Rig) func(stream bool, texts ...string) (*http.Response, error) {
	var env map[string]string
	r.JSON(&env, "env")
	return func(stream bool, texts ...string) (*http.Response, error) {
		messages := make([]map[string]string, len(texts))
		for i, text := range texts {
			messages[i] = map[string]string{"role": []string{"user", "assistant"}[i%2], "content": text}
		}
		body, _ := json.Marshal(map[string]any{"model": "auto", "stream": stream, "messages": messages})
		request, _ := http.NewRequestWithContext(r.Ctx, http.MethodPost, env["OPENAI_BASE_URL"]+"/chat/completions", strings.NewReader(string(body)))
		request.Header.Set("Authorization", "Bearer "+env["OPENAI_API_KEY"])
		return http.DefaultTransport.RoundTrip(request)
	}
}

// Each way has a conversation of its own, and they take turns, so that both meet the same load.
func BenchmarkOpenAIRound(b *testing.B) {
	r := withBrowser(b, standin.Options{})
	r.Worker("--listen", "127.0.0.1:0")
	complete := completer(r) //nolint:bodyclose // each response is closed where it is read
	var direct, served samples
	for turn := range 5 {
		alias := fmt.Sprint("direct", turn)
		ask(r, enqueue.Request{Alias: alias, Prompt: "warm up"})
		direct = append(direct, followUps(r, alias, 20)...)

		var history []string
		served = append(served, sample(21, func(i int) time.Duration {
			history = append(history, fmt.Sprint("prompt ", turn, i))
			return overhead(r, func() {
				response, err := complete(false, history...)
				r.Must(err)
				defer response.Body.Close()
				var reply struct {
					Choices []struct{ Message struct{ Content string } }
				}
				r.Must(json.NewDecoder(response.Body).Decode(&reply))
				history = append(history, reply.Choices[0].Message.Content)
			})
		})[1:]...)
	}
	if chats := len(r.App.Conversations()); chats != 10 {
		b.Fatalf("ten chats made %d conversations", chats)
	}
	direct.report(b, "enqueue")
	served.report(b, "openai")
	report(b, "above-median-ms", milliseconds(served[len(served)/2]-direct[len(direct)/2]))
}

// Half of the clients stream. All wait behind one answer that does not end.
func BenchmarkOpenAIWaitingClients(b *testing.B) {
	const clients = 500
	r := withBrowser(b, standin.Options{})
	gate := standin.NewGate()
	r.App.Script(func(send standin.Send) standin.Reply {
		return standin.Reply{Text: "An answer.", BeforeFirstByte: map[bool]*standin.Gate{true: gate}[send.Index > 0]}
	})
	worker := r.Worker("GOGC=100", "--listen", "127.0.0.1:0")
	ask(r, enqueue.Request{Prompt: "warm up"})
	complete, before := completer(r), megabytes(r, worker.PID(), "VmRSS") //nolint:bodyclose // likewise
	var streaming sync.WaitGroup
	streaming.Add(clients / 2)
	for i := range clients {
		go func() {
			response, err := complete(i%2 == 0, fmt.Sprint(strings.Repeat("word ", 200), i))
			if i%2 == 0 {
				streaming.Done()
			}
			if err == nil {
				defer response.Body.Close()
				_, _ = io.Copy(io.Discard, response.Body) // until the benchmark ends
			}
		}()
	}
	streaming.Wait()
	testkit.Eventually(b, "every client to have its job", func() bool {
		lanes, err := r.Client.View().Survey(r.Ctx)
		return err == nil && lanes[0].Counts[tasks.StatusPending] == clients-1
	})
	report(b, "resident-MB", megabytes(r, worker.PID(), "VmRSS"))
	report(b, "added-MB", megabytes(r, worker.PID(), "VmRSS")-before)
}
