package web

import (
	"cmp"
	"context"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"cbq/internal/ledger"
	"cbq/tasks"
)

const (
	defaultLimit = 50
	maxLimit     = 500
)

// jobSummary is a job in a list.
type jobSummary struct {
	tasks.Job
	Excerpt               string       `json:"excerpt"` // the start of its prompt
	Verbs                 []tasks.Verb `json:"verbs"`
	HoldsConversationOnly bool         `json:"aside"` // its hold is of its conversation only
}

func summarise(records ...*ledger.Record) []jobSummary {
	summaries := make([]jobSummary, len(records))
	for i, r := range records {
		summaries[i] = jobSummary{r.Job, r.Prompt, r.Verbs(), r.HoldsConversationOnly}
		summaries[i].Prompt = ""
	}
	return summaries
}

type jobDetail struct {
	tasks.Job
	Verbs      []tasks.Verb  `json:"verbs"`
	AnswerHTML string        `json:"answer_html"` // of the answer, or of what there is of it
	Journal    []tasks.Event `json:"journal"`
	FilePass   string        `json:"file_pass"`
}

func (s *server) job(r *http.Request) (any, error) { return s.detail(r.Context(), r.PathValue("id")) }

func (s *server) detail(ctx context.Context, id string) (jobDetail, error) {
	record, err := s.Ledger.Job(ctx, id)
	if err != nil {
		return jobDetail{}, err
	}
	journal, err := s.Ledger.JobJournal(ctx, id)
	return jobDetail{record.Job, record.Verbs(), render(cmp.Or(record.Answer, record.PartialAnswer)), journal, s.filePass(id)}, err
}

type jobPage struct {
	Jobs       []jobSummary `json:"jobs"`
	NextCursor string       `json:"next_cursor"` // empty at the end
	Total      int64        `json:"total"`       // for a search, how many jobs there are to search
	Search     bool         `json:"search"`
	Scanned    int          `json:"scanned"`
}

func (s *server) jobs(r *http.Request) (any, error) {
	q, err := s.query(r)
	if err != nil {
		return nil, err
	}
	page, err := s.Ledger.Browse(r.Context(), q)
	body := jobPage{Jobs: summarise(page.Records...), Total: page.Indexed, Search: page.Search, Scanned: page.Scanned}
	if page.Next != 0 {
		body.NextCursor = strconv.FormatInt(page.Next, 10)
	}
	return body, err
}

func (s *server) query(r *http.Request) (q ledger.Query, err error) {
	if err := parameters(r, "lane", "status", "failure", "conversation", "q", "order", "cursor", "limit"); err != nil {
		return q, err
	}
	get := r.URL.Query().Get
	q.Text, q.Failure, q.Newest = get("q"), tasks.Code(get("failure")), get("order") != "oldest"
	if order := get("order"); order != "" && order != "newest" && order != "oldest" {
		return q, problemf(http.StatusBadRequest, "order is newest or oldest, not %q", order)
	}
	if q.Failure != "" && !slices.Contains(tasks.Codes(), q.Failure) {
		return q, problemf(http.StatusBadRequest, "no code is called %q", q.Failure)
	}
	for _, name := range strings.FieldsFunc(strings.Join(r.URL.Query()["status"], ","), func(r rune) bool { return r == ',' }) {
		if !slices.Contains(tasks.Statuses(), tasks.Status(name)) {
			return q, problemf(http.StatusBadRequest, "no status is called %q; the statuses are %v", name, tasks.Statuses())
		}
		q.Statuses = append(q.Statuses, tasks.Status(name))
	}
	q.Statuses = slices.Compact(slices.Sorted(slices.Values(q.Statuses)))
	if q.After, err = strconv.ParseInt(cmp.Or(get("cursor"), "0"), 10, 64); err != nil || q.After < 0 {
		return q, problemf(http.StatusBadRequest, "the cursor must be a next_cursor from an earlier page")
	}
	if q.Limit, err = limit(r); err != nil {
		return q, err
	}
	if lane := get("lane"); lane != "" {
		q.Lanes = []string{lane}
	}
	if name := get("conversation"); name != "" {
		conversation, err := s.Ledger.FindConversation(r.Context(), ledger.Target{Name: name})
		if err != nil {
			return q, err
		}
		q.ConversationKey = conversation.Key
	}
	return q, nil
}

