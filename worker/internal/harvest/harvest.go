// Package harvest stores an answer's pictures, code blocks, links and downloads.
package harvest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"cbq/browser"
	"cbq/internal/artifact"
	"cbq/internal/ledger/rounds"
	"cbq/tasks"
	"cbq/worker/internal/hold"
	"cbq/worker/internal/run"
)

// maxArtifactBytes limits one download, which Redis holds in memory.
const maxArtifactBytes = 200 << 20

// harvest is the artifacts of one answer as they are being stored.
type harvest struct {
	artifact.Manifest
	r         *run.Run
	pictures  int  // how many the page is to show
	onlyFiles bool // pictures and downloads
}

// OfAnswer stores the pictures of a job's answer, of which the server has announced this many, the files that it
// offers, and its other artifacts if the job asks for them. It holds the job if a picture cannot be had.
func OfAnswer(ctx context.Context, r *run.Run, turn browser.Turn, answer rounds.Answer, pictures int) ([]tasks.File, error) {
	onlyText := pictures == 0 && answer.Text != "" && answer.Proof != tasks.ProofDOM && !r.Site.OffersFile(answer.Text)
	if onlyText && !r.Job.CollectArtifacts && r.Job.RoundTool() != tasks.ToolImage {
		return nil, nil
	}
	about := artifact.Manifest{JobID: r.Job.ID, ConversationID: r.Job.OpenRound().ConversationID}
	h := &harvest{Manifest: about, r: r, pictures: pictures, onlyFiles: !r.Job.CollectArtifacts}
	files, err := h.gather(ctx, turn, answer.Text)
	if lack := h.checkPictures(answer.Text); err == nil && lack != nil {
		lack.Partial = answer.Text
		return nil, lack
	}
	return files, err
}

// OfPage stores the artifacts of an answer that is no job's.
func OfPage(ctx context.Context, r *run.Run, conversationID string, turn browser.Turn, text string) ([]tasks.File, error) {
	h := &harvest{Manifest: artifact.Manifest{ConversationID: conversationID}, r: r}
	return h.gather(ctx, turn, text)
}

// checkPictures refuses an answer that lacks a picture which the server announced, or which is all its point.
func (h *harvest) checkPictures(text string) *hold.Error {
	saved := 0
	for _, file := range h.Files {
		if file.Kind == artifact.KindImage {
			saved++
		}
	}
	job, none := h.r.Job, h.pictures == 0 && len(h.Missing) == 0
	asked := job.RoundTool() == tasks.ToolImage
	excused := slices.ContainsFunc([]tasks.Code{tasks.CodeAnswerUnreadable, tasks.CodeWrongTool, tasks.CodeUsageLimit}, job.Attempt.Waives)
	switch {
	case saved >= max(h.pictures, 1), text != "" && (excused || h.pictures == 0 && !asked):
		return nil
	case h.r.Tabs.Snapshot.Blocker != nil:
		return hold.Of(h.r.Tabs.Snapshot.Blocker.Trouble())
	case none && asked:
		return hold.New(tasks.CodeToolFailed, "The app made no picture. Anything that it said instead is kept as the partial answer.")
	case none:
		return hold.Doubt(tasks.CodeAnswerMissing, "The prompt was sent, and the app shows a finished turn with nothing in it.")
	}
	return hold.Doubt(tasks.CodeAnswerUnreadable, "The answer has a picture, and the page has not given it up. cbq will load the conversation again.")
}

