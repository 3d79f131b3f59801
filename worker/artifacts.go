package worker

import (
	"bytes"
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
	"cbq/internal/ledger"
	"cbq/tasks"
)

// maxArtifactBytes limits one download, which Redis holds in memory.
const maxArtifactBytes = 200 << 20

// finish stores an answer with its pictures, of which the server has announced this many, and with its other
// artifacts if the job asks for them.
func (r *run) finish(ctx context.Context, answer ledger.Answer, turn browser.Turn, pictures int) error {
	if r.job.CollectArtifacts || pictures > 0 || answer.Text == "" {
		h := &harvest{Manifest: artifact.Manifest{JobID: r.job.ID, ConversationID: r.job.OpenRound().ConversationID}, r: r, pictures: pictures, onlyPictures: !r.job.CollectArtifacts}
		var err error
		if answer.Artifacts, err = h.gather(ctx, turn, answer.Text); err != nil {
			return err
		}
		if err := h.checkPictures(answer.Text); err != nil {
			return err
		}
	}
	return r.ledger.Finish(ctx, r.job, answer)
}

// checkPictures refuses an answer that has no text, unless all its pictures have been saved.
func (h *harvest) checkPictures(text string) error {
	saved := 0
	for _, file := range h.Files {
		if file.Kind == artifact.KindImage {
			saved++
		}
	}
	switch {
	case text != "" || saved >= max(h.pictures, 1):
		return nil
	case h.r.view.Blocker != nil:
		return h.r.view.Blocker.Trouble()
	case h.pictures == 0 && len(h.Missing) == 0:
		return doubtf(tasks.CodeAnswerMissing, "The prompt was sent, and the app shows a finished turn with nothing in it.")
	}
	return doubtf(tasks.CodeAnswerUnreadable, "The answer is a picture, and the page has not given it up. cbq will load the conversation again.")
}

// pageArtifacts stores the artifacts of a page's latest answer.
func (r *run) pageArtifacts(ctx context.Context, busy *run) (any, error) {
	args, err := arguments[struct{ Tab string }](r)
	if err != nil {
		return nil, err
	}
	var collect func() (any, error)
	collect = func() (any, error) {
		reading, err := r.latestAnswer(ctx)
		status := reading.Status
		switch {
		case err != nil:
			return nil, err
		case status.Latest == nil && status.View.Blocker != nil:
			return nil, status.View.Blocker.Trouble()
		case status.Generating || status.Phase == browser.PhaseGenerating:
			return nil, holdf(tasks.CodeTabBusy, "The app is still writing the answer.")
		case busy != nil && r.page == busy.page:
			return nil, laneBusy(busy.job)
		case reading.Unsure:
			r.conversation = &ledger.Conversation{Conversation: tasks.Conversation{ID: status.ConversationID, URL: status.URL}}
			return r.aside(ctx, busy, collect)
		case status.Latest == nil || status.Latest.Phase == browser.PhaseUnanswered || status.Latest.Phase == browser.PhaseError:
			return nil, holdf(tasks.CodeAnswerMissing, "The page shows no answer.")
		case status.Latest.Phase != browser.PhaseFinished:
			return nil, holdf(tasks.CodeAnswerInterrupted, "The latest answer did not come to its end, so its artifacts may not be whole.")
		}
		h := &harvest{Manifest: artifact.Manifest{ConversationID: status.ConversationID}, r: r}
		return h.gather(ctx, status.View.Last().Turn, reading.Answer)
	}
	return r.onPage(ctx, busy, args.Tab, collect)
}

// harvest is the artifacts of one answer as they are being stored.
type harvest struct {
	artifact.Manifest
	r            *run
	pictures     int // how many the page is to show
	onlyPictures bool
}

// gather stores what an answer holds, and last a manifest. What the page will not give up is listed there as
// missing, so that it never costs the answer's text.
func (h *harvest) gather(ctx context.Context, turn browser.Turn, markdown string) ([]tasks.File, error) {
	h.MessageID, h.CollectedAt = turn.MessageID, time.Now().UTC()
	h.Files, h.Links, h.Missing = []artifact.File{}, []artifact.Link{}, []artifact.Missing{}
	held, err := h.r.page.Holdings(ctx, turn, h.pictures)
	if h.note("", "links, images and downloads", err); err != nil {
		held = &browser.Holdings{}
	}
	if h.onlyPictures {
		markdown, held = "", &browser.Holdings{Images: held.Images}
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
	if file.File, err = h.r.ledger.Put(ctx, name, content); err == nil {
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
	content, err := h.r.page.ImageBytes(ctx, image)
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
	return h.r.page.Download(ctx, turn, index, func(name string, content io.Reader) error {
		if name == "" {
			name = label
		}
		limited := http.MaxBytesReader(nil, io.NopCloser(content), maxArtifactBytes)
		err := h.put(ctx, artifact.File{Kind: artifact.KindDownload, Label: label}, h.Name(name, fmt.Sprintf("download-%d", index+1)), limited)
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
