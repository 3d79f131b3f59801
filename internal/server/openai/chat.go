package openai

import (
	"fmt"
	"net/http"

	"cbq/internal/completion"
)

func (s *server) chat(w http.ResponseWriter, r *http.Request) error {
	a, err := s.ask(r, chatEndpoint)
	if err != nil {
		return err
	}
	defer a.release()
	return s.answer(w, r, a, completion.Chat, chatEvents{})
}

type chatEvents struct{}

func (chatEvents) begin(out *stream) {
	out.send("", completion.ChatChunk(out.job, object{"role": roleAssistant, "content": ""}, nil))
}

func (chatEvents) text(out *stream, delta string) {
	out.send("", completion.ChatChunk(out.job, object{"content": delta}, nil))
}

func (chatEvents) end(out *stream) {
	if len(out.job.Sources) > 0 {
		out.send("", completion.ChatChunk(out.job, object{"annotations": completion.ChatAnnotations(out.job)}, nil))
	}
	out.send("", completion.ChatChunk(out.job, object{}, "stop"))
	fmt.Fprint(out.w, "data: [DONE]\n\n")
}

func (chatEvents) fail(out *stream, p *problem) { out.send("", object{"error": p}) }