func limit(r *http.Request) (int, error) {
	n, err := strconv.Atoi(cmp.Or(r.URL.Query().Get("limit"), strconv.Itoa(defaultLimit)))
	if err != nil || n < 1 || n > maxLimit {
		return 0, problemf(http.StatusBadRequest, "the limit must be from 1 to %d", maxLimit)
	}
	return n, nil
}

type laneView struct {
	Name      string                 `json:"name"`
	Worker    string                 `json:"worker"`
	Browser   bool                   `json:"browser"`
	Paused    bool                   `json:"paused"`
	Counts    map[tasks.Status]int64 `json:"counts"`
	Uncertain int64                  `json:"uncertain"`
	Delayed   int64                  `json:"delayed"`
	Members   []string               `json:"members,omitempty"` // of a pool
	Active    []jobSummary           `json:"active"`            // the jobs that run or hold it, oldest first
}

func (s *server) lanes(r *http.Request) (any, error) {
	lanes, err := s.laneViews(r.Context())
	return map[string]any{"lanes": lanes}, err
}

func (s *server) laneViews(ctx context.Context) ([]laneView, error) {
	surveys, err := s.Ledger.Survey(ctx)
	if err != nil {
		return nil, err
	}
	active := slices.DeleteFunc(tasks.Statuses(), func(s tasks.Status) bool { return !s.Holds() && s != tasks.StatusRunning })
	views := make([]laneView, len(surveys))
	for i, lane := range surveys {
		page, err := s.Ledger.Browse(ctx, ledger.Query{Filter: ledger.Filter{Lanes: []string{lane.Name}, Statuses: active}, Limit: defaultLimit})
		if err != nil {
			return nil, err
		}
		views[i] = laneView{lane.Name, lane.Worker, lane.BrowserPresent(), lane.Paused, lane.Counts, lane.Uncertain, lane.Delayed, lane.Members, summarise(page.Records...)}
	}
	return views, nil
}

type failureGroup struct {
	Code   tasks.Code `json:"code"`
	Count  int64      `json:"count"`
	Newest jobSummary `json:"newest"`
}

func (s *server) failures(r *http.Request) (any, error) {
	found, err := s.Ledger.Failures(r.Context())
	groups, total := []failureGroup{}, int64(0)
	for _, group := range found {
		groups, total = append(groups, failureGroup{group.Code, group.Count, summarise(group.Newest)[0]}), total+group.Count
	}
	slices.SortStableFunc(groups, func(a, b failureGroup) int { return cmp.Compare(b.Count, a.Count) })
	return map[string]any{"total": total, "groups": groups}, err
}

func (s *server) journal(r *http.Request) (any, error) {
	if err := parameters(r, "cursor", "limit"); err != nil {
		return nil, err
	}
	most, err := limit(r)
	if err != nil {
		return nil, err
	}
	cursor := r.URL.Query().Get("cursor")
	if valid, _ := regexp.MatchString(`^(\d{1,18}-\d{1,18})?$`, cursor); !valid {
		return nil, problemf(http.StatusBadRequest, "the cursor must be that of an earlier page or event")
	}
	events, more := []tasks.Event{}, false
	for event, err := range s.Client.Journal(r.Context(), cursor, false) {
		if err != nil {
			return nil, err
		}
		if more = len(events) == most; more {
			break
		}
		events, cursor = append(events, event), event.Cursor
	}
	return map[string]any{"events": events, "cursor": cursor, "more": more}, nil
}
