package transcript

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/natefinch/atomic"

	"cbq/internal/artifact"
	"cbq/internal/ledger"
	"cbq/internal/ledger/forget"
)

// clockSlack allows for another machine's clock. A file that is newer than an erasure by more was made after it.
const clockSlack = time.Minute

// IncidentDir is the folder, under the transcript folder, for an incident's copy of its prompt.
func IncidentDir(dir, incident string) string {
	return filepath.Join(dir, "recovery", strings.ReplaceAll(incident, ":", "_"))
}

// Erase deletes the files that hold text which the ledger has forgotten or pruned since the folder last looked.
// Update does so too, so the folder of a worker on another machine follows.
func (f Folder) Erase(ctx context.Context) error {
	if _, err := os.Stat(f.Dir); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return f.inTurn(ctx, func(dir string) error { return f.erase(ctx, dir) })
}

// erasures are grouped by the id of their conversation.
type erasures map[string][]forget.Erasure

func (f Folder) erase(ctx context.Context, dir string) error {
	name, err := f.Ledger.Name(ctx)
	if err != nil {
		return err
	}
	cursorFile := filepath.Join(dir, ".erased-"+url.QueryEscape(name))
	stored, err := os.ReadFile(cursorFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	cursor, due := strings.TrimSpace(string(stored)), erasures{}
	for e, err := range forget.Erasures(ctx, f.Ledger, cursor) {
		for _, incident := range e.Incidents {
			err = errors.Join(err, os.RemoveAll(IncidentDir(dir, incident)))
		}
		if err != nil {
			return err
		}
		cursor, due[e.Conversation] = e.Cursor, append(due[e.Conversation], e)
	}
	if len(due) == 0 {
		return nil
	}
	delete(due, "")
	err = errors.Join(due.removeTranscripts(dir), due.removeSummaries(filepath.Join(dir, "compactions")), due.removeArtifacts(dir))
	for id := range due {
		err = errors.Join(err, f.rewrite(ctx, dir, id))
	}
	if err != nil {
		return err
	}
	return atomic.WriteFile(cursorFile, strings.NewReader(cursor))
}

// rewrite writes the file of a conversation anew, if the ledger still has any of it.
func (f Folder) rewrite(ctx context.Context, dir, id string) error {
	c, err := f.Ledger.FindConversation(ctx, ledger.Target{ID: id})
	if err == nil && c.Turns > 0 {
		_, err = f.update(ctx, dir, c)
	}
	if errors.Is(err, ledger.ErrNotFound) {
		return nil
	}
	return err
}

// since returns a conversation's erasures that came after a file was written.
func (due erasures) since(id string, file fs.DirEntry) []forget.Erasure {
	if len(due[id]) == 0 {
		return nil
	}
	info, err := file.Info()
	return slices.DeleteFunc(slices.Clone(due[id]), func(e forget.Erasure) bool {
		return err == nil && info.ModTime().After(e.At.Add(clockSlack))
	})
}

// transcriptName matches the names that cbq gives a conversation's transcript, its older copies and an unfinished one.
var transcriptName = regexp.MustCompile(`^(.+)\.md(?:\.stale-.*|\d+)?$`)

// removeTranscripts deletes those that may have erased text. One that is newer than the erasure has been edited since.
func (due erasures) removeTranscripts(dir string) error {
	return removeFiles(dir, func(file fs.DirEntry) bool {
		id, _ := url.QueryUnescape(transcriptName.ReplaceAllString(file.Name(), "$1"))
		info, err := file.Info()
		return transcriptName.MatchString(file.Name()) && slices.ContainsFunc(due[id], func(e forget.Erasure) bool {
			return err != nil || info.ModTime().After(e.Since.Add(-clockSlack))
		})
	})
}

func (due erasures) removeSummaries(dir string) error {
	return removeFiles(dir, func(file fs.DirEntry) bool {
		id, _ := url.QueryUnescape(file.Name()[:max(0, strings.LastIndex(file.Name(), "-"))])
		return len(due.since(id, file)) > 0
	})
}

func removeFiles(dir string, goes func(fs.DirEntry) bool) error {
	files, err := list(dir)
	for _, file := range files {
		if !file.IsDir() && goes(file) {
			err = errors.Join(err, os.Remove(filepath.Join(dir, file.Name())))
		}
	}
	return err
}

func (due erasures) removeArtifacts(dir string) (err error) {
	for id := range due {
		parent := filepath.Join(dir, artifact.Dir(id))
		answers, unread := list(parent)
		err = errors.Join(err, unread)
		for _, answer := range answers {
			var m artifact.Manifest
			content, _ := os.ReadFile(filepath.Join(parent, answer.Name(), artifact.ManifestName))
			_ = json.Unmarshal(content, &m) // without a manifest it may be of any turn
			if slices.ContainsFunc(due.since(id, answer), func(e forget.Erasure) bool {
				return e.Whole || m.JobID == "" && m.MessageID == "" || slices.Contains(e.Jobs, m.JobID) || m.MessageID != "" && slices.Contains(e.Messages, m.MessageID)
			}) {
				err = errors.Join(err, os.RemoveAll(filepath.Join(parent, answer.Name())))
			}
		}
		_ = os.Remove(parent) // unless it still has something
	}
	return err
}

func list(dir string) ([]fs.DirEntry, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return entries, err
}
