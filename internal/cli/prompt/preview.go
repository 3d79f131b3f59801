package prompt

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"cbq/enqueue"
	"cbq/internal/batch"
	"cbq/internal/cli/app"
	"cbq/internal/folder"
)

// previewLine is what a dry run says of a job.
type previewLine struct {
	enqueue.Preview
	PromptSize   int      `json:"prompt_size"`
	Conversation string   `json:"conversation,omitempty"`
	Alias        string   `json:"alias,omitempty"`
	Model        string   `json:"model,omitempty"`
	Attachments  []string `json:"attachments,omitempty"`
}

func describe(request enqueue.Request, preview enqueue.Preview) previewLine {
	return previewLine{preview, len(preview.Prompt), request.Conversation, request.Alias, request.Model, request.Attachments}
}

// outflow prints jobs that would be sent, and adds them up.
type outflow struct {
	*app.App
	prompts, promptBytes, files int
	fileBytes                   int64
	listed                      string // the attachments of the job before
}

// show prints a job as text, or else the JSON.
func (o *outflow) show(asJSON any, l previewLine, names ...string) error {
	o.prompts, o.promptBytes, o.files = o.prompts+1, o.promptBytes+l.PromptSize, o.files+len(l.Uploads)
	for _, upload := range l.Uploads {
		o.fileBytes += upload.Size
	}
	if o.JSON {
		return o.WriteJSON(asJSON)
	}
	var text strings.Builder
	about := slices.Concat(names, []string{cmp.Or(l.Conversation, "new conversation"), l.Alias, l.Model}, l.Attachments)
	fmt.Fprintf(&text, "==> %s\n%s\n", strings.Join(slices.DeleteFunc(about, func(s string) bool { return s == "" }), ", "), l.Prompt)
	fmt.Fprintf(&text, "--> the prompt, %d bytes\n", l.PromptSize)
	again := o.listed == fmt.Sprintf("%q", l.Attachments)
	o.listed = fmt.Sprintf("%q", l.Attachments)
	for _, upload := range l.Uploads {
		if !upload.Packed {
			fmt.Fprintf(&text, "--> %s, %d bytes\n", upload.Sources[0].Name, upload.Size)
			continue
		}
		fmt.Fprintf(&text, "--> %s, %d bytes, of %d files\n", upload.Name, upload.Size, len(upload.Sources))
		for i := 0; i < len(upload.Sources) && !again; i++ {
			fmt.Fprintf(&text, "      %s, %d bytes\n", upload.Sources[i].Name, upload.Sources[i].Size)
		}
	}
	if !again {
		o.omit(l.LeftOut)
	}
	return o.Printf("%s", text.String())
}

// omit names all that stays behind. Standard output has only what would leave.
func (o *outflow) omit(omissions []enqueue.Omission) {
	for _, omission := range omissions {
		o.Notef("left out: %s (%s)", omission.Name, omission.Why)
	}
}

func (o *outflow) total() {
	o.Notef("Nothing was queued. Prompts that would be sent: %d, of %d bytes. Attachments: %d, of %d bytes.", o.prompts, o.promptBytes, o.files, o.fileBytes)
}

func previewPrompt(a *app.App, cmd *cobra.Command, o *promptOptions, args []string) error {
	request, preview, err := compose(a, cmd, o, args)
	if err != nil {
		return err
	}
	out, line := &outflow{App: a}, describe(request, preview)
	defer out.total()
	return out.show(line, line)
}

// previewBatch prints the rows that the batch lacks or, as JSON, all.
func previewBatch(a *app.App, file *batch.File, then *enqueue.Request, report enqueue.Report) error {
	out, previewOf := &outflow{App: a}, enqueue.Previews()
	if len(file.LeftOut) > folder.Described { // a note has named the first
		out.omit(file.LeftOut)
	}
	show := func(row enqueue.Row, at int, receipt enqueue.Receipt, name string) error {
		row.Needs = nil // the batch has checked them, and no answer is there to show
		preview, err := previewOf(row.Request)
		line := struct {
			receiptLine
			previewLine
		}{receiptLine{at, row.ID, receipt.JobID, receipt.New}, describe(row.Request, preview)}
		if err == nil && receipt.New {
			err = out.show(line, line.previewLine, name, row.ID)
		} else if err == nil && a.JSON {
			err = a.WriteJSON(line)
		}
		return err
	}
	for i, receipt := range report.Receipts {
		name := fmt.Sprint("row ", i+1)
		if file.Part != "" { // a workbook's rows have numbers of their own
			name = file.Where(i)
		}
		if err := show(file.Rows.At(i), file.Lines[i], receipt, name); err != nil {
			return err
		}
	}
	if report.Then != (enqueue.Receipt{}) {
		if err := show(enqueue.Row{ID: enqueue.ThenID, Request: *then}, 0, report.Then, ""); err != nil {
			return err
		}
	}
	out.total()
	return nil
}

func noteOmissions(a *app.App, omissions []enqueue.Omission) {
	if len(omissions) > 0 {
		a.Notef("note: left out unless named: %s", folder.Describe(omissions))
	}
}

// noteLeftOut says what the rows' folders and globs have not brought along.
func noteLeftOut(a *app.App, rows enqueue.List, queued int) {
	var all []enqueue.Omission
	var before []string
	previewOf, said := enqueue.Previews(), map[enqueue.Omission]bool{}
	for i := range queued {
		row := rows.At(i)
		if slices.Equal(row.Attachments, before) {
			continue
		}
		before = row.Attachments
		preview, _ := previewOf(enqueue.Request{Prompt: row.Prompt, Attachments: row.Attachments}) // the row has been queued, whatever has become of its files
		for _, omission := range preview.LeftOut {
			if !said[omission] {
				said[omission], all = true, append(all, omission)
			}
		}
	}
	noteOmissions(a, all)
}
