package standin

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"io"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/google/uuid"
)

// Attachment is an upload as the server received it.
type Attachment struct {
	// Name is what the app calls it, and Original what the page uploaded it as.
	Name, Original string
	Size           int64
	SHA256         string
	id             string
}

// Uploads returns every finished upload, sent or not.
func (a *App) Uploads() []Attachment { return listOf(a, &a.uploads) }

func (a *App) serveUpload(w http.ResponseWriter, r *http.Request) {
	options, query := a.currentOptions(), r.URL.Query()
	file := Attachment{id: "file-" + uuid.NewString(), Original: query.Get("name")}
	sum := sha256.New()
	size, err := io.Copy(sum, r.Body)
	if err != nil || !options.UploadGates[file.Original].pass(r.Context()) {
		return
	}
	if slices.Contains(options.RefuseFiles, file.Original) {
		writeJSON(w, http.StatusUnprocessableEntity, object{"detail": "Unable to upload " + file.Original})
		return
	}
	file.Size, file.SHA256 = size, hex.EncodeToString(sum.Sum(nil))
	a.update(func() {
		repeats := 0
		if options.RenameUploads {
			repeats++
		}
		for _, earlier := range a.uploads {
			if earlier.Original == file.Original {
				repeats++
			}
		}
		file.Name = file.Original
		if ext := path.Ext(file.Name); repeats > 0 && !query.Has("pasted") {
			file.Name = fmt.Sprintf("%s(%d)%s", strings.TrimSuffix(file.Name, ext), repeats, ext)
		}
		a.uploads = append(a.uploads, file)
	})
	writeJSON(w, http.StatusOK, object{"id": file.id, "name": file.Name})
}

// File is a generated image, or a download that an answer offers.
type File struct {
	// Name is an image's description, or a download's file name.
	Name string
	Data []byte
}

// FileLink returns the Markdown that offers the file of this name in Reply.Files.
func FileLink(name string) string {
	label := strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, "_", `\_`, "*", `\*`).Replace(name)
	return "[" + label + "](sandbox:/mnt/data/" + url.PathEscape(name) + ")"
}

// SampleImage returns a small PNG, a different one for each shade.
func SampleImage(shade uint8) []byte {
	var out bytes.Buffer
	picture := image.NewPaletted(image.Rect(0, 0, 256, 256), color.Palette{color.RGBA{shade, 140, 180, 255}})
	_ = png.Encode(&out, picture) // a valid image into a buffer
	return out.Bytes()
}

// image sends a generated image as a message of the image tool.
func (w *writer) image(file File) {
	NextMessage()(w)
	id := uuid.NewString()
	w.app.update(func() { w.app.content[id] = file.Data })
	part := object{
		"content_type": "image_asset_pointer", "asset_pointer": "sediment://" + id, "size_bytes": len(file.Data),
	}
	w.add(wireMessage(id, "tool", object{"content_type": "multimodal_text", "parts": []object{part}}, object{"image_gen_title": file.Name}))
	w.messages = append(w.messages, message{ID: id, Kind: "image", Text: file.Name})
}

// downloadKey is the place of an offered file in App.content.
func downloadKey(conversation, name string) string { return conversation + "/mnt/data/" + name }

func (a *App) serveDownloadLink(w http.ResponseWriter, r *http.Request) {
	if !authorised(w, r) {
		return
	}
	key := r.PathValue("id") + r.FormValue("sandbox_path")
	a.mu.Lock()
	_, found := a.content[key]
	a.mu.Unlock()
	if !found {
		writeJSON(w, http.StatusNotFound, object{"detail": "File not found"})
		return
	}
	writeJSON(w, http.StatusOK, object{"download_url": "/backend-api/estuary/content?id=" + url.QueryEscape(key)})
}

func serveFileLink(w http.ResponseWriter, r *http.Request) {
	if authorised(w, r) {
		writeJSON(w, http.StatusOK, object{"download_url": "/backend-api/estuary/content?id=" + url.QueryEscape(r.PathValue("file"))})
	}
}

func (a *App) serveContent(w http.ResponseWriter, r *http.Request) {
	id := r.FormValue("id")
	a.mu.Lock()
	data, found := a.content[id]
	a.mu.Unlock()
	if !found {
		http.NotFound(w, r)
		return
	}
	if _, name, offered := strings.Cut(id, "/mnt/data/"); offered {
		w.Header().Set("Content-Type", "application/octet-stream")
		w.Header().Set("Content-Disposition", "attachment; filename*=UTF-8''"+url.PathEscape(name))
	}
	_, _ = w.Write(data) // fails only when the page has gone
}
