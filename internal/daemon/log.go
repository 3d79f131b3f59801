package daemon

import (
	"io"
	"os"
	"strings"
)

// logLimit is the size at which the next start sets the log aside, in place of the one before.
const logLimit = 10 << 20

// Log is the daemon's log, open for appending.
type Log struct {
	*os.File
	start int64
}

// OpenLog opens the log for a daemon that is about to start, and creates the data directory if need be.
func (h Home) OpenLog() (*Log, error) {
	if err := os.MkdirAll(string(h), 0o700); err != nil {
		return nil, err
	}
	if stat, err := os.Stat(h.LogFile()); err == nil && stat.Size() > logLimit {
		if err := os.Rename(h.LogFile(), h.LogFile()+".1"); err != nil {
			return nil, err
		}
	}
	file, err := os.OpenFile(h.LogFile(), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	start, err := file.Seek(0, io.SeekEnd)
	return &Log{file, start}, err
}

// LastWords returns the last line that was written since the log was opened, or "".
func (l *Log) LastWords() string {
	written, _ := io.ReadAll(io.NewSectionReader(l, l.start, logLimit)) // whatever can be had
	text := strings.TrimSpace(string(written))
	return text[strings.LastIndex(text, "\n")+1:]
}
