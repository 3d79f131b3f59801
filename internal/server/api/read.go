package api

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"cbq/internal/ledger/inspect"
	"cbq/tasks"
)

const (
	defaultLimit = 50
	maxLimit     = 500
)

// jobSummary is a job in a list.
type jobSummary struct {
	tasks.Job
	options
	Excerpt               string `json:"excerpt" jsonschema:"the start of its prompt"`
	HoldsConversationOnly bool   `json:"aside" jsonschema:"its hold is of its conversation only"`
}

// options are what a caller must know to act on a job.
type options struct {
	Verbs []tasks.Verb `json:"verbs" jsonschema:"what may be done to the job as it stands"`
	Sent  bool         `json:"sent" jsonschema:"the app has its prompt, or may have it, so a retry sends it a second time"`
}

func summarise(records ...*inspect.Record) []jobSummary {
	summaries := make([]jobSummary, len(records))
	for i, r := range records {
		summaries[i] = jobSummary{r.Job, options{r.Verbs(), r.Sent()}, r.Prompt, r.HoldsConversationOnly}
		summaries[i].Prompt = ""
	}
	return summaries
}

type jobDetail struct {
	tasks.Job
	options
	AnswerHTML string        `json:"answer_html" jsonschema:"the answer, or what there is of it, as HTML that runs nothing and loads nothing"`
	Journal    []tasks.Event `json:"journal"`
	FilePass   string        `json:"file_pass" jsonschema:"as the parameter pass, it stands for the token on this job's files for an hour at least"`
}

func (s *server) job(r *http.Request, _ noBody) (jobDetail, error) {
	ctx, id := r.Context(), r.PathValue("id")
	record, err := s.view.Job(ctx, id)
	if err != nil {
		return jobDetail{}, err
	}
	journal, err := s.client.JobJournal(ctx, id)
	return jobDetail{record.Job, options{record.Verbs(), record.Sent()}, render(cmp.Or(record.Answer, record.PartialAnswer)), journal, s.filePass(id)}, err
}

type jobPage struct {
	Jobs       []jobSummary `json:"jobs"`
	NextCursor string       `json:"next_cursor" jsonschema:"empty at the end, and only there: a search may return few jobs, or none, before that"`
	Total      int64        `json:"total" jsonschema:"how many jobs match; for a search, how many there are to search"`
	Search     bool         `json:"search"`
	Scanned    int          `json:"scanned" jsonschema:"how many jobs this page looked at"`
}

func (s *server) jobs(r *http.Request, _ noBody) (jobPage, error) {
	q, err := s.query(r)
	if err != nil {
		return jobPage{}, err
	}
	page, err := s.view.Browse(r.Context(), q)
	return pageOf(page), err
}

func pageOf(page inspect.Page) jobPage {
	body := jobPage{Jobs: summarise(page.Records...), Total: page.Indexed, Search: page.Search, Scanned: page.Scanned}
	if page.Next != 0 {
		body.NextCursor = strconv.FormatInt(page.Next, 10)
	}
	return body
}

func (s *server) query(r *http.Request) (q inspect.Query, err error) {
	get := r.URL.Query().Get
	q.Text, q.Failure, q.Newest = get("q"), tasks.Code(get("failure")), get("order") != "oldest"
	if order := get("order"); order != "" && order != "newest" && order != "oldest" {
		return q, Problemf(http.StatusBadRequest, "order is newest or oldest, not %q", order)
	}
	if q.Failure != "" && !slices.Contains(tasks.Codes(), q.Failure) {
		return q, Problemf(http.StatusBadRequest, "no code is called %q", q.Failure)
	}
	if q.Statuses, err = statuses(r); err != nil {
		return q, err
	}
	if q.After, err = strconv.ParseInt(cmp.Or(get("cursor"), "0"), 10, 64); err != nil || q.After < 0 {
		return q, Problemf(http.StatusBadRequest, "the cursor must be a next_cursor from an earlier page")
	}
	if q.Limit, err = limit(r); err != nil {
		return q, err
	}
	if lane := get("lane"); lane != "" {
		q.Lanes = []string{lane}
	}
	if name := get("conversation"); name != "" {
		conversation, err := s.view.FindConversation(r.Context(), inspect.Target{Name: name})
		if err != nil {
			return q, err
		}
		q.ConversationKey = conversation.Key
	}
	return q, nil
}

