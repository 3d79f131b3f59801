package ledger

import (
	"cmp"
	"context"
	"errors"
	"slices"
)

// Recheck returns those of these jobs that a search for the newest first would find, up to its limit.
func (l *Ledger) Recheck(ctx context.Context, q Query, ids []string) ([]*Record, error) {
	records, err := l.records(ctx, ids)
	if err != nil {
		return nil, err
	}
	records = slices.DeleteFunc(records, func(r *Record) bool {
		return r.Control || q.Failure != "" && r.Failure != q.Failure || q.After > 0 && r.Seq >= q.After
	})
	slices.SortFunc(records, func(a, b *Record) int { return cmp.Compare(b.Seq, a.Seq) })
	var found []*Record
	for some := range slices.Chunk(records, textPage) {
		matches, err := l.match(ctx, q, some)
		if err != nil {
			return nil, err
		}
		for i, r := range some {
			if matches[i] && len(found) < q.Limit {
				found = append(found, r)
			}
		}
	}
	return found, errors.Join(l.fillConversations(ctx, found), l.fillExcerpts(ctx, found))
}
