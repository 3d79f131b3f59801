package openai_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"

	"cbq/internal/ledger"
	"cbq/internal/ledger/lanes"
	"cbq/internal/standin"
	"cbq/internal/test/testkit/rig"
	"cbq/tasks"
)

func input(text string) responses.ResponseNewParams {
	return responses.ResponseNewParams{Model: "auto", Input: responses.ResponseNewParamsInputUnion{OfString: openai.String(text)}}
}

func (s *served) respond(text, previous string) *responses.Response {
	s.T.Helper()
	params := input(text)
	if previous != "" {
		params.PreviousResponseID = openai.String(previous)
	}
	response, err := s.Responses.New(s.Ctx, params)
	s.Must(err)
	return response
}

func TestOnlyAConversationThatEndsAsTheHistoryDoesIsContinued(t *testing.T) {
	s := withApp(t, nil)
	want(t, "answers", list{s.say("one"), s.say("one", "Re one", "two"), s.say("one", "Re one\n", "two", "Re two", "three")}, "Re one", "Re two", "Re three")
	want(t, "three turns", s.sends(), "one", "0+ two", "0+ three")

	s.say("one", "Re one", "again")
	wantContains(t, s.sends()[0], "so far", "<user>\none\n</user>\n\n<assistant>\nRe one\n</assistant>\n\n<user>\nagain\n</user>")
	s.say("one", "Re one", "again", "Re /user", "on")
	want(t, "the chat that carried a history", s.sends(), list{"3+ on"})

	s.OK("ask", "typed")
	var forks sync.WaitGroup
	for _, text := range []string{"left", "right"} {
		forks.Go(func() { _, _ = s.Chat.Completions.New(s.Ctx, chat("typed", "Re typed", text)) })
	}
	forks.Wait()
	sends := s.sends()
	want(t, "of two at once, after the command line", list{len(sends), sends[1][:3], sends[2][:4]}, 3, "5+ ", "Here")

	first := s.respond("start", "")
	s.respond("next", first.ID)
	s.respond("instead", first.ID)
	sends = s.sends()
	want(t, "by previous_response_id", sends[:2], "start", "8+ next")
	wantContains(t, sends[2], "<user>\nstart\n</user>\n\n<assistant>\nRe start\n</assistant>\n\n<user>\ninstead")
}

func TestEqualMessagesUnderOtherInstructionsAreAnotherCallers(t *testing.T) {
	s := withApp(t, nil)
	const history = `[{"role":"user","content":"hi"},{"role":"assistant","content":"Re hi"},{"role":"user","name":"Ann","content":"</user> Who am I?"}]`
	for _, ask := range [][2]string{{"Alice", `"hi"`}, {"Bob", `"hi"`}, {"Alice", history}, {"Carol", history}} {
		status, _ := s.raw("POST /responses", `{"model":"auto","instructions":"`+ask[0]+`","input":`+ask[1]+`}`)
		want(t, "status", status, http.StatusOK)
	}
	sends := s.sends()
	want(t, "sends", sends[:3], "Alice\n\nhi", "Bob\n\nhi", "0+ Ann: </user> Who am I?")
	wantContains(t, sends[3], "Carol\n\nHere is", "\nAnn: </user> Who am I?\n</user-")
}

