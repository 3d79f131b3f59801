package api

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"time"

	"cbq/tasks"
)

const (
	// curvePoints is how many finished rows the curve of a batch's night is drawn through.
	curvePoints = 200
	// nightBudget is how long one request may read the journal.
	nightBudget = 20 * time.Millisecond
)

// nightPart is what the chart of a batch needs, with the holds of one stretch of the journal.
type nightPart struct {
	Finishes []time.Time  `json:"finishes"` // of rows that are evenly spread over those that are done
	Lanes    []string     `json:"lanes"`    // that the batch uses
	Changes  []holdChange `json:"changes"`  // on any lane
	Cursor   string       `json:"cursor"`
	More     bool         `json:"more"`
}

// holdChange says that from its time a job or a lane is held in some way or, with no Kind, that it no longer is.
type holdChange struct {
	Subject string     `json:"subject"`
	Time    time.Time  `json:"time"`
	Lane    string     `json:"lane"`
	Kind    string     `json:"kind"` // a job's status, or "paused"
	Code    tasks.Code `json:"code"`
}

// night reads on from a cursor, or from the batch's start. The parameter open names the jobs that were held there.
func (s *server) night(r *http.Request, _ noBody) (nightPart, error) {
	ctx, name := r.Context(), r.URL.Query().Get("name")
	part := nightPart{Finishes: []time.Time{}, Lanes: []string{}, Changes: []holdChange{}}
	batch, err := s.view.Batch(ctx, name)
	if err != nil {
		return part, err
	}
	for _, status := range tasks.Statuses() {
		most := int64(5)
		if status == tasks.StatusDone {
			most = curvePoints
		}
		jobs, err := s.view.SampleRows(ctx, name, status, most)
		if err != nil {
			return part, err
		}
		for _, job := range jobs {
			if part.Lanes = append(part.Lanes, job.Lane); status == tasks.StatusDone && job.FinishedAt != nil {
				part.Finishes = append(part.Finishes, *job.FinishedAt)
			}
		}
	}
	slices.SortFunc(part.Finishes, time.Time.Compare)
	part.Lanes = slices.Compact(slices.Sorted(slices.Values(part.Lanes)))
	part.Cursor = cmp.Or(r.URL.Query().Get("cursor"), strconv.FormatInt(max(batch.CreatedAt.UnixMilli(), 0), 10))
	err = s.readHolds(r, &part)
	return part, err
}

func (s *server) readHolds(r *http.Request, part *nightPart) error {
	held, began := map[string]bool{}, time.Now()
	for _, id := range listIn(r, "open") {
		held[id] = true
	}
	for event, err := range s.client.Journal(r.Context(), part.Cursor, false) {
		if err != nil {
			return err
		}
		change := holdChange{Subject: cmp.Or(event.JobID, "lane:"+event.Lane), Time: event.Time, Lane: event.Lane}
		if event.Status.Holds() {
			change.Kind, change.Code = string(event.Status), event.Code
		} else if event.Type == "lane_paused" {
			change.Kind = "paused"
		}
		if change.Kind != "" || event.Type == "lane_resumed" || held[event.JobID] {
			part.Changes, held[change.Subject] = append(part.Changes, change), change.Kind != ""
		}
		if part.Cursor, part.More = event.Cursor, time.Since(began) > nightBudget; part.More {
			break
		}
	}
	return nil
}
