package inspect

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"cbq/internal/keys"
	"cbq/internal/ledger"
	"cbq/internal/ledger/packed"
	"cbq/internal/ledger/step"
	"cbq/internal/ledger/words"
	"cbq/tasks"
)

const (
	// searchBudget is how long one page of a search may look.
	searchBudget = 40 * time.Millisecond
	excerptBytes = 300
)

// Query asks for one page of jobs. Its lanes and statuses, or else its failure code, choose an index. Anything
// else makes it a search, which reads the jobs in that index.
type Query struct {
	ledger.Filter
	Failure         tasks.Code
	ConversationKey string // the key of a conversation
	Text            string // words that must all be in a job's names, message, prompt or answer
	Limit           int

	TextOnly bool // the words must be in its prompt or answer
}

// Page is part of a list of jobs. Each has only the start of its prompt.
type Page struct {
	Records []*ledger.Record
	Next    int64 // the After of the next page, or 0 at the end
	Indexed int64 // how many jobs the index lists
	Search  bool  // not all of those match, so a page may be short, or empty, before the end
	Scanned int   // how many of them this page has looked at
}

// Browse reads one page, in a time that does not grow with the ledger.
func (l View) Browse(ctx context.Context, q Query) (page Page, err error) {
	sets := []string{keys.Failures(string(q.Failure))}
	if q.Failure == "" {
		if sets, err = l.SetsFor(ctx, q.Filter); err != nil {
			return page, err
		}
	}
	page.Search = q.Text != "" || q.ConversationKey != "" || q.Failure != "" && len(q.Lanes)+len(q.Statuses) > 0
	counts, err := l.Sizes(ctx, sets)
	if err != nil {
		return page, err
	}
	for _, count := range counts {
		page.Indexed += count
	}
	if err := l.scan(ctx, q, sets, &page); err != nil {
		return page, err
	}
	if err := l.FillConversations(ctx, page.Records); err != nil {
		return page, err
	}
	return page, l.fillExcerpts(ctx, page.Records)
}

func (l View) scan(ctx context.Context, q Query, sets []string, page *Page) error {
	var last int64
	began := time.Now()
	for ids, err := range l.Pages(ctx, sets, q.After, q.Newest, min(q.Limit+1, ledger.PageSize)) {
		if err != nil {
			return err
		}
		for batch := range slices.Chunk(ids, ledger.TextPage) {
			if page.Search && last != 0 && time.Since(began) > searchBudget {
				page.Next = last
				return nil
			}
			records, err := l.Records(ctx, batch)
			if err != nil {
				return err
			}
			matches, err := l.match(ctx, q, records)
			if err != nil {
				return err
			}
			for i, r := range records {
				if matches[i] && len(page.Records) == q.Limit {
					page.Next = last
					return nil
				}
				if last, page.Scanned = r.Seq, page.Scanned+1; matches[i] {
					page.Records = append(page.Records, r)
				}
				if q.Newest && r.ID == q.ConversationKey { // a conversation is keyed by the first job that named it
					return nil
				}
			}
		}
	}
	return nil
}

func (l View) match(ctx context.Context, q Query, records []*ledger.Record) ([]bool, error) {
	matches := make([]bool, len(records))
	var searched []int
	var ids []string
	for i, r := range records {
		matches[i] = (q.ConversationKey == "" || r.ConversationKey == q.ConversationKey) &&
			(len(q.Lanes) == 0 || slices.Contains(q.Lanes, r.Lane)) && (len(q.Statuses) == 0 || slices.Contains(q.Statuses, r.Status))
		if matches[i] && q.Text != "" {
			searched, ids = append(searched, i), append(ids, r.ID)
		}
	}
	stored, err := l.Values(ctx, ids, keys.Prompt, keys.JobTexts)
	wanted := words.Parse(q.Text)
	for n := 0; n < len(searched) && err == nil; n++ {
		var long ledger.Texts
		err = packed.Decode(stored[2*n+1], &long)
		i := searched[n]
		r, fields := records[i], []string{stored[2*n], long.Answer, long.Partial}
		if !q.TextOnly {
			fields = append(fields, r.Key, r.Alias, string(r.Code), r.Message)
		}
		if !q.TextOnly && len(wanted) == 1 { // among several words, a short one would be found in an id by chance
			fields = append(fields, r.ID, r.ConversationID)
		}
		matches[i] = wanted.AllIn(fields...)
	}
	return matches, err
}

func (l View) fillExcerpts(ctx context.Context, records []*ledger.Record) error {
	excerpts, err := step.ReadEach(ctx, l.Redis, records, func(pipe redis.Pipeliner, r *ledger.Record) *redis.StringCmd {
		return pipe.GetRange(ctx, keys.Prompt(r.ID), 0, excerptBytes-1)
	})
	for i, excerpt := range excerpts {
		records[i].Prompt = strings.ToValidUTF8(excerpt, "")
	}
	return err
}

// FailureGroup is the jobs that have one Failure.
type FailureGroup struct {
	Code   tasks.Code
	Count  int64
	Newest *ledger.Record
}

// Failures groups by code the jobs that have failed or need recovery, or were skipped in that state.
func (l View) Failures(ctx context.Context) ([]FailureGroup, error) {
	codes := tasks.Codes()
	sets := make([]string, len(codes))
	for i, code := range codes {
		sets[i] = keys.Failures(string(code))
	}
	counts, err := l.Sizes(ctx, sets)
	if err != nil {
		return nil, err
	}
	var groups []FailureGroup
	for i, count := range counts {
		if count == 0 {
			continue
		}
		page, err := l.Browse(ctx, Query{Filter: ledger.Filter{Newest: true}, Failure: codes[i], Limit: 1})
		if err != nil {
			return nil, err
		}
		if len(page.Records) > 0 {
			groups = append(groups, FailureGroup{codes[i], count, page.Records[0]})
		}
	}
	return groups, nil
}

// Recheck returns those of these jobs that a search for the newest first would find, up to its limit.
func (l View) Recheck(ctx context.Context, q Query, ids []string) ([]*ledger.Record, error) {
	records, err := l.Records(ctx, ids)
	if err != nil {
		return nil, err
	}
	records = slices.DeleteFunc(records, func(r *ledger.Record) bool {
		return r.Control || q.Failure != "" && r.Failure != q.Failure || q.After > 0 && r.Seq >= q.After
	})
	slices.SortFunc(records, func(a, b *ledger.Record) int { return cmp.Compare(b.Seq, a.Seq) })
	var found []*ledger.Record
	for some := range slices.Chunk(records, ledger.TextPage) {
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
	return found, errors.Join(l.FillConversations(ctx, found), l.fillExcerpts(ctx, found))
}
