package browser

import (
	"context"
	"io"
	"mime"
	"path"

	"cbq/tasks"
)

// Chip stands for an attachment in the composer.
type Chip struct {
	Name      string `json:"name"`
	Uploading bool   `json:"uploading"`
}

type writerFunc func([]byte) error

func (f writerFunc) Write(data []byte) (int, error) { return len(data), f(data) }

// UploadFiles gives files to the page as a person's choice in its file dialog would. Their bytes travel through
// DevTools, so the browser need not share a disk with cbq. read writes one file's content.
func (t *Tab) UploadFiles(ctx context.Context, files []tasks.File, read func(tasks.File, io.Writer) error) error {
	var described []map[string]any
	for i, file := range files {
		first := true
		err := read(file, writerFunc(func(data []byte) error {
			defer func() { first = false }()
			return t.act(ctx, "receiveFile", map[string]any{"file": i, "first": first, "data": data}, nil)
		}))
		if err != nil {
			return err
		}
		mediaType, _, _ := mime.ParseMediaType(mime.TypeByExtension(path.Ext(file.Name))) // a browser too gives an unknown file none
		described = append(described, map[string]any{"name": file.Name, "type": mediaType, "size": file.Size})
	}
	t.uploads.expect()
	return t.effect(ctx, "attach", map[string]any{"files": described})
}

// Detach takes the last attachment out of the composer. With keepText, pasted text becomes the draft.
func (t *Tab) Detach(ctx context.Context, keepText bool) error {
	return t.effect(ctx, "detach", map[string]any{"keepText": keepText})
}
