package round

import (
	"cmp"
	"context"
	"errors"
	"io"
	"path"
	"slices"
	"strings"

	"cbq/browser"
	"cbq/internal/ledger"
	"cbq/tasks"
	"cbq/worker/internal/hold"
)

// clearChips takes out of the composer the attachments that a person, or an earlier round, left there. With
// keepText a pasted text becomes the draft, which is then kept like any other.
func (r *Round) clearChips(ctx context.Context, view *browser.Snapshot, keepText bool) (*browser.Snapshot, error) {
	return r.trimChips(ctx, view, 0, keepText)
}

// trimChips takes out of the composer all attachments but the first few. An armed round stays so.
func (r *Round) trimChips(ctx context.Context, view *browser.Snapshot, few int, keepText bool) (*browser.Snapshot, error) {
	q := r.openQuery()
	q.Disarm = false
	for n := len(view.Chips); n > few; n = len(view.Chips) {
		err := r.Tabs.Active.Detach(ctx, keepText)
		if err == nil {
			view, err = r.Tabs.Await(ctx, q, r.Timing.Ready, func(v *browser.Snapshot) bool { return len(v.Chips) < n })
		}
		if err == nil && len(view.Chips) >= n {
			return nil, hold.New(tasks.CodeUIBlocked, "The composer holds an attachment that is not the job's (%q), and cbq could not remove it.", view.Chips[n-1].Name)
		}
		if err != nil {
			return nil, err
		}
	}
	return view, nil
}

// attach hands the job's files to the page, and waits until each has been uploaded.
func (r *Round) attach(ctx context.Context, before *browser.Snapshot) error {
	files := r.Job.Files()
	if len(files) == 0 {
		return nil
	}
	err := r.Tabs.Active.UploadFiles(ctx, files, func(file tasks.File, w io.Writer) error { return r.Ledger.Get(ctx, file, w) })
	if errors.Is(err, ledger.ErrNotFound) {
		return r.giveUp(hold.New(tasks.CodeAttachmentRefused, "Nothing was sent: %v.", err))
	}
	if err != nil {
		return err
	}
	return r.awaitUploads(ctx, before)
}

// awaitUploads waits until the composer has a chip for each of the job's files, with none still uploading.
func (r *Round) awaitUploads(ctx context.Context, before *browser.Snapshot) error {
	q, chips := draftQuery, len(r.Job.Files())
	complaint := func(v *browser.Snapshot) string {
		return strings.Join(slices.DeleteFunc(slices.Clone(v.Alerts), func(alert string) bool { return slices.Contains(before.Alerts, alert) }), " ")
	}
	view, err := r.Tabs.Await(ctx, q, r.Timing.Ready, func(v *browser.Snapshot) bool { return len(v.Chips) >= chips || complaint(v) != "" || v.Blocker != nil })
	ended := false
	if err == nil {
		view, ended, err = r.awaitUploadProof(ctx, chips)
	}
	switch {
	case err != nil:
		return err
	case view.Blocker != nil:
		return view.Blocker.Trouble()
	case len(view.Chips) != chips || !chipsAre(view.Chips, r.Job.Files()):
		return r.giveUp(hold.New(tasks.CodeAttachmentRefused, "%s", strings.TrimSpace("Nothing was sent: the app did not take every attachment. "+complaint(view))))
	case !ended:
		return r.giveUp(hold.New(tasks.CodeUploadTimeout, "Nothing was sent: the upload of %q had not ended after %s.", cmp.Or(uploading(view), view.Chips[0].Name), r.Timing.Upload))
	}
	return nil
}

func uploading(view *browser.Snapshot) string {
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
