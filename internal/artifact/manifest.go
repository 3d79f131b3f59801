// Package artifact names, describes and saves the files that an answer holds.
package artifact

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"time"
	"unicode"

	"cbq/tasks"
)

// ManifestName is the file that describes the others.
const ManifestName = "manifest.json"

// Kind says where in an answer a file came from.
type Kind string

// The kinds of artifact.
const (
	KindCode     Kind = "code"
	KindLinks    Kind = "links"
	KindImage    Kind = "image"
	KindDownload Kind = "download"
)

// Manifest describes the artifacts of one answer.
type Manifest struct {
	ConversationID string    `json:"conversation_id"`
	MessageID      string    `json:"message_id"` // of the prompt
	JobID          string    `json:"job_id,omitempty"`
	CollectedAt    time.Time `json:"collected_at"`
	Files          []File    `json:"files"`
	Links          []Link    `json:"links"`
	Missing        []Missing `json:"missing"`
}

// File is one artifact.
type File struct {
	tasks.File
	Kind     Kind   `json:"kind"`
	Label    string `json:"label,omitempty"` // what the page calls it
	Language string `json:"language,omitempty"`
}

// Link is a link or a citation.
type Link struct {
	Text     string `json:"text"`
	URL      string `json:"url"`
	Citation bool   `json:"citation"`
}

// Missing is something that the answer offers and that could not be had.
type Missing struct {
	Kind   Kind   `json:"kind,omitempty"`
	Label  string `json:"label"`
	Reason string `json:"reason"`
}

// Name turns a name from the page into a plain file name that no file of the manifest has, on any file system.
// If nothing is left of it, it uses the fallback.
func (m *Manifest) Name(wanted, fallback string) string {
	name := plainName(wanted)
	if name == "" {
		name = fallback
	}
	ext := path.Ext(name)
	stem := strings.TrimSuffix(name, ext)
	for n := 2; strings.EqualFold(name, ManifestName) || slices.ContainsFunc(m.Files, func(f File) bool { return strings.EqualFold(f.Name, name) }); n++ {
		name = fmt.Sprintf("%s-%d%s", stem, n, ext)
	}
	return name
}

const (
	maxStem = 120
	maxExt  = 16
)

// plainName keeps the last part of a path, without whatever a file system or a terminal would act on.
func plainName(name string) string {
	name = strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) || r == unicode.ReplacementChar || strings.ContainsRune(`<>:"|?*`, r) {
			return '_'
		}
		return r
	}, name[strings.LastIndexAny(name, `/\`)+1:])
	ext := path.Ext(name)
	if len(ext) > maxExt {
		ext = ""
	}
	stem := strings.TrimSuffix(name, ext)
	name = strings.TrimRight(strings.TrimLeft(strings.ToValidUTF8(stem[:min(len(stem), maxStem)], "")+ext, " -"), " .")

	device, _, _ := strings.Cut(strings.ToUpper(name), ".")
	if slices.Contains([]string{"CON", "PRN", "AUX", "NUL", "COM", "LPT"}, strings.TrimRight(device, "0123456789")) {
		return "_" + name // Windows takes these for devices
	}
	return name
}
