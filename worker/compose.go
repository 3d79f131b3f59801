package worker

import (
	"context"
	"errors"
	"io"
	"path"
	"slices"
	"strings"

	"cbq/browser"
	"cbq/internal/ledger"
	"cbq/tasks"
)

// chooseModel selects the job's model, and returns a view of the page after that. A job that names none
// leaves the picker untouched.
func (r *run) chooseModel(ctx context.Context, view *browser.View) (*browser.View, browser.Choice, error) {
	if r.job.ModelRequested == "" {
		return view, browser.Choice{}, nil
	}
	if !r.mayLoad() { // a held job does not keep opening the picker under a person's hands
		return nil, browser.Choice{}, errUnchanged
	}
	document := view.Document
	choice, err := r.page.Choose(ctx, r.job.ModelRequested, r.job.StrictModel)
	if err != nil {
		return nil, choice, err
	}
	q := r.openQuery()
	if view, err = r.look(ctx, q); err == nil { // a choice can change the address
		view, err = r.clear(ctx, q, view)
	}
	if err == nil && view.Document != document {
		err = browser.ErrChanged
	}
	return view, choice, err
}

// clearChips takes out of the composer the attachments that a person, or an earlier round, left there. With
// keepText a pasted text becomes the draft, which is then kept like any other.
func (r *run) clearChips(ctx context.Context, view *browser.View, keepText bool) (*browser.View, error) {
	return r.trimChips(ctx, view, 0, keepText)
}

// trimChips takes out of the composer all attachments but the first few. An armed round stays so.
func (r *run) trimChips(ctx context.Context, view *browser.View, few int, keepText bool) (*browser.View, error) {
	q := r.openQuery()
	q.Disarm = false
	for n := len(view.Chips); n > few; n = len(view.Chips) {
		err := r.page.Detach(ctx, keepText)
		if err == nil {
			view, err = r.await(ctx, q, r.timing.Ready, func(v *browser.View) bool { return len(v.Chips) < n })
		}
		if errors.Is(err, errOverdue) {
			return nil, holdf(tasks.CodeUIBlocked, "The composer holds an attachment that is not the job's (%q), and cbq could not remove it.", view.Chips[n-1].Name)
		}
		if err != nil {
			return nil, err
		}
	}
	return view, nil
}

// attach hands the job's files to the page, and waits until each has been uploaded.
func (r *run) attach(ctx context.Context, before *browser.View) error {
	files := r.job.Attachments
	if len(files) == 0 {
		return nil
	}
	err := r.page.Attach(ctx, files, func(file tasks.File, w io.Writer) error { return r.ledger.Get(ctx, file, w) })
	if errors.Is(err, ledger.ErrNotFound) {
		return r.giveUp(holdf(tasks.CodeAttachmentRefused, "Nothing was sent: %v.", err))
	}
	if err != nil {
		return err
	}
	return r.awaitUploads(ctx, before)
}

// awaitUploads waits until the composer has a chip for each of the job's files, with none still uploading.
func (r *run) awaitUploads(ctx context.Context, before *browser.View) error {
	q, chips := draftQuery, len(r.job.Attachments)
	complaint := func(v *browser.View) string {
		return strings.Join(slices.DeleteFunc(slices.Clone(v.Alerts), func(alert string) bool { return slices.Contains(before.Alerts, alert) }), " ")
	}
	view, err := r.await(ctx, q, r.timing.Ready, func(v *browser.View) bool { return len(v.Chips) >= chips || complaint(v) != "" || v.Blocker != nil })
	if err == nil {
		view, err = r.await(ctx, q, r.timing.Upload, func(v *browser.View) bool { return len(v.Chips) != chips || uploading(v) == "" || v.Blocker != nil })
	}
	switch {
	case err != nil && !errors.Is(err, errOverdue):
		return err
	case view.Blocker != nil:
		return view.Blocker.Trouble()
	case len(view.Chips) != chips || !chipsAre(view.Chips, r.job.Attachments):
		return r.giveUp(holdf(tasks.CodeAttachmentRefused, "%s", strings.TrimSpace("Nothing was sent: the app did not take every attachment. "+complaint(view))))
	case uploading(view) != "":
		return r.giveUp(holdf(tasks.CodeUploadTimeout, "Nothing was sent: the upload of %q had not ended after %s.", uploading(view), r.timing.Upload))
	}
	return nil
}

func uploading(view *browser.View) string {
	if at := slices.IndexFunc(view.Chips, func(chip browser.Chip) bool { return chip.Uploading }); at >= 0 {
		return view.Chips[at].Name
	}
	return ""
}

// chipsAre reports whether each file has a chip of its own. An app may rename a.md to a(1).md.
func chipsAre(chips []browser.Chip, files []tasks.File) bool {
	left := slices.Clone(chips)
	for _, file := range files {
		extension := path.Ext(file.Name)
		at := slices.IndexFunc(left, func(chip browser.Chip) bool { return chip.Name == file.Name })
		if at < 0 {
			at = slices.IndexFunc(left, func(chip browser.Chip) bool {
				added, renamed := strings.CutPrefix(chip.Name, strings.TrimSuffix(file.Name, extension))
				return renamed && strings.HasPrefix(strings.TrimLeft(added, " "), "(") && strings.HasSuffix(added, ")"+extension)
			})
		}
		if at < 0 {
			return false
		}
		left = slices.Delete(left, at, at+1)
	}
	return true
}

// listModels is "page models", and with a model among its arguments "page model".
func (r *run) listModels(ctx context.Context) (any, error) {
	args, err := arguments[struct {
		Model  string
		Strict bool
	}](r)
	if err != nil {
		return nil, err
	}
	if err := r.openForTask(ctx); err != nil {
		return nil, err
	}
	if args.Model != "" {
		return r.page.Choose(ctx, args.Model, args.Strict)
	}
	return r.page.Models(ctx)
}

// openForTask readies the task's conversation, or else whatever chat the tab shows.
func (r *run) openForTask(ctx context.Context) error {
	if open, err := r.ledger.Head(ctx, r.spec.Name); err != nil {
		return err
	} else if open != nil && open.OpenRound() != nil {
		return laneBusy(open)
	}
	id := ""
	if r.conversation != nil {
		id = r.conversation.ID
	}
	if err := r.useTab(ctx, "", id); err != nil {
		return err
	}
	q := browser.Query{Tail: 1}
	view, err := r.await(ctx, q, r.timing.Load, (*browser.View).Drawn)
	if err != nil && !errors.Is(err, errOverdue) {
		return err
	}
	if view, err = r.clear(ctx, q, view); err != nil || view.Composers > 0 && (id == "" || view.Shows(id)) {
		return err
	}
	if view, err = r.load(ctx, q, id, ""); err == nil {
		_, err = r.clear(ctx, q, view)
	}
	return err
}
