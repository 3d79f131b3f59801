package daemon

import (
	"errors"
	"io"
	"os"
	"strings"
	"sync"
)

// logLimit is the size past which the log is set aside, in place of the one before.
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
	if err := h.rotate(); err != nil {
		return nil, err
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

// rotate sets a long log aside. It copies and empties the file, since that is also the daemon's standard error,
// where a crash is written.
func (h Home) rotate() error {
	if stat, err := os.Stat(h.LogFile()); err != nil || stat.Size() <= logLimit {
		return nil
	}
	log, err := os.Open(h.LogFile())
	if err != nil {
		return err
	}
	defer log.Close()
	old, err := os.OpenFile(h.LogFile()+".1", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(old, log)
	if err := errors.Join(err, old.Close()); err != nil {
		return err
	}
	return os.Truncate(h.LogFile(), 0)
}

// Rotating writes to log, which appends to the log file, and sets that aside between two writes when it is long.
func (h Home) Rotating(log io.Writer) io.Writer { return &rotating{home: h, log: log} }

type rotating struct {
	sync.Mutex
	home Home
	log  io.Writer
}

func (r *rotating) Write(line []byte) (int, error) {
	r.Lock()
	defer r.Unlock()
	_ = r.home.rotate() // the line matters more, and the next one tries again
	return r.log.Write(line)
}