func statuses(r *http.Request) (wanted []tasks.Status, err error) {
	for _, name := range strings.FieldsFunc(strings.Join(r.URL.Query()["status"], ","), func(r rune) bool { return r == ',' }) {
		if !slices.Contains(tasks.Statuses(), tasks.Status(name)) {
			return nil, Problemf(http.StatusBadRequest, "no status is called %q; the statuses are %v", name, tasks.Statuses())
		}
		wanted = append(wanted, tasks.Status(name))
	}
	return slices.Compact(slices.Sorted(slices.Values(wanted))), nil
}

// span reads which part of a list a request wants.
func span(r *http.Request) (offset, most int64, err error) {
	if offset, err = strconv.ParseInt(cmp.Or(r.URL.Query().Get("offset"), "0"), 10, 32); err != nil || offset < 0 {
		return 0, 0, Problemf(http.StatusBadRequest, "the offset must be a whole number from 0")
	}
	n, err := limit(r)
	return offset, int64(n), err
}

func limit(r *http.Request) (int, error) {
	n, err := strconv.Atoi(cmp.Or(r.URL.Query().Get("limit"), strconv.Itoa(defaultLimit)))
	if err != nil || n < 1 || n > maxLimit {
		return 0, Problemf(http.StatusBadRequest, "the limit must be from 1 to %d", maxLimit)
	}
	return n, nil
}

type laneView struct {
	Name      string                 `json:"name"`
	Worker    string                 `json:"worker" jsonschema:"who serves it; empty if nobody does"`
	Browser   bool                   `json:"browser" jsonschema:"whether that worker finds its browser"`
	Paused    bool                   `json:"paused"`
	Counts    map[tasks.Status]int64 `json:"counts"`
	Uncertain int64                  `json:"uncertain"`
	Delayed   int64                  `json:"delayed" jsonschema:"jobs whose time has yet to come"`
	Members   []string               `json:"members,omitempty" jsonschema:"of a pool: the lanes that draw from it"`
	Active    []jobSummary           `json:"active" jsonschema:"the jobs that run or hold it, oldest first"`
}

type laneList struct {
	Lanes []laneView `json:"lanes"`
}

func (s *server) lanes(r *http.Request, _ noBody) (laneList, error) {
	surveys, err := s.view.Survey(r.Context())
	active := slices.DeleteFunc(tasks.Statuses(), func(s tasks.Status) bool { return !s.Holds() && s != tasks.StatusRunning })
	views := make([]laneView, len(surveys))
	for i, lane := range surveys {
		page, err := s.view.Browse(r.Context(), inspect.Query{Filter: inspect.Filter{Lanes: []string{lane.Name}, Statuses: active}, Limit: defaultLimit})
		if err != nil {
			return laneList{}, err
		}
		views[i] = viewOfLane(lane, page.Records)
	}
	return laneList{views}, err
}

func viewOfLane(lane *inspect.Survey, active []*inspect.Record) laneView {
	return laneView{lane.Name, lane.Worker, lane.BrowserPresent(), lane.Paused, lane.Counts, lane.Uncertain, lane.Delayed, lane.Members, summarise(active...)}
}

type failureGroup struct {
	Code   tasks.Code `json:"code"`
	Count  int64      `json:"count"`
	Newest jobSummary `json:"newest"`
}

type failureList struct {
	Total  int64          `json:"total"`
	Groups []failureGroup `json:"groups"`
}

func (s *server) failures(r *http.Request, _ noBody) (failureList, error) {
	found, err := s.view.Failures(r.Context())
	groups, total := []failureGroup{}, int64(0)
	for _, group := range found {
		groups, total = append(groups, failureGroup{group.Code, group.Count, summarise(group.Newest)[0]}), total+group.Count
	}
	slices.SortStableFunc(groups, func(a, b failureGroup) int { return cmp.Compare(b.Count, a.Count) })
	return failureList{total, groups}, err
}

type journalPage struct {
	Events []tasks.Event `json:"events"`
	Cursor string        `json:"cursor" jsonschema:"where to go on from"`
	More   bool          `json:"more"`
}

func (s *server) journal(r *http.Request, _ noBody) (journalPage, error) {
	page := journalPage{Events: []tasks.Event{}, Cursor: r.URL.Query().Get("cursor")}
	most, err := limit(r)
	if err != nil {
		return page, err
	}
	if valid, _ := regexp.MatchString(`^(\d{1,18}-\d{1,18})?$`, page.Cursor); !valid {
		return page, Problemf(http.StatusBadRequest, "the cursor must be that of an earlier page or event")
	}
	for event, err := range s.client.Journal(r.Context(), page.Cursor, false) {
		if page.More = len(page.Events) == most; err != nil || page.More {
			return page, err
		}
		page.Events, page.Cursor = append(page.Events, event), event.Cursor
	}
	return page, nil
}
