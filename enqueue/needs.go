package enqueue

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"cbq/internal/ledger"
	"cbq/internal/ledger/batches"
	"cbq/internal/ledger/needs"
	"cbq/internal/ledger/slot"
)

// MaxNeeds is the most jobs that one may need, and so the most rows of a batch that has Then.
const MaxNeeds = 100_000

// Literal makes text stand for itself in the prompt of a request that has Needs, whatever braces it has.
func Literal(text string) string { return slot.Escape(text) }

// IsSlot reports whether the text between double braces would stand for an answer in such a prompt.
func IsSlot(inner string) bool { return slot.Is(inner) }

// need names what the job waits for. spec must have its prompt.
func (req Request) need(spec *ledger.Spec) error {
	if len(req.Needs) == 0 {
		return nil
	} else if len(req.Needs) > MaxNeeds {
		return refusef("it needs more jobs than the limit of %d", MaxNeeds)
	}
	spec.NeedNames = distinct(req.Needs)
	for _, name := range spec.NeedNames {
		if name == "" {
			return refusef("one of its needs is empty")
		} else if err := checkName("name of a need", name, maxKeyBytes); err != nil {
			return err
		}
	}
	if err := slot.Each(spec.Prompt, spec.NeedNames, func(slot.Slot) error { return nil }); err != nil {
		return refusal(err.Error())
	}
	return nil
}

// distinct trims names, and keeps the first of each.
func distinct(names []string) (kept []string) {
	seen := make(map[string]bool, len(names))
	for _, name := range names {
		if name = strings.TrimSpace(name); !seen[name] {
			kept, seen[name] = append(kept, name), true
		}
	}
	return kept
}

// ThenID is the id of the row that a batch's Then becomes.
const ThenID = "then"

// links is how the rows of a batch need each other. The zero value is that of a batch in which none needs anything.
type links struct {
	needs  [][]int64 // for each row, the row that each of its needs names, or ledger.Outside
	needed []bool
	order  []int // the rows as they are queued: each after those that it needs, and after those above it in its conversation
	then   bool  // the last row is the batch's Then
}

// link returns the batch with its Then as one more row, and with each need of a row named by itself.
func (b Batch) link() (_ Batch, l links, err error) {
	b.Rows, b.List = nil, b.all()
	if l.then = b.Then != nil && b.List.Len() > 0; !l.then && !slices.ContainsFunc(b.List.rows, func(row listed) bool { return len(row.rest.Needs) > 0 }) {
		return b, l, nil
	}
	places := map[string]int64{}
	for i, row := range b.List.rows {
		if row.id != "" {
			places[row.id] = int64(i)
		}
	}
	var linked List
	l.needs = make([][]int64, b.List.Len())
	for i, row := range b.List.All() {
		row.Needs = distinct(splitNeeds(row.Needs, places))
		linked.Add(row)
		for _, name := range row.Needs {
			place, isRow := places[name]
			l.needs[i] = append(l.needs[i], map[bool]int64{true: place, false: batches.Outside}[isRow])
		}
	}
	if l.then {
		last, needs := thenRow(linked, *b.Then, places)
		linked.Add(last)
		l.needs = append(l.needs, needs)
	}
	b.List, l.needed = linked, make([]bool, linked.Len())
	for i := range linked.Len() {
		if err := l.check(b, i); err != nil {
			return b, l, &RowError{i, err}
		}
	}
	l.order, err = l.arrange(linked)
	return b, l, err
}

// thenKey is the key of the batch's Then. Each part of a batch that comes in parts has its own.
func (b Batch) thenKey(rowKeys []string) string {
	if b.File != "" {
		rowKeys = nil
	}
	return batches.ThenKey(b.Name, rowKeys)
}

// noteReplacedNeed has a job say that an answer which it needed is no longer the latest.
func (c *Client) noteReplacedNeed(ctx context.Context, job *ledger.Record) error {
	for page := range slices.Chunk(job.Needs, ledger.PageSize) {
		needs, err := c.ledger.Records(ctx, page)
		if err != nil {
			return err
		}
		if at := slices.IndexFunc(needs, func(need *ledger.Record) bool { return need.AskedAgain != "" }); at >= 0 {
			job.Message = "Job " + needs[at].ID + ", which this needed, has since been asked anew. To use the new answer: cbq retry --again " + job.ID
			break
		}
	}
	return nil
}

// splitNeeds takes apart a cell that lists several needs, unless it is some row's id as it stands.
func splitNeeds(cells []string, places map[string]int64) (names []string) {
	for _, cell := range cells {
		if _, isRow := places[strings.TrimSpace(cell)]; isRow {
			names = append(names, cell)
			continue
		}
		for name := range strings.FieldsFuncSeq(strings.Trim(cell, "[] "), func(r rune) bool { return r == ',' || r == ';' }) {
			if name = strings.Trim(name, `" `); name != "" {
				names = append(names, name)
			}
		}
	}
	return names
}