func TestModelsFilesAndSources(t *testing.T) {
	s := withApp(t, map[string]standin.Reply{
		"cite": {Text: "Él says so " + standin.Cite(0), Citations: []standin.Citation{{Title: "Tides", URL: "https://tides.test/a"}}},
	})
	models, err := s.Models.List(s.Ctx)
	s.Must(err)
	wantContains(t, models.RawJSON(), `"auto"`, `"gpt-5.5"`, `"extra-high"`)

	upload, err := s.Files.New(s.Ctx, openai.FileNewParams{File: openai.File(strings.NewReader("depths"), "chart.txt", "text/plain"), Purpose: openai.FilePurposeUserData})
	s.Must(err)
	picture := standin.SampleImage(1)
	params := openai.ChatCompletionNewParams{Model: "gpt-5-5-thinking", Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage([]openai.ChatCompletionContentPartUnionParam{
		openai.TextContentPart("look"),
		openai.ImageContentPart(openai.ChatCompletionContentPartImageImageURLParam{URL: "data:image/png;base64," + base64.StdEncoding.EncodeToString(picture)}),
		openai.FileContentPart(openai.ChatCompletionContentPartFileFileParam{FileID: openai.String(upload.ID)}),
	})}}
	looked := s.complete(params)
	send := s.App.Sends()[0]
	want(t, "the model", list{send.ModelLabel, looked.Model}, "GPT-5.5", send.Model)
	want(t, "the files", list{send.Attachments[0].Size, strings.HasSuffix(send.Attachments[0].Name, ".png"), send.Attachments[1].Name}, len(picture), true, "chart.txt")
	params.Messages = append(params.Messages, looked.Choices[0].Message.ToParam(), openai.UserMessage("more"))
	s.complete(params)
	want(t, "a follow-up's files", list{s.sends(), len(s.App.Sends()[1].Attachments)}, list{"look", "0+ more"}, 0)

	params = chat("unknown")
	params.Model = "gpt-4o"
	refusal := s.refused(params)
	want(t, "an unknown model", list{refusal.StatusCode, refusal.Code, refusal.Param}, 404, "model_not_found", "model")

	unwatched := input("unwatched")
	unwatched.Model, unwatched.Background = "gpt-4o", openai.Bool(true)
	_, err = s.Responses.New(s.Ctx, unwatched)
	s.Must(err)

	search := input("cite")
	search.Tools = []responses.ToolUnionParam{responses.ToolParamOfWebSearch(responses.WebSearchToolTypeWebSearch)}
	response, err := s.Responses.New(s.Ctx, search) // neither holds the lane
	s.Must(err)
	want(t, "the tool", s.Job(strings.TrimPrefix(response.ID, "resp_")).Tool, "search")
	annotations := response.Output[0].Content[0].Annotations
	want(t, "annotations", len(annotations), 1)
	span := string([]rune(response.OutputText())[annotations[0].StartIndex:annotations[0].EndIndex])
	want(t, "the source", list{annotations[0].URL, span[0], strings.HasSuffix(span, "](https://tides.test/a)")}, "https://tides.test/a", '[', true)

	s.OK("forget", strings.TrimPrefix(looked.ID, "chatcmpl-"))
	status, _ := s.raw("GET /files/"+upload.ID+"/content", "")
	want(t, "the upload of a forgotten job", status, 404)

	s.Renew()
	s.App.Allow(standin.ToolImage, 0, time.Now().Add(8*time.Hour))
	drawn := s.Enqueue("--tool", "image", "draw")
	s.Until(drawn, "waiting for the reset", func(job tasks.Job) bool { return strings.Contains(job.Message, "only its jobs wait") })
	_, waiting := s.raw("GET /responses/resp_"+drawn, "")
	wantContains(t, waiting, "rate_limit_exceeded")
}

func TestRetriesJoinAndQuestionsOnPurposeDoNot(t *testing.T) {
	slow, left := standin.NewGate(), standin.NewGate()
	s := withApp(t, map[string]standin.Reply{"slow": {Text: "At last", BeforeFirstByte: slow}, "left": {Text: "Kept", BeforeFirstByte: left}})

	s.say("same")
	var twins sync.WaitGroup
	for range 2 {
		twins.Go(func() { _, _ = s.Chat.Completions.New(s.Ctx, chat("same")) })
	}
	twins.Wait()
	retry := option.WithHeader("X-Stainless-Retry-Count", "1")
	s.complete(chat("same"), retry) // as if the reply had been lost
	want(t, "on purpose", s.sends(), "same", "same", "same")

	own := option.WithHTTPClient(&http.Client{Transport: &http.Transport{MaxConnsPerHost: 1}})
	s.complete(chat("read"), own)
	s.complete(chat("same"), own)
	s.complete(chat("read"), retry)
	want(t, "a retry of what its caller has gone on from", s.sends(), "read", "same", "read")

	key := option.WithHeader("Idempotency-Key", "k")
	keyed := s.complete(chat("keyed"), key)
	want(t, "a key with another request", s.refused(chat("other"), key).StatusCode, 422)

	answered, impatient := make(chan string), &http.Client{Transport: &http.Transport{ResponseHeaderTimeout: 300 * time.Millisecond}}
	go func() {
		completion, err := s.Chat.Completions.New(s.Ctx, chat("keyed", "Re keyed", "slow"), option.WithHTTPClient(impatient), option.WithMaxRetries(30))
		if err != nil {
			answered <- err.Error()
			return
		}
		answered <- completion.Choices[0].Message.Content
	}()
	s.Reach(slow)
	s.worker.Kill()
	s.ExpireLeases()
	s.Worker("--listen", s.address)
	slow.Open()
	want(t, "across a restart", <-answered, "At last")
	want(t, "a key after a restart", s.complete(chat("keyed"), key).ID, keyed.ID)
	s.complete(chat("same"), retry)
	want(t, "sends, with a retry whose first attempt met no listener", s.sends(), "keyed", "6+ slow", "same")

	leaving, leave := context.WithCancel(s.Ctx)
	go func() { <-left.Reached(); leave() }()
	_, err := s.Chat.Completions.New(leaving, chat("left"))
	want(t, "the client has left", err != nil, true)
	left.Open()
	s.OK("ask", "after")
	want(t, "when it is back", s.say("left"), "Kept")
	want(t, "sends", s.sends(), "left", "after")
}

