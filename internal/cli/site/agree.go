package site

import (
	"context"
	"fmt"
	"html"
	"slices"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	tableast "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/text"

	"cbq/browser"
	"cbq/tasks"
)

func (t *trial) stream(context.Context) (result, error) {
	for _, job := range []tasks.Job{t.code, t.first} {
		if job.Proof == tasks.ProofStream {
			return pass("The server's own response proved the answer whole."), nil
		}
	}
	if t.code.Note != "" {
		return fail(t.code.Note, "stream.decoder"), nil
	}
	return fail(fmt.Sprintf("cbq heard no response that it could read, and the proof fell back to %s.", t.code.Proof), "stream.send", "stream.decoder"), nil
}

// witnessed makes a check of what page and record give of the follow-up's answer. They are read once for all.
func (t *trial) witnessed(judge func(*tasks.Witnesses) result) func(context.Context) (result, error) {
	return func(ctx context.Context) (result, error) {
		if t.witnessTask.ID == "" {
			job, err := t.View.Peek(ctx, t.code.ID)
			if err != nil {
				return result{}, err
			}
			args, conversation := tasks.TabArgs{Tab: job.Attempt.Tab}, ""
			if t.addressed() {
				args.Tab, conversation = "", job.ConversationID
			}
			if t.witnesses, t.witnessTask, err = do(ctx, t, tasks.PageWitnesses, args, conversation); err != nil {
				return result{}, err
			}
		}
		if t.witnessTask.Status != tasks.StatusDone {
			return blame(t.witnessTask, ""), nil
		}
		return judge(t.witnesses), nil
	}
}

func (t *trial) record(w *tasks.Witnesses) result {
	switch {
	case !t.addressed():
		return noAddress
	case !w.Recorded:
		return fail("The page loaded no saved conversation in which cbq could read the answer.", "stream.record", "stream.decoder")
	case t.code.Proof != tasks.ProofStream:
		return pass("The saved conversation has the answer.")
	case strings.TrimSpace(w.Record) != strings.TrimSpace(t.code.Answer):
		return fail("The saved conversation has another answer than the stream had.", "stream.decoder")
	}
	return pass("The saved conversation has the same answer as the stream.")
}

// source is the model's own Markdown, if the server gave it.
func (t *trial) source(w *tasks.Witnesses) (markdown string, known bool) {
	if t.code.Proof != tasks.ProofDOM {
		return t.code.Answer, true
	}
	return w.Record, w.Recorded
}

func (t *trial) page(w *tasks.Witnesses) result {
	source, known := t.source(w)
	switch {
	case len(w.Unmatched) > 0:
		return fail("These match nothing in a chat with a finished answer.", w.Unmatched...)
	case !w.Finished:
		return fail("The page does not show the answer as finished.", "page.thread.finished", "page.thread.unfinished", "page.thread.writing")
	case w.Unreadable != "":
		return fail(w.Unreadable, "markdown")
	case strings.TrimSpace(w.Page) == "":
		return fail("The page shows no text for the answer.", "page.thread.answer")
	case !known:
		return pass("It shows a finished answer, which is all the proof that this app gives.")
	}
	if fault := disagreement(source, w.Page); fault != "" {
		return fail(fault, "page.thread.answer", "markdown")
	}
	return pass("It shows the same answer as the server gave, and as finished.")
}

func (t *trial) codeAndTables(w *tasks.Witnesses) result {
	page := read(w.Page)
	var wrote []string
	hasCode, hasTable := w.CodeBlocks > 0, w.Tables > 0
	sameCode, sameTables := len(page.code) > 0, len(page.cells) > 0
	if source, known := t.source(w); known {
		server := read(source)
		hasCode, hasTable = len(server.code) > 0, len(server.cells) > 0
		sameCode, sameTables = slices.Equal(server.code, page.code), slices.Equal(server.cells, page.cells)
	}
	switch {
	case hasCode && !sameCode:
		return fail("A code block is not rebuilt from the page as the model wrote it.", "markdown.code_block", "page.thread.answer")
	case hasTable && !sameTables:
		return fail("A table is not rebuilt from the page as the model wrote it.", "markdown.drop", "page.thread.answer")
	case hasCode:
		wrote = append(wrote, "a code block")
	}
	if hasTable {
		wrote = append(wrote, "a table")
	}
	if wrote == nil {
		return result{Verdict: unseen, Message: "The model wrote neither a code block nor a table."}
	}
	return pass("The model wrote " + strings.Join(wrote, " and ") + ", which cbq can rebuild from the page.")
}

// disagreement says how an answer that was rebuilt from the page differs from its source, or returns "". Apps differ in
// what they draw of links, raw HTML and the like, so the page must have all of the plain text, and nothing that the source lacks.
func disagreement(source, page string) string {
	switch shown := read(page); {
	case !within(read(source).letters, letters(page)):
		return "The page lacks a part of the answer that the server gave."
	case !within(shown.letters, letters(source)):
		return "What cbq takes for the answer in the page has words that the server did not give."
	}
	return ""
}

// reading is what a Markdown text says.
type reading struct {
	letters     string // of all but its links, pictures and raw HTML
	code, cells []string
}

func read(markdown string) (r reading) {
	source := []byte(markdown)
	var said strings.Builder
	var cellStart int
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) { // it returns no error
		switch n := node.(type) {
		case *tableast.TableCell:
			if entering {
				cellStart = said.Len()
			} else {
				r.cells = append(r.cells, said.String()[cellStart:])
			}
		case *ast.Link, *ast.Image:
			return ast.WalkSkipChildren, nil
		case *ast.FencedCodeBlock, *ast.CodeBlock:
			if code := string(n.Lines().Value(source)); entering && strings.TrimSpace(code) != "" {
				r.code = append(r.code, strings.TrimSpace(code))
				said.WriteString(letters(code))
			}
		case *ast.Text:
			if entering {
				said.WriteString(letters(string(n.Segment.Value(source))))
			}
		}
		return ast.WalkContinue, nil
	})
	r.letters = said.String()
	return r
}

func letters(s string) string { return browser.Letters(html.UnescapeString(s)) }

// within reports whether whole has the characters of part in their order, whatever lies between them.
func within(part, whole string) bool {
	for _, r := range part {
		var found bool
		if _, whole, found = strings.Cut(whole, string(r)); !found {
			return false
		}
	}
	return true
}