// thenRow is the row that needs all others, with their places.
func thenRow(rows List, then Request, places map[string]int64) (Row, []int64) {
	last, all := Row{Request: then, ID: ThenID, Input: fmt.Appendf(nil, `{%q:%q}`, idColumn(rows.At(0)), ThenID)}, make([]int64, rows.Len())
	last.Needs = make([]string, rows.Len())
	for i, row := range rows.All() {
		name := cmp.Or(row.ID, "row "+strconv.Itoa(i+1))
		for _, taken := places[name]; taken && row.ID == ""; _, taken = places[name] {
			name += "'"
		}
		last.Needs[i], all[i] = name, int64(i)
	}
	return last, all
}

// idColumn spells "id" as a row's input does, so that the results do not have that column twice.
func idColumn(row Row) string {
	var cells map[string]json.RawMessage
	_ = json.Unmarshal(row.Input, &cells) // a row need not have any
	for _, name := range slices.Sorted(maps.Keys(cells)) {
		if strings.EqualFold(name, "id") {
			return name
		}
	}
	return "id"
}

// check refuses a row that asks of other rows what they cannot give, and notes those as needed.
func (l links) check(b Batch, i int) error {
	row := b.List.At(i)
	if len(row.Needs) == 0 {
		return nil
	} else if len(distinct(row.Needs)) != len(row.Needs) {
		return refusef("the rows' ids differ only by spaces, or not at all")
	}
	for n, place := range l.needs[i] {
		if place == batches.Outside {
			continue
		}
		if l.needed[place] = true; i < b.Limit && place >= int64(b.Limit) {
			return refusef("it needs %q, which lies past the limit of %d rows", row.Needs[n], b.Limit)
		}
	}
	err := slot.Each(row.Prompt, row.Needs, func(s slot.Slot) error {
		if !s.Data || l.needs[i][s.Need] == batches.Outside {
			return nil
		}
		wanted, err := b.List.At(int(l.needs[i][s.Need])).schema()
		if err != nil {
			return nil //nolint:nilerr // that row is refused for it
		}
		return needs.CheckField(s, wanted)
	})
	if err != nil {
		return refusal(err.Error())
	}
	return nil
}

// arrange keeps the order of the rows as far as their needs allow.
func (l links) arrange(rows List) (order []int, err error) {
	above, latest, names := make([]int64, rows.Len()), map[string]int64{}, map[string]string{}
	for i, row := range rows.All() {
		conversation := cmp.Or(names[row.Conversation], row.Conversation, row.Alias)
		if above[i] = latest[conversation] - 1; conversation != "" {
			latest[conversation] = int64(i) + 1
		}
		if row.Alias != "" {
			names[row.Alias] = conversation
		}
	}
	// A chain may be as long as the batch, so the search keeps its own stack.
	type visit struct{ row, next int }
	begun, placed := make([]bool, rows.Len()), make([]bool, rows.Len())
	for start := range rows.Len() {
		for way := []visit{{row: start}}; len(way) > 0 && !placed[start]; {
			at := &way[len(way)-1]
			before := above[at.row]
			if begun[at.row] = true; at.next > len(l.needs[at.row]) {
				order, placed[at.row], way = append(order, at.row), true, way[:len(way)-1]
				continue
			} else if at.next > 0 {
				before = l.needs[at.row][at.next-1]
			}
			switch at.next++; {
			case before < 0 || placed[before]:
			case begun[before]:
				var circle []string
				for _, v := range way[slices.IndexFunc(way, func(v visit) bool { return v.row == int(before) }):] {
					circle = append(circle, cmp.Or(rows.At(v.row).ID, "row "+strconv.Itoa(v.row+1)))
				}
				return nil, &RowError{int(before), refusef("it waits for itself, in a cycle of needs or of steps in one conversation: %.300s -> %s", strings.Join(circle, " -> "), circle[0])}
			default:
				way = append(way, visit{row: int(before)})
			}
		}
	}
	return order, nil
}

// row is the row that is queued as the nth.
func (l links) row(n int) int {
	if n < len(l.order) {
		return l.order[n]
	}
	return n
}

// byRow puts what became of the rows back into their own order, as far as it is known without a gap.
func (l links) byRow(placed []batches.Placed) []batches.Placed {
	if l.order == nil {
		return placed
	}
	sorted, known := make([]batches.Placed, len(l.order)), make([]bool, len(l.order)+1)
	for n, row := range placed {
		sorted[l.order[n]], known[l.order[n]] = row, true
	}
	return sorted[:slices.Index(known, false)]
}

// describe tells the ledger how a row is linked.
func (l links) describe(row *ledger.Row) {
	if l.needs != nil {
		row.Needs, row.Needed = l.needs[row.Place], l.needed[row.Place]
	}
}

// blame makes an error about the row that Then has become one about Then.
func (l links) blame(err error) error {
	if bad, is := errors.AsType[*RowError](err); is && l.then && bad.Index == len(l.needs)-1 {
		return &ThenError{bad.Err}
	}
	return err
}

// ThenError says that a batch was refused for its Then.
type ThenError struct{ Err error }

func (e *ThenError) Error() string { return "the prompt that follows the rows: " + e.Err.Error() }
func (e *ThenError) Unwrap() error { return e.Err }