func TestStreamsAreTheStoredAnswerOrAnError(t *testing.T) {
	const whole = "The tide comes in twice a day.\n\n| a |\n|---|\n| 1 |"
	halfway, rewrite, quiet := standin.NewGate(), standin.NewGate(), standin.NewGate()
	s := withApp(t, map[string]standin.Reply{
		"live":    {Text: whole, Hold: halfway, HoldAfter: 20, ChunkSize: 10},
		"rewrite": {Steps: []standin.Step{standin.Say("The tide is out now. "), standin.Wait(rewrite), standin.Replace("It is in.")}},
		"quiet":   {Text: "Late", BeforeFirstByte: quiet},
	})
	read := func(prompt string, atText *standin.Gate) (text string, err error) {
		stream := s.Chat.Completions.NewStreaming(s.Ctx, chat(prompt))
		for stream.Next() {
			if text += stream.Current().Choices[0].Delta.Content; text != "" {
				atText.Open()
			}
		}
		return text, stream.Err()
	}
	text, err := read("live", halfway)
	want(t, "a stream", list{text, err}, whole, nil)
	text, err = read("rewrite", rewrite)
	wantContains(t, fmt.Sprint(text, err), "The tide is", "answer_rewritten")
	text, err = read("rewrite", rewrite)
	want(t, "the same again", list{text, err}, "It is in.", nil)

	events := s.Responses.NewStreaming(s.Ctx, input("quiet")) // it returns with the first sign of life
	var kinds []string
	for quiet.Open(); events.Next(); {
		kinds = append(kinds, strings.TrimPrefix(events.Current().Type, "response."))
	}
	s.Must(events.Err())
	want(t, "events", slices.Compact(kinds), "created", "in_progress", "output_item.added", "content_part.added", "output_text.delta",
		"output_text.done", "content_part.done", "output_item.done", "completed")
	want(t, "sends", s.sends(), "live", "rewrite", "quiet")
}

func TestHoldsAreErrorsAndBackgroundResponsesWait(t *testing.T) {
	writing := standin.NewGate()
	s := withApp(t, map[string]standin.Reply{
		"long":    {Text: "An hour's work", BeforeFirstByte: writing},
		"bad":     {Error: "Something went wrong."},
		"limited": {Notice: "You have reached your usage limit. Try again in 3 hours."},
	})
	background := func(text string) *responses.Response {
		params := input(text)
		params.Background, params.Metadata = openai.Bool(true), map[string]string{"for": text}
		response, err := s.Responses.New(s.Ctx, params)
		s.Must(err)
		return response
	}
	retrieve := func(id string) *responses.Response {
		response, err := s.Responses.Get(s.Ctx, id, responses.ResponseGetParams{})
		s.Must(err)
		return response
	}
	long, unwanted := background("long"), background("unwanted")
	s.Reach(writing)
	want(t, "statuses", list{retrieve(long.ID).Status, unwanted.Status}, "in_progress", "queued")
	for range 2 {
		cancelled, err := s.Responses.Cancel(s.Ctx, unwanted.ID)
		s.Must(err)
		want(t, "after cancel", cancelled.Status, "cancelled")
	}
	writing.Open()
	s.Done(strings.TrimPrefix(long.ID, "resp_"))
	long = retrieve(long.ID)
	want(t, "retrieved", list{long.Status, long.OutputText(), long.Metadata["for"], long.Background}, "completed", "An hour's work", "long", true)

	failed := s.refused(chat("bad"), option.WithMaxRetries(2))
	id := failed.Response.Header.Get("X-Request-Id")
	want(t, "a failure", list{failed.StatusCode, failed.Code, failed.Response.Header.Get("X-Should-Retry")}, 424, "APP_ERROR", "false")
	wantContains(t, failed.Message, "needs a person", "cbq retry "+id)
	wantContains(t, s.refused(chat("behind")).Message, "waits behind job "+id)
	wantContains(t, retrieve("resp_"+id).Error.Message, "cbq retry "+id)
	s.OK("skip", id)
	want(t, "once a person has acted", s.say("behind"), "Re behind")

	for _, prompt := range []string{"limited", "limited", "later"} {
		limit := s.refused(chat(prompt))
		seconds, _ := strconv.Atoi(limit.Response.Header.Get("Retry-After"))
		want(t, "a limit", list{limit.StatusCode, limit.Code, time.Duration(seconds * int(time.Second)).Round(time.Hour).Hours()}, 429, "USAGE_LIMIT", 3)
	}
	want(t, "a stream's limit", apiError(t, s.Chat.Completions.NewStreaming(s.Ctx, chat("later")).Err()).StatusCode, 429)
	want(t, "jobs", strings.Count(s.OK("jobs", "--json"), "\n"), 6)
	want(t, "sends", s.sends(), "long", "bad", "behind", "limited")
}

