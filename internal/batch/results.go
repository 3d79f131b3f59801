package batch

import (
	"cmp"
	"encoding/csv"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"regexp"
	"slices"
	"strings"

	"cbq/enqueue"
)

// Formats are those that Output knows.
var Formats = []string{"jsonl", "csv", "tsv", "xlsx", "openai"}

const statusPruned = "pruned"

// Write writes a batch's results as text, so not as xlsx. For a table it goes through them twice.
func Write(w io.Writer, format string, results iter.Seq2[enqueue.Result, error]) error {
	if format == "csv" || format == "tsv" {
		return writeTable(w, format, results)
	}
	for result, err := range results {
		var line json.RawMessage
		if err == nil && format == "openai" {
			line = quote(asAPIOutput(result))
		} else if err == nil {
			var input cells
			input, err = inputOf(result)
			line = append(input, outcome(result)...).object()
		}
		if err == nil {
			_, err = w.Write(append(line, '\n'))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// outcome is the columns that cbq adds to a row, in every format. They may differ from row to row.
func outcome(r enqueue.Result) cells {
	status := string(r.Job.Status)
	if r.Pruned {
		status = statusPruned
	}
	usual := cells{
		{"status", quote(status)}, {"answer", quote(r.Job.Answer)}, {"code", quote(r.Job.Code)}, {"message", quote(r.Job.Message)},
		{"model_observed", quote(r.Job.ModelObserved)}, {"conversation_id", quote(r.Job.ConversationID)}, {"job_id", quote(r.Job.ID)},
	}
	all := append(dataCells(r.Job, usual), usual...)
	if len(r.Job.Sources) > 0 {
		all = append(all, cell{sourcesColumn, quote(r.Job.Sources)})
	}
	return all
}

const sourcesColumn = "answer_sources"

// inputOf is a row's own cells. One that has the name of a result, or of an earlier cell, gets input_ before it.
func inputOf(r enqueue.Result) (input cells, err error) {
	if r.Input == nil {
		for _, c := range (cells{{"id", quote(r.ID)}, {"prompt", quote(r.Job.Prompt)}}) {
			if c.text() != "" {
				input = append(input, c)
			}
		}
		return input, nil
	}
	taken := map[string]bool{sourcesColumn: true}
	for _, c := range outcome(r) {
		taken[strings.ToLower(c.name)] = true
	}
	input, err = parseObject(r.Input)
	for i := range input {
		for taken[strings.ToLower(input[i].name)] {
			input[i].name = "input_" + input[i].name
		}
		taken[strings.ToLower(input[i].name)] = true
	}
	return input, err
}

// heading gathers the columns of a table: those that any row's input has, and then those of any row's outcome.
type heading struct {
	input, outcome []string
	known          map[string]bool
}

func (h *heading) add(input, outcome cells) {
	h.input, h.outcome = h.join(h.input, input), h.join(h.outcome, outcome)
}

func (h *heading) join(names []string, row cells) []string {
	if h.known == nil {
		h.known = map[string]bool{}
	}
	for _, c := range row {
		if !h.known[c.name] {
			h.known[c.name], names = true, append(names, c.name)
		}
	}
	return names
}

// names has the usual outcomes even if there is no row.
func (h *heading) names() []string {
	return slices.Concat(h.input, h.join(h.outcome, outcome(enqueue.Result{})))
}

func writeTable(w io.Writer, format string, results iter.Seq2[enqueue.Result, error]) error {
	var heads heading
	for result, err := range results {
		input, bad := inputOf(result)
		if err := cmp.Or(err, bad); err != nil {
			return err
		}
		heads.add(input, outcome(result))
	}
	names, column := heads.names(), map[string]int{}
	for i, name := range names {
		column[name], names[i] = i, inert(name)
	}

	table := csv.NewWriter(w)
	if format == "tsv" {
		table.Comma = '\t'
	}
	_ = table.Write(names) // the writer keeps its error
	for result, err := range results {
		input, bad := inputOf(result)
		if err := cmp.Or(err, bad, table.Error()); err != nil {
			return err
		}
		row := make([]string, len(names))
		for _, c := range append(input, outcome(result)...) {
			at, placed := column[c.name]
			if !placed {
				return errors.New("the batch gained a column while it was read; run the command again")
			}
			row[at] = inert(c.text())
		}
		_ = table.Write(row)
	}
	table.Flush()
	return table.Error()
}

var (
	formula = regexp.MustCompile(`^([\t\r]|[\s\p{Z}]*[-=+@＝＋－＠])`)
	number  = regexp.MustCompile(`^[-+]\d+([.,]\d+)?$`)
)

// inert puts an apostrophe before what a spreadsheet would run.
func inert(text string) string {
	if formula.MatchString(text) && !number.MatchString(text) {
		return "'" + text
	}
	return text
}
