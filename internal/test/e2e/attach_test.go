package e2e

import (
	"os"
	"strings"
	"testing"

	"cbq/enqueue"
	"cbq/internal/standin"
	"cbq/internal/test/testkit/rig"
	"cbq/tasks"
)

func attached(send standin.Send) string {
	var files []string
	for _, file := range send.Attachments {
		files = append(files, file.Original+" "+file.SHA256)
	}
	return strings.Join(files, ", ")
}

func TestC13SendWaitsForEveryUpload(t *testing.T) {
	eachLayout(t, func(t *testing.T, layout standin.Layout) {
		slow := standin.NewGate()
		r := rig.New(t, standin.Options{Layout: layout, RenameUploads: true, RefuseFiles: []string{"bad.exe"},
			UploadGates: map[string]*standin.Gate{"clip.mp4": slow, "never.txt": standin.NewGate()}})
		video := strings.Repeat("\x00\xff\xfe binary ", 250_000) // three chunks
		notes, clip := r.WriteFile("README.md", "# Notes"), r.WriteFile("clip.mp4", video)
		id := r.Enqueue("--key", "k", "--attach", notes, "--attach", clip, "both")
		r.WriteFile("README.md", "edited after the enqueue")
		wantContains(t, r.Exits(2, "enqueue", "--key", "k", "--attach", notes, "--attach", clip, "both").Stderr, "attachments")
		r.Must(os.Remove(clip))

		worker := r.Worker()
		r.Reach(slow)
		awaitPage(r, `document.querySelectorAll('form .chip').length === 2`)
		r.WantSends()
		slow.Open()
		r.Done(id)
		wantEqual(t, "files", attached(lastSend(r)), "README.md "+sha256Hex("# Notes")+", clip.mp4 "+sha256Hex(video))

		refused := wantFailure(r, tasks.CodeAttachmentRefused, r.Enqueue("--attach", notes, "--attach", r.WriteFile("bad.exe", "MZ"), "refused"))
		wantContains(t, refused.Message, "Unable to upload bad.exe")
		worker.Signal(sigterm)
		worker.Wait()
		r.Profile("[timing]\nupload = '300ms'\nready = '2s'")
		r.Worker()
		wantFailure(r, tasks.CodeUploadTimeout, r.Enqueue("--attach", r.WriteFile("never.txt", "x"), "endless"))
		r.App.ConfigureLive(func(o *standin.Options) { o.SendDisabled = true })
		wantFailure(r, tasks.CodeSendDisabled, r.Enqueue("--attach", notes, "disabled"))
		r.App.ConfigureLive(func(o *standin.Options) { o.SendDisabled = false })

		r.Must(r.Browser.Eval(r.Tab(), `{ const d = new DataTransfer(); d.items.add(new File(['x'], 'private.txt'));
			document.querySelector('form').dispatchEvent(new DragEvent('drop', {dataTransfer: d, cancelable: true})); 0 }`, new(int)))
		r.Done(start(r, "", "plain"))
		wantEqual(t, "files that were not the job's", attached(lastSend(r)), "")
	})
}

func TestBadAttachmentsAreRefusedAtEnqueue(t *testing.T) {
	t.Parallel()
	r := rig.Bare(t)
	huge := r.WriteFile("huge.bin", "")
	r.Must(os.Truncate(huge, enqueue.MaxAttachmentBytes+1))
	for path, why := range map[string]string{"absent.txt": "no such file", os.DevNull: "not a regular file", "*.none": "no file", r.WriteFile("empty", ""): "empty", huge: "128 MiB"} {
		wantContains(t, r.Exits(2, "enqueue", "--attach", path, "x").Stderr, why)
	}
	wantEqual(t, "jobs", r.OK("jobs"), "")
}
