package enqueue

import (
	"cmp"
	"strings"

	"cbq/internal/folder"
	"cbq/internal/ledger/schema"
)

// Preview is all that a request would send.
type Preview struct {
	Prompt  string     `json:"prompt"`
	Uploads []Upload   `json:"uploads,omitempty"`
	LeftOut []Omission `json:"left_out,omitempty"`
}

// Omission has the Name of a file that a folder or a glob does not bring along, and says Why.
type Omission = folder.Omission

// Preview checks a request as far as can be done without a ledger, and says what would leave this machine.
func (req Request) Preview() (Preview, error) { return req.preview(gathered{}) }

// PreviewInline is Preview for EnqueueInline.
func (req Request) PreviewInline(files []InlineFile) (Preview, error) {
	p, err := req.Preview()
	for _, file := range files {
		p.Uploads = append(p.Uploads, Upload{Name: file.Name, Size: int64(len(file.Content)), Sources: []Source{}})
	}
	return p, cmp.Or(err, req.CheckInline(files))
}

// Previews gives a function that is Request.Preview, and reads each list of attachments only once.
func Previews() func(Request) (Preview, error) {
	attached := gathered{}
	return func(req Request) (Preview, error) { return req.preview(attached) }
}

func (req Request) preview(attached gathered) (p Preview, err error) {
	spec, err := req.spec()
	if err == nil && len(req.Attachments) > 0 {
		p, err = attached.gather(req.Attachments)
	}
	p.Prompt = spec.Prompt + schema.Instruction(spec.Schema)
	return p, err
}

// gathered remembers what lists of attachments stand for, since many rows may have the same.
type gathered map[string]Preview

func listKey(paths []string) string { return strings.Join(paths, "\x00") }

func (g gathered) gather(paths []string) (found Preview, err error) {
	found, known := g[listKey(paths)]
	if !known {
		if found, err = gather(paths, MaxAttachments); err == nil {
			g[listKey(paths)] = found
		}
	}
	return found, err
}

func (g gathered) uploads(paths []string) []Upload { return g[listKey(paths)].Uploads }
