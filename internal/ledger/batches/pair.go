package batches

import (
	"context"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"cbq/internal/ledger"
)

// equalRows are the rows of a run that have no id, and whose keys differ only in the number at their end.
type equalRows struct {
	stem   string
	rows   []int
	routes []string // of the jobs that the batch has under each number, from 1
}

// PairEqualRows numbers equal rows anew, so that each finds the job that has its own ledger.Route, however the rows
// have been moved, added or removed. The others keep their order.
func PairEqualRows(ctx context.Context, l *ledger.Ledger, batch string, rowKeys []string, route func(row int) string) error {
	var all []*equalRows
	byStem, scope := map[string]*equalRows{}, "batch/"+url.PathEscape(batch)+"/text/"
	for i, key := range rowKeys {
		if stem := key[:strings.LastIndexByte(key, '/')+1]; strings.HasPrefix(stem, scope) {
			if byStem[stem] == nil {
				byStem[stem] = &equalRows{stem: stem}
				all = append(all, byStem[stem])
			}
			byStem[stem].rows = append(byStem[stem].rows, i)
		}
	}
	for page := range slices.Chunk(all, ledger.PageSize) {
		if err := readRoutes(l.Begin(ctx), page); err != nil {
			return err
		}
		for _, equal := range page {
			for i, n := range equal.pair(route) {
				rowKeys[equal.rows[i]] = equal.key(n)
			}
		}
	}
	return nil
}

func (e *equalRows) key(n int) string { return e.stem + strconv.Itoa(n+1) }

// readRoutes reads on until it comes to a number that has never had a job.
func readRoutes(t *ledger.Tx, open []*equalRows) error {
	for len(open) > 0 {
		var rowKeys []string
		var owners, more []*equalRows
		for _, e := range open {
			for n := range min(max(len(e.rows), len(e.routes))+1, ledger.PageSize) {
				rowKeys, owners = append(rowKeys, e.key(len(e.routes)+n)), append(owners, e)
			}
		}
		versions, err := readVersions(t, rowKeys)
		if err != nil {
			return err
		}
		for i, e := range owners {
			if len(versions[i]) > 0 && rowKeys[i] == e.key(len(e.routes)) {
				latest := versions[i][len(versions[i])-1]
				if latest.Withdrawn {
					latest.Route = "none" // no row has a claim to it
				}
				if e.routes = append(e.routes, latest.Route); i == len(owners)-1 || owners[i+1] != e {
					more = append(more, e)
				}
			}
		}
		open = more
	}
	return nil
}

// pair gives each row its number, counted from 0: its own if that has its route, else another that has, else the first
// that is left.
func (e *equalRows) pair(route func(row int) string) []int {
	numbers, taken := make([]int, len(e.rows)), make([]bool, max(len(e.rows), len(e.routes)))
	free := map[string][]int{}
	for n, had := range e.routes {
		if taken[n] = n < len(e.rows) && route(e.rows[n]) == had; !taken[n] {
			free[had] = append(free[had], n)
		}
	}
	stays := slices.Clone(taken)
	var left []int
	for i, row := range e.rows {
		switch wanted := route(row); {
		case stays[i]:
			numbers[i] = i
		case len(free[wanted]) > 0:
			numbers[i], free[wanted] = free[wanted][0], free[wanted][1:]
			taken[numbers[i]] = true
		default:
			left = append(left, i)
		}
	}
	n := 0
	for _, i := range left {
		n += slices.Index(taken[n:], false)
		numbers[i], taken[n] = n, true
	}
	return numbers
}