// gather stores what an answer holds, and last a manifest. What the page will not give up is listed there as
// missing, so that it never costs the answer's text.
func (h *harvest) gather(ctx context.Context, turn browser.Turn, markdown string) ([]tasks.File, error) {
	h.MessageID, h.CollectedAt = turn.MessageID, time.Now().UTC()
	h.Files, h.Links, h.Missing = []artifact.File{}, []artifact.Link{}, []artifact.Missing{}
	held, err := h.r.Tabs.Active.Holdings(ctx, turn, h.pictures)
	if h.note("", "links, images and downloads", err); err != nil {
		held = &browser.Holdings{}
	}
	if h.onlyFiles {
		if len(held.Images)+len(held.Downloads)+h.pictures == 0 && !h.r.Site.OffersFile(markdown) {
			return nil, nil
		}
		markdown, held.Links = "", nil
	}
	for i, code := range artifact.CodeBlocks(markdown) {
		file := artifact.File{Kind: artifact.KindCode, Label: code.Name, Language: code.Language}
		if err := h.put(ctx, file, h.Name(code.Name, fmt.Sprintf("code-block-%d.txt", i+1)), strings.NewReader(code.Text)); err != nil {
			return nil, err
		}
	}
	for i, image := range held.Images {
		h.note(artifact.KindImage, image.Label, h.image(ctx, i, image))
	}
	for range h.pictures - len(held.Images) {
		h.note(artifact.KindImage, "", errors.New("the page does not show it"))
	}
	for i, label := range held.Downloads {
		h.note(artifact.KindDownload, label, h.download(ctx, turn, i, label))
	}
	if err := h.links(ctx, held.Links); err != nil {
		return nil, err
	}

	encoded, err := json.MarshalIndent(h.Manifest, "", "  ")
	if err == nil {
		err = h.put(ctx, artifact.File{}, artifact.ManifestName, bytes.NewReader(append(encoded, '\n')))
	}
	files := make([]tasks.File, len(h.Files))
	for i, file := range h.Files {
		files[i] = file.File
	}
	return files, err
}

func (h *harvest) put(ctx context.Context, file artifact.File, name string, content io.Reader) (err error) {
	if file.File, err = h.r.Ledger.Put(ctx, name, content); err == nil {
		h.Files = append(h.Files, file)
	}
	return err
}

func (h *harvest) note(kind artifact.Kind, label string, err error) {
	if err != nil {
		h.Missing = append(h.Missing, artifact.Missing{Kind: kind, Label: label, Reason: err.Error()})
	}
}

func (h *harvest) image(ctx context.Context, index int, image browser.Image) error {
	content, err := h.r.Tabs.Active.ImageBytes(ctx, image)
	if err != nil {
		return err
	}
	format, isImage := strings.CutPrefix(http.DetectContentType(content), "image/")
	switch {
	case isImage:
	case bytes.Contains(content[:min(len(content), 1024)], []byte("<svg")):
		format = "svg"
	case bytes.Contains(content[:min(len(content), 32)], []byte("ftypavif")):
		format = "avif"
	default:
		return errors.New("what the page loaded for it is not an image")
	}
	name := h.Name("", fmt.Sprintf("image-%d.%s", index+1, format))
	return h.put(ctx, artifact.File{Kind: artifact.KindImage, Label: image.Label}, name, bytes.NewReader(content))
}

func (h *harvest) download(ctx context.Context, turn browser.Turn, index int, label string) error {
	return h.r.Tabs.Active.Download(ctx, turn, index, func(name string, content io.Reader) error {
		limited := http.MaxBytesReader(nil, io.NopCloser(content), maxArtifactBytes)
		err := h.put(ctx, artifact.File{Kind: artifact.KindDownload, Label: label}, h.Name(cmp.Or(name, label), fmt.Sprintf("download-%d", index+1)), limited)
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
			return fmt.Errorf("it is larger than the limit of %d MiB", maxArtifactBytes>>20)
		}
		return err
	})
}

func (h *harvest) links(ctx context.Context, links []browser.Link) error {
	var list strings.Builder
	for _, link := range links {
		if !slices.Contains(h.Links, artifact.Link(link)) {
			h.Links = append(h.Links, artifact.Link(link))
			fmt.Fprintf(&list, "%s\t%s\n", strings.Join(strings.Fields(link.URL), "%20"), strings.Join(strings.Fields(link.Text), " "))
		}
	}
	if len(h.Links) == 0 {
		return nil
	}
	return h.put(ctx, artifact.File{Kind: artifact.KindLinks}, h.Name("", "links.txt"), strings.NewReader(list.String()))
}