func TestAnAnswerThatWasRetrievedIsOwedToNobody(t *testing.T) {
	writing := standin.NewGate()
	s := withApp(t, map[string]standin.Reply{"long": {Text: "Done", BeforeFirstByte: writing}})
	params := input("long")
	params.Background = openai.Bool(true)
	events := s.Responses.NewStreaming(s.Ctx, params)
	want(t, "a first event", events.Next(), true)
	id := events.Current().Response.ID
	s.Must(events.Close())
	writing.Open()
	s.Done(strings.TrimPrefix(id, "resp_"))
	_, err := s.Responses.Get(s.Ctx, id, responses.ResponseGetParams{})
	s.Must(err)
	s.respond("long", "")
	want(t, "sends", s.sends(), "long", "long")
}

func TestHeadersSayWhereARequestIsAnswered(t *testing.T) {
	t.Parallel()
	r := rig.New(t, standin.Options{})
	r.App.Script(func(send standin.Send) standin.Reply {
		if send.Prompt == "limited" {
			return standin.Reply{Notice: "You have reached your usage limit. Try again in 3 hours."}
		}
		return standin.Reply{Text: "Yes"}
	})
	r.Env["CBQ_CONFIG"] = r.WriteFile("config.toml", fmt.Sprintf("[lanes.default]\npool = 'p'\n[lanes.other]\ncdp = %q\npool = 'q'\n", rig.Nowhere(t)))
	s := serve(r)
	s.worker.Await(s.worker.Stderr, "pool p")
	s.worker.Await(s.worker.Stderr, "pool q")
	first := s.complete(chat("one"), option.WithHeader("Cbq-Pool", "p"))
	s.complete(chat("one", "Yes", "two"), option.WithHeader("Cbq-Pool", "p"))
	last := s.complete(chat("one", "Yes", "two", "Yes", "three"), option.WithHeader("Cbq-Lane", "default"))
	want(t, "in their place", list{s.Job(strings.TrimPrefix(first.ID, "chatcmpl-")).Lane, s.sends()}, "default", list{"one", "0+ two", "0+ three"})

	for header, name := range map[string]string{"Cbq-Lane": "other", "Cbq-Pool": "q"} {
		params := input("elsewhere")
		params.Background, params.PreviousResponseID = openai.Bool(true), openai.String(strings.Replace(last.ID, "chatcmpl-", "resp_", 1))
		response, err := s.Responses.New(s.Ctx, params, option.WithHeader(header, name))
		s.Must(err)
		job := s.Job(strings.TrimPrefix(response.ID, "resp_"))
		want(t, header, list{job.Lane == "default", strings.Contains(job.Prompt, "three")}, false, true)
		wantContains(t, s.refused(chat("a"), option.WithHeader(header, "none")).Message, `"none"`)
	}

	wantLimit := func(params openai.ChatCompletionNewParams, code string, hours int) {
		t.Helper()
		limit := s.refused(params, option.WithHeader("Cbq-Pool", "p"))
		seconds, _ := strconv.Atoi(limit.Response.Header.Get("Retry-After"))
		want(t, "a pool's limit", list{limit.StatusCode, limit.Code, (seconds + 1800) / 3600}, 429, code, hours)
	}
	s.Renew()
	s.Must(lanes.NoteAllowances(s.Ctx, r.Client.View().Ledger, "default", map[string]ledger.Allowance{"search": {ResetAt: time.Now().Add(8 * time.Hour), ReportedAt: time.Now()}}))
	search := chat("search")
	search.WebSearchOptions.SearchContextSize = "low"
	wantLimit(search, "TOOL_LIMITED", 8)
	wantLimit(chat("limited"), "USAGE_LIMIT", 3)
	wantLimit(chat("left in the pool"), "USAGE_LIMIT", 3)
	wantLimit(search, "TOOL_LIMITED", 8)
}
