package api

import (
	"cmp"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"cbq/enqueue"
	"cbq/internal/ledger/inspect"
	"cbq/tasks"
)

const (
	// asideShown is how many of a lane's held conversations its card has.
	asideShown = 3
	// eventsAtOnce is how much of the journal one request reads to bring a search up to date.
	eventsAtOnce = 1000
)

// dashboardRoutes give what only the dashboard needs. They are not described, and may change in any release.
func (s *server) dashboardRoutes() []route {
	return []route{
		jsonRoute("GET /dashboard/lanes", "", "", s.laneCards),
		jsonRoute("GET /dashboard/jobs", "", "", s.liveJobs),
		jsonRoute("GET /dashboard/waits", "", "", s.waits),
		jsonRoute("GET /dashboard/key", "", "", s.jobWithKey),
		jsonRoute("GET /dashboard/night", "", "", s.night),
	}
}

// listIn reads a parameter whose values are separated by commas.
func listIn(r *http.Request, name string) []string {
	values := strings.FieldsFunc(r.URL.Query().Get(name), func(c rune) bool { return c == ',' })
	return values[:min(len(values), maxLimit)]
}

type laneCard struct {
	laneView
	Holds   map[tasks.Code]int `json:"holds"`
	MustAct int                `json:"must_act"` // how many of those need a person
	Due     bool               `json:"due"`      // it has a job that no other job, and no delay, keeps back
}

// laneCards lists the lanes. However many conversations are held, the job that runs or holds the lane is among the active.
func (s *server) laneCards(r *http.Request, _ noBody) ([]laneCard, error) {
	surveys, err := s.view.Survey(r.Context())
	cards := make([]laneCard, len(surveys))
	for i, lane := range surveys {
		running, err := s.view.Browse(r.Context(), inspect.Query{Filter: inspect.Filter{Lanes: []string{lane.Name}, Statuses: []tasks.Status{tasks.StatusRunning}}, Limit: asideShown})
		head, errHead := s.view.Head(r.Context(), lane.Name)
		if err = cmp.Or(err, errHead); err != nil {
			return nil, err
		}
		card, active, aside := laneCard{Holds: map[tasks.Code]int{}, Due: head != nil}, running.Records, []*inspect.Record{}
		for _, job := range lane.Holds {
			if card.Holds[job.Code]++; job.MustAct {
				card.MustAct++
			}
			switch {
			case slices.ContainsFunc(running.Records, func(other *inspect.Record) bool { return other.ID == job.ID }):
			case job.HoldsConversationOnly || job.Over():
				aside = append(aside, job)
			default:
				active = append(active, job)
			}
		}
		card.laneView = viewOfLane(lane, append(active[:min(len(active), defaultLimit)], aside[:min(len(aside), asideShown)]...))
		var ids []string
		for _, job := range card.Active {
			ids = append(ids, job.ID)
		}
		listed, err := s.view.Describe(r.Context(), ids)
		if err != nil {
			return nil, err
		}
		for n, id := range ids {
			card.Active[n].Excerpt = listed[id].Excerpt
		}
		cards[i] = card
	}
	return cards, err
}

type placedJob struct {
	jobSummary
	Place int64 `json:"place"` // as a cursor counts
}

type livePage struct {
	jobPage
	Jobs   []placedJob `json:"jobs"`
	Since  string      `json:"since"`  // the place in the journal from which changes may have been missed
	Behind bool        `json:"behind"` // the journal goes on after that
}

// liveJobs is a page of jobs. With since, it is the matches among ids and the jobs that have changed since then.
func (s *server) liveJobs(r *http.Request, _ noBody) (live livePage, err error) {
	q, err := s.query(r)
	if err != nil {
		return live, err
	}
	var page inspect.Page
	if live.Since = r.URL.Query().Get("since"); live.Since != "" {
		page, err = s.recheck(r, q, &live)
	} else if live.Since, err = s.view.JournalEnd(r.Context()); err == nil {
		page, err = s.view.Browse(r.Context(), q)
	}
	live.jobPage, live.Jobs = pageOf(page), []placedJob{}
	for i, job := range live.jobPage.Jobs {
		live.Jobs = append(live.Jobs, placedJob{job, page.Records[i].Seq})
	}
	return live, err
}

func (s *server) recheck(r *http.Request, q inspect.Query, live *livePage) (page inspect.Page, err error) {
	ids, read := listIn(r, "ids"), 0
	for event, err := range s.client.Journal(r.Context(), live.Since, false) {
		if err != nil {
			return page, err
		}
		ids, live.Since, read = append(ids, event.JobID), event.Cursor, read+1
		if live.Behind = read == eventsAtOnce; live.Behind {
			break
		}
	}
	index, err := s.view.Browse(r.Context(), inspect.Query{Filter: q.Filter, Failure: q.Failure, Limit: 1})
	if page.Indexed = index.Indexed; err == nil {
		q.Limit++ // one too many tells the page that it is full
		page.Records, err = s.view.Recheck(r.Context(), q, slices.Compact(slices.Sorted(slices.Values(ids))))
	}
	return page, err
}

type waitView struct {
	Excerpt string    `json:"excerpt"`
	Until   time.Time `json:"until,omitzero"`
	Paused  bool      `json:"paused"`
	Idle    bool      `json:"idle"`
	Behind  *jobAhead `json:"behind,omitempty"`
}

type jobAhead struct {
	ID      string       `json:"id"`
	Excerpt string       `json:"excerpt"`
	Status  tasks.Status `json:"status"`
	Code    tasks.Code   `json:"code"`
}

// waits says of each job how its prompt starts and, if it is pending, what it waits for.
func (s *server) waits(r *http.Request, _ noBody) (map[string]waitView, error) {
	listed, errListed := s.view.Describe(r.Context(), listIn(r, "ids"))
	views, ahead := map[string]waitView{}, map[string]*jobAhead{}
	for id, job := range listed {
		view := waitView{Excerpt: job.Excerpt, Until: job.Wait.Until, Paused: job.Wait.Paused, Idle: job.Wait.Idle}
		if first := job.Wait.Behind; first != nil {
			view.Behind = cmp.Or(ahead[first.ID], &jobAhead{first.ID, first.Action, first.Status, first.Code})
			ahead[first.ID] = view.Behind
		}
		views[id] = view
	}
	listed, err := s.view.Describe(r.Context(), slices.Collect(maps.Keys(ahead)))
	for id, job := range listed {
		ahead[id].Excerpt = cmp.Or(job.Excerpt, ahead[id].Excerpt)
	}
	return views, cmp.Or(errListed, err)
}

// jobWithKey tells a form whether a request whose reply was lost made a job. It gives null if none has the key.
func (s *server) jobWithKey(r *http.Request, _ noBody) (*jobDetail, error) {
	id, err := s.view.JobOfKey(r.Context(), r.URL.Query().Get("key"))
	if id == "" {
		return nil, err
	}
	r.SetPathValue("id", id)
	job, err := s.job(r, noBody{})
	if errors.Is(err, enqueue.ErrNotFound) {
		err = Problemf(http.StatusConflict, "%v. Discard this draft to write another", enqueue.ErrPruned)
	}
	return &job, err
}
