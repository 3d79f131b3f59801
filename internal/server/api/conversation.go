package api

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"slices"

	"cbq/enqueue"
	"cbq/internal/ledger/inspect"
	"cbq/internal/transcript"
	"cbq/tasks"
)

func (s *server) conversationRoutes() []route {
	return []route{
		jsonRoute("GET /conversations", "listConversations", "List conversations, newest first", s.conversations).takes(offsetParameter, limitParameter),
		jsonRoute("GET /conversations/{name}", "getConversation", "Read a conversation, named by its alias, its id or one of its jobs", s.conversation).takes(
			parameter{"offset", "how many turns to pass over"}, limitParameter),
		route{pattern: "GET /conversations/{name}/export", id: "export", summary: "Download a conversation's transcript", media: "*/*", serve: s.export}.takes(
			parameter{"format", "markdown (the default), json or summary"}),
		jsonRoute("GET /search", "search", "Find stored prompts and answers, with the turns that only transcripts have", s.search).takes(
			parameter{"q", "words, in any order and either case. Double quotes keep a phrase together"}, limitParameter),
	}
}

type conversationSummary struct {
	tasks.Conversation
	Key   string `json:"key" jsonschema:"names it in these routes, even before it has an id"`
	Title string `json:"title" jsonschema:"as the latest sync saw it"`
}

type conversationPage struct {
	Conversations []conversationSummary `json:"conversations"`
	Total         int64                 `json:"total"`
}

func (s *server) conversations(r *http.Request, _ noBody) (conversationPage, error) {
	offset, most, err := span(r)
	if err != nil {
		return conversationPage{}, err
	}
	found, total, err := s.view.NewestConversations(r.Context(), offset, most)
	page := conversationPage{make([]conversationSummary, len(found)), total}
	for i, c := range found {
		page.Conversations[i] = conversationSummary{c.Conversation, c.Key, c.Title}
	}
	return page, err
}

// conversationKey finds the conversation that a request's path names.
func (s *server) conversationKey(r *http.Request) (string, error) {
	ctx, name := r.Context(), r.PathValue("name")
	c, err := s.view.FindConversation(ctx, inspect.Target{Name: name})
	if err == nil {
		return c.Key, nil
	}
	if job, noJob := s.view.Peek(ctx, name); noJob == nil && job.ConversationKey != "" {
		return job.ConversationKey, nil
	}
	if _, noKey := s.view.Conversation(ctx, name); noKey == nil {
		return name, nil
	}
	return "", err
}

type turnView struct {
	transcript.Turn
	AnswerHTML string     `json:"answer_html"`
	Job        *tasks.Job `json:"job,omitempty" jsonschema:"without its prompt and answer; left out if cbq did not send the turn, or has pruned the job"`
	FilePass   string     `json:"file_pass,omitempty"`
}

type conversationDetail struct {
	conversationSummary
	Whole      bool         `json:"whole" jsonschema:"no turn of the transcript, and no part of one, is missing"`
	Transcript []turnView   `json:"transcript"`
	Queued     []jobSummary `json:"queued" jsonschema:"its unfinished jobs up to the limit, in order, each with its whole prompt as the excerpt"`
}

func (s *server) conversation(r *http.Request, _ noBody) (detail conversationDetail, err error) {
	offset, most, err := span(r)
	if err != nil {
		return detail, err
	}
	key, err := s.conversationKey(r)
	if err != nil {
		return detail, err
	}
	// In this order, a job that ends meanwhile is read twice rather than not at all.
	queued, err := s.view.Queued(r.Context(), key, most)
	if err != nil {
		return detail, err
	}
	reading, err := s.view.Read(r.Context(), key, int(offset))
	if err != nil {
		return detail, err
	}
	document := transcript.NewDocument(reading, nil)
	detail = conversationDetail{conversationSummary{reading.Conversation.Conversation, key, reading.Title}, document.Whole, []turnView{}, nil}
	for _, turn := range document.Turns {
		view := turnView{Turn: turn, AnswerHTML: render(turn.Answer)}
		if job, err := s.view.Job(r.Context(), turn.JobID); err == nil {
			job.Prompt, job.Answer, job.SentPrompt, job.Schema = "", "", "", nil
			view.Job, view.FilePass = &job.Job, s.filePass(job.ID)
			queued = slices.DeleteFunc(queued, func(other *inspect.Record) bool { return other.ID == job.ID && job.Over() })
		} else if !errors.Is(err, enqueue.ErrNotFound) {
			return detail, err
		}
		detail.Transcript = append(detail.Transcript, view)
	}
	detail.Queued = summarise(queued...)
	return detail, nil
}

func (s *server) export(w http.ResponseWriter, r *http.Request) error {
	key, err := s.conversationKey(r)
	var document transcript.Document
	if err == nil {
		document, err = transcript.Read(r.Context(), s.view, key)
	}
	switch name, format := cmp.Or(document.Alias, document.ID, key), r.URL.Query().Get("format"); {
	case err != nil:
		return err
	case format == "" || format == "markdown":
		download(w, name+".md", []byte(document.Markdown()))
	case format == "summary":
		download(w, name+"-summary.md", []byte(transcript.Summarise(document).Markdown()))
	case format == "json":
		content, _ := json.MarshalIndent(document, "", "  ") // texts and times
		download(w, name+".json", content)
	default:
		return Problemf(http.StatusBadRequest, "the format is markdown, json or summary")
	}
	return nil
}

type matchList struct {
	Matches []enqueue.Match `json:"matches"`
	More    bool            `json:"more" jsonschema:"further matches were left out"`
}

func (s *server) search(r *http.Request, _ noBody) (matchList, error) {
	list := matchList{Matches: []enqueue.Match{}}
	most, err := limit(r)
	if err != nil {
		return list, err
	}
	for match, err := range s.client.Search(r.Context(), r.URL.Query().Get("q")) {
		if list.More = len(list.Matches) == most; err != nil || list.More {
			return list, malformed(err)
		}
		list.Matches = append(list.Matches, match)
	}
	return list, nil
}
