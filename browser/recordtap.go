package browser

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/chromedp/cdproto/network"

	"cbq/browser/internal/stream"
	"cbq/browser/site"
	"cbq/tasks"
)

// Recorded is one turn as the saved conversation has it.
type Recorded struct {
	Reply
	Prompt, Text string
	Sources      []tasks.Source
	Hints        []string // of the tools that were on for the prompt; nil if the record does not say
	Plan         []PlanStep
	Working      bool      // the server says that it is at work on the conversation, or has yet to give the record
	Newest       bool      // it was the conversation's last turn
	Asked        time.Time // when the page asked for the record
}

// recordsKept bounds the responses that are remembered of one document.
const recordsKept = 1024

// recordTap notes the responses in which the page loads a saved conversation. It takes a body from the
// browser's memory only when somebody asks, so a round that the stream proves pays nothing for it.
type recordTap struct {
	mu        sync.Mutex
	responses []*recordResponse // of the present document, oldest first
}

type recordResponse struct {
	id           network.RequestID
	address      string
	conversation string
	asked        time.Time
	status       int64
	size         int64
	ended        bool

	read   bool // like record, it belongs to the tab's own goroutine
	record stream.Record
}

func (r *recordResponse) whole() bool { return r.ended && r.status == http.StatusOK }

// owed reports whether the record may be had a little later.
func (r *recordResponse) owed() bool {
	return !r.ended || r.status == http.StatusTooManyRequests || r.status >= http.StatusInternalServerError
}

// hear reports whether a response has come to its end.
func (r *recordTap) hear(profile *site.Profile, event any) (ended bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		if id := profile.RecordOf(e.Request.URL); id != "" && e.Request.Method == http.MethodGet {
			r.responses = append(r.responses[max(0, len(r.responses)+1-recordsKept):],
				&recordResponse{id: e.RequestID, address: e.Request.URL, conversation: id, asked: time.Now()})
		}
	case *network.EventResponseReceived:
		r.find(e.RequestID).status = e.Response.Status
		return e.Response.Status == http.StatusTooManyRequests
	case *network.EventDataReceived:
		r.find(e.RequestID).size += e.DataLength
	case *network.EventLoadingFailed:
		r.responses = slices.DeleteFunc(r.responses, func(response *recordResponse) bool {
			return response.id == e.RequestID && response.status != http.StatusTooManyRequests
		})
	case *network.EventLoadingFinished:
		response := r.find(e.RequestID)
		if response.ended = true; response.whole() {
			r.responses = slices.DeleteFunc(r.responses, func(older *recordResponse) bool {
				return older.address == response.address && older.asked.Before(response.asked)
			})
		}
		return response.id != ""
	}
	return false
}

// find returns a response that nobody keeps for a request that is not a record's.
func (r *recordTap) find(id network.RequestID) *recordResponse {
	for _, response := range slices.Backward(r.responses) {
		if response.id == id {
			return response
		}
	}
	return &recordResponse{}
}

func (r *recordTap) forget() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.responses = nil
}

// Recorded returns a turn as the newest record that has it gives it, among those that the present document has
// loaded. An empty messageID stands for the conversation's last turn. It is zero if cbq has heard none, and open
// while one is on its way or was refused for now.
func (t *Tab) Recorded(ctx context.Context, conversationID, messageID string) Recorded {
	var responses []*recordResponse
	var none Recorded
	t.records.mu.Lock()
	for _, response := range t.records.responses {
		switch {
		case response.conversation != conversationID && (messageID == "" || !tasks.IsTabChat(conversationID)): // the app has another id for a tab chat
		case response.whole():
			responses, none = append(responses, response), Recorded{}
		case response.owed():
			none = Recorded{Reply: Reply{Heard: true, Open: true}, Working: true, Asked: response.asked}
		}
	}
	t.records.mu.Unlock()

	for _, response := range slices.Backward(responses) {
		if response.size > MaxRecordSize {
			return Recorded{Reply: Reply{Heard: true, TooLarge: true}, Asked: response.asked}
		}
		if !response.read {
			got, err := send(ctx, t, network.GetResponseBody, network.GetResponseBodyParams{RequestID: response.id})
			if err != nil {
				break // an older record may be out of date
			}
			response.record, _ = t.browser.profile.Format.ParseRecord(got.Body)
			response.read = true
		}
		record := response.record
		for i, turn := range slices.Backward(record.Turns) {
			newest := record.Latest && i == len(record.Turns)-1
			if turn.MessageID == messageID || messageID == "" && newest {
				return recordedOf(turn, newest, newest && record.Working, response.asked)
			}
		}
	}
	return none
}

func recordedOf(turn stream.Turn, newest, working bool, asked time.Time) Recorded {
	r := Recorded{Prompt: turn.Prompt, Text: turn.Text, Working: working, Newest: newest, Asked: asked}
	r.Sources, r.Hints, r.Plan = sourcesOf(turn.Sources), turn.Hints, turn.Plan
	begun := len(turn.AnswerIDs) > 0
	if reply := replyOf(turn.State); !begun || turn.State.Stated || reply.Over() || working { // else it does not say how it ended
		if working && !reply.Research { // it may only acknowledge a task that cbq does not know, or be the first of two pictures
			reply.Ended, reply.Finished = false, false
		}
		r.Reply = reply
		r.Heard, r.Open = true, !reply.Over() && (working || begun && newest)
	}
	return r
}

// RecordRefused reports whether the app answered the page's latest request for a conversation with "too many requests".
func (t *Tab) RecordRefused() bool {
	t.records.mu.Lock()
	defer t.records.mu.Unlock()
	n := len(t.records.responses)
	return n > 0 && t.records.responses[n-1].status == http.StatusTooManyRequests
}
