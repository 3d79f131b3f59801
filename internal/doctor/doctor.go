// Package doctor looks for what would keep cbq from working, and names the cure for each. It sends no
// prompt, takes no lease and changes no page.
package doctor

import (
	"archive/zip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"
)

// Verdict is the outcome of one check.
type Verdict string

// The verdicts.
const (
	OK     Verdict = "ok"
	Unseen Verdict = "unseen" // it could not be checked, or not at this moment
	Warn   Verdict = "warn"   // prompts can be sent, but something is at risk or will not work
	Fail   Verdict = "fail"
)

// Finding is one check. It quotes no text of the page.
type Finding struct {
	Lane    string  `json:"lane,omitempty"`
	Check   string  `json:"check"`
	Verdict Verdict `json:"verdict"`
	Message string  `json:"message"`
	Cure    string  `json:"cure,omitempty"`
}

// Report gathers findings.
type Report struct {
	OK       bool      `json:"ok"` // nothing has failed
	Version  string    `json:"version"`
	Findings []Finding `json:"findings"`
	Bundle   string    `json:"bundle,omitempty"` // where the bundle was saved

	lane  string
	files map[string][]byte // for the bundle; nil if none is wanted
}

// New returns an empty report. With bundle it keeps an outline of each page that it checks.
func New(version string, bundle bool) *Report {
	r := &Report{OK: true, Version: version}
	if bundle {
		r.files = map[string][]byte{}
	}
	return r
}

// Lane makes later findings those of a lane.
func (r *Report) Lane(name string) { r.lane = name }

// Add records a finding. Its cure is empty only if nothing is wrong.
func (r *Report) Add(check string, verdict Verdict, cure, format string, args ...any) {
	r.Findings = append(r.Findings, Finding{r.lane, check, verdict, fmt.Sprintf(format, args...), cure})
	r.OK = r.OK && verdict != Fail
}

// Problems returns the findings that warn or fail.
func (r *Report) Problems() []Finding {
	return slices.DeleteFunc(append([]Finding{}, r.Findings...), func(f Finding) bool { return f.Verdict == OK || f.Verdict == Unseen })
}

// WriteBundle writes a zip file of the findings and the outlines.
func (r *Report) WriteBundle(w io.Writer) (err error) {
	if r.files["report.json"], err = json.MarshalIndent(r, "", "  "); err != nil {
		return err
	}
	archive := zip.NewWriter(w)
	for _, name := range slices.Sorted(maps.Keys(r.files)) {
		file, err := archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Deflate, Modified: time.Now()})
		if err == nil {
			_, err = file.Write(r.files[name])
		}
		if err != nil {
			return errors.Join(err, archive.Close())
		}
	}
	return archive.Close()
}
