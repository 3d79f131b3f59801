package batches

import (
	"net/url"
	"slices"
	"strconv"

	"cbq/internal/ledger"
	"cbq/internal/ledger/needs"
	"cbq/internal/ledger/packed"
	"cbq/tasks"
)

// Outside stands, among the rows that a row needs, for a job that is no row of the run.
const Outside = -1

// ThenKey is the key of the row that follows all others of a batch. part tells apart the lists of a batch that comes in parts.
func ThenKey(batch string, part []string) string {
	return "batch/" + url.PathEscape(batch) + "/then/" + ledger.Digest([]byte(packed.JSON(part)))[:12]
}

// neededRow is what a run knows of a row that later ones need.
type neededRow struct {
	job  string // empty if it has none
	asks string // a hash of all that its answer depends on
	gone bool   // its job has been pruned or forgotten
}

func rowName(place int64) string { return "row " + strconv.FormatInt(place, 10) }

// link gives a row the jobs that it needs, and says in use what it takes from them. That goes by what those rows ask,
// so a row is asked anew when, and only when, a row whose answer it uses has been edited.
func (p *placer) link(spec *ledger.Spec, use *ledger.KeyUse) error {
	if len(spec.NeedNames) == 0 {
		return nil
	}
	knownBy := slices.Clone(spec.NeedNames)
	spec.Needs = make([]string, len(knownBy))
	for i, place := range spec.Row.Needs {
		if place != Outside {
			row := p.chain(rowName(place)).row
			spec.Needs[i], knownBy[i] = row.job, row.asks
		}
	}
	use.Inputs = ledger.Inputs(spec.Prompt, spec.NeedNames, knownBy)
	if !p.run.appends() { // a row that has left the file is needed no more
		return needs.FindNeeds(p.t, &spec.Record)
	}
	return needs.FindNeeds(p.t, &spec.Record, "batch/"+url.PathEscape(p.run.Name)+"/id/")
}

// noteNeeded notes a row's job for the rows that need it. v is nil if the job is new.
func (p *placer) noteNeeded(spec *ledger.Spec, use ledger.KeyUse, v *version) {
	if !spec.Row.Needed {
		return
	}
	use.Job, use.Settings, use.Route, use.Target = "", "", "", ledger.Target{}
	row := neededRow{job: spec.ID, asks: ledger.Digest([]byte(packed.JSON(use)))[:24]}
	if v != nil {
		row.job, row.gone = v.Job, v.hashed
	}
	p.changed[rowName(spec.Row.Place)] = chain{row: row}
}

// checkNeeds refuses a new job that could never have what it needs. Rows have been checked against each other.
func (p *placer) checkNeeds(spec *ledger.Spec) error {
	for i, place := range spec.Row.Needs {
		if place != Outside && p.chain(rowName(place)).row.gone {
			return ledger.NotFound("it needs %q, whose job has been pruned or forgotten; run both again in a new batch", spec.NeedNames[i])
		}
	}
	err := needs.CheckNeeds(p.t, &spec.Record, func(i int) bool { return spec.Row.Needs[i] != Outside })
	if p.rehearsing { // the rows that it needs may not be there yet
		spec.Needs = nil
	}
	return err
}

// needsOthers reports whether a job that has not been sent needs other jobs than its row now does.
func needsOthers(r *ledger.Record, spec *ledger.Spec) bool {
	return r != nil && r.AgainOf == "" && !r.Sent() && (!r.Over() || r.Code == tasks.CodeNeedFailed) && !slices.Equal(r.Needs, spec.Needs)
}
