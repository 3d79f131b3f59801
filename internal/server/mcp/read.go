package mcp

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"cbq/enqueue"
	"cbq/internal/ledger/inspect"
	"cbq/internal/transcript"
	"cbq/tasks"
)

const (
	defaultList = 20
	longestList = 500
)

var reads = &mcp.ToolAnnotations{ReadOnlyHint: true}

func (s *server) addReadTools(m *mcp.Server) {
	add(m, "list", "List jobs, newest first, with the start of each prompt and without answers.", reads, s.list)
	add(m, "status", "Say for each lane whether a worker serves it, how many jobs it has, and what holds it.", reads, s.status)
	add(m, "search", "Find stored prompts and answers that have all the words of a query. result or export gives the whole text.", reads, s.search)
	add(m, "export", "Return a conversation's transcript, as Markdown.", reads, s.export)
}

func limitOf(limit int) (int, error) {
	if limit < 0 || limit > longestList {
		return 0, fmt.Errorf("limit must be from 1 to %d", longestList)
	}
	return cmp.Or(limit, defaultList), nil
}

type listInput struct {
	Status       string `json:"status,omitempty" jsonschema:"such as pending, running, needs_recovery, failed or done"`
	Conversation string `json:"conversation,omitempty"`
	Lane         string `json:"lane,omitempty"`
	Limit        int    `json:"limit,omitempty" jsonschema:"at most 500; by default 20"`
}

type listOutput struct {
	Jobs []job `json:"jobs"`
	More bool  `json:"more" jsonschema:"older jobs were left out"`
}

func (s *server) list(ctx context.Context, in listInput) (listOutput, error) {
	out := listOutput{Jobs: []job{}}
	most, err := limitOf(in.Limit)
	if err != nil {
		return out, err
	}
	filter := enqueue.Filter{Lane: in.Lane, Conversation: in.Conversation, NewestFirst: true}
	if in.Status != "" {
		filter.Statuses = []tasks.Status{tasks.Status(in.Status)}
	}
	var ids []string
	for j, err := range s.Client.Jobs(ctx, filter) {
		if err != nil {
			return out, err
		}
		if out.More = len(ids) == most; out.More {
			break
		}
		out.Jobs, ids = append(out.Jobs, describe(j)), append(ids, j.ID)
	}
	listed, err := s.Client.View().Describe(ctx, ids)
	for i, id := range ids {
		out.Jobs[i].Prompt = listed[id].Excerpt
	}
	return out, err
}

type lane struct {
	enqueue.Lane
	Counts map[tasks.Status]int64 `json:"counts" jsonschema:"of its jobs, by status"`
}

type statusOutput struct {
	Lanes []lane `json:"lanes"`
}

func (s *server) status(ctx context.Context, _ struct{}) (statusOutput, error) {
	surveys, err := s.Client.View().Survey(ctx)
	out := statusOutput{make([]lane, len(surveys))}
	for i := 0; i < len(surveys) && err == nil; i++ {
		out.Lanes[i].Counts = surveys[i].Counts
		out.Lanes[i].Lane, err = s.Client.Lane(ctx, surveys[i].Name)
	}
	return out, err
}

type searchInput struct {
	Query string `json:"query" jsonschema:"words, in any order and either case. Double quotes keep a phrase together"`
	Limit int    `json:"limit,omitempty" jsonschema:"at most 500; by default 20"`
}

type match struct {
	JobID          string    `json:"job_id,omitempty"`
	ConversationID string    `json:"conversation_id,omitempty"`
	Alias          string    `json:"alias,omitempty"`
	Time           time.Time `json:"time"`
	Context        string    `json:"context" jsonschema:"one line around one of the words"`
}

type searchOutput struct {
	Matches []match `json:"matches"`
	More    bool    `json:"more" jsonschema:"further matches were left out"`
}

func (s *server) search(ctx context.Context, in searchInput) (searchOutput, error) {
	out := searchOutput{Matches: []match{}}
	most, err := limitOf(in.Limit)
	if err != nil {
		return out, err
	}
	for m, err := range s.Client.Search(ctx, in.Query) {
		if out.More = len(out.Matches) == most; err != nil || out.More {
			return out, err
		}
		out.Matches = append(out.Matches, match{m.JobID, m.ConversationID, m.Alias, m.Time, m.Context})
	}
	return out, nil
}

type exportInput struct {
	Conversation string `json:"conversation" jsonschema:"an alias or id"`
}

type exportOutput struct {
	Markdown string `json:"markdown"`
}

func (s *server) export(ctx context.Context, in exportInput) (exportOutput, error) {
	c, err := s.Client.View().FindConversation(ctx, inspect.Target{Name: in.Conversation})
	if err != nil {
		return exportOutput{}, err
	}
	document, err := transcript.Read(ctx, s.Client.View(), c.Key)
	return exportOutput{document.Markdown()}, err
}
