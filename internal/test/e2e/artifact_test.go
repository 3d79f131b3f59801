package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cbq/internal/standin"
	"cbq/internal/test/testkit"
	"cbq/internal/test/testkit/rig"
	"cbq/tasks"
)

type savedFolder struct {
	Dir   string
	Files []tasks.File
}

// contents reads each file of a manifest, having checked its size, hash and place.
func (s savedFolder) contents(r *rig.Rig) map[string]string {
	r.T.Helper()
	files := map[string]string{}
	for _, file := range s.Files {
		content, err := os.ReadFile(filepath.Join(s.Dir, file.Name))
		r.Must(err)
		if filepath.Base(file.Name) != file.Name || file.SHA256 != sha256Hex(string(content)) || file.Size != int64(len(content)) {
			r.T.Fatalf("the manifest has %+v, and the file %d bytes", file, len(content))
		}
		files[file.Name] = string(content)
	}
	return files
}

func TestArtifactsAreSavedWholeInTheirFolder(t *testing.T) {
	eachLayout(t, func(t *testing.T, layout standin.Layout) {
		r := rig.Bare(t)
		r.Serve(standin.Options{Layout: layout})
		r.Use(testkit.Chromium(t, r.URL)) // the headless shell does not download as a browser does
		picture := standin.SampleImage(1)
		block := func(label, code string) string { return label + "\n\n```text\n" + code + "\n```\n\n" }
		script(r, map[string]standin.Reply{
			"files": {
				Text: block("FILE: main.go", "package main") + block("FILE: main.go", "second") + block("FILE: ../../escape.txt", "out") +
					block("FILE: manifest.json", "mine") + "See [the tables](https://example.org/t) and " + standin.FileLink("data.csv") + " and " + standin.FileLink("more.txt"),
				Files: []standin.File{{Name: "data.csv", Data: []byte("a,b\n1,2\n")}, {Name: "more.txt", Data: []byte("more")}},
			},
			"draw": {Images: []standin.File{{Name: "cat.png", Data: picture}}},
		})
		r.Worker()
		var job struct {
			tasks.Job
			Saved savedFolder `json:"saved_artifacts"`
		}
		r.JSON(&job, "enqueue", "--wait", "--download-artifacts", "--alias", "a", "files")
		files, all := job.Saved.contents(r), "\x00"
		for _, content := range files {
			all += strings.TrimSpace(content) + "\x00"
		}
		wantEqual(t, "the named block", strings.TrimSpace(files["main.go"]), "package main")
		wantEqual(t, "the download", files["data.csv"]+files["more.txt"], "a,b\n1,2\nmore")
		wantContains(t, all, "\x00second\x00", "\x00out\x00", "\x00mine\x00", "https://example.org/t")

		var again savedFolder
		r.JSON(&again, "page", "artifacts")
		wantEqual(t, "a second saving has a folder of its own", again.Dir != job.Saved.Dir, true)
		wantEqual(t, "files saved from the page", len(again.contents(r)), len(files))
		wantContains(t, r.OK("page", "artifacts", "--show-artifacts"), "==> main.go <==\npackage main")

		r.JSON(&job, "ask", "--download-artifacts", "-c", "a", "draw")
		wantEqual(t, "an answer that is only an image", job.Status, tasks.StatusDone)
		wantEqual(t, "the image", job.Saved.contents(r)["image-1.png"], string(picture))
		r.WantSends("files", "draw")
	})
}
