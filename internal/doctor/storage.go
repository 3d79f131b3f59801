package doctor

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"cbq/internal/ledger/inspect"
)

// DataDir checks that the data directory can be written, or made, and is private. It leaves nothing behind.
func (r *Report) DataDir(dir string) {
	const check, elsewhere = "data directory", "Make it a folder that you can write, or name another with --data-dir."
	switch stat, err := tryFolder(dir); {
	case err != nil:
		r.Add(check, Fail, elsewhere, "%s cannot be written: %v.", dir, err)
	case stat == nil:
		r.Add(check, OK, "", "%s will be made when it is needed.", dir)
	case runtime.GOOS != "windows" && stat.Mode().Perm()&0o022 != 0:
		r.Add(check, Warn, "Run: chmod 700 "+dir, "Other users can write in %s, and so replace the dashboard's token.", dir)
	default:
		r.Add(check, OK, "", "%s can be written.", dir)
	}
}

// Transcripts checks this machine's transcript folder, and what the workers of the lanes say of theirs.
func (r *Report) Transcripts(dir string, lanes []*inspect.Survey) {
	const check = "transcripts"
	const cure = "Make it a folder that can be written, or name another with --transcript-dir. The ledger has every answer, and cbq export --rebuild writes the files."
	before := len(r.Findings)
	for _, lane := range lanes {
		if lane.TranscriptError != "" {
			r.Add(check, Warn, cure, "The transcript folder of lane %s, on %s, cannot be written: %s.", lane.Name, lane.Setup.Host, lane.TranscriptError)
		}
	}
	switch _, err := tryFolder(dir); {
	case len(r.Findings) > before:
	case err != nil:
		r.Add(check, Warn, cure, "The transcript folder %s cannot be written: %v.", dir, err)
	default:
		r.Add(check, OK, "", "%s can be written.", dir)
	}
}

// tryFolder writes in a folder or, if it has yet to be made, where it would be. It describes only one that exists.
func tryFolder(dir string) (fs.FileInfo, error) {
	stat, err := os.Stat(dir)
	switch _, errLink := os.Lstat(dir); {
	case errors.Is(errLink, fs.ErrNotExist) && dir != filepath.Dir(dir):
		_, err = tryFolder(filepath.Dir(dir))
		return nil, err
	case err == nil:
		err = tryWriting(dir)
	}
	return stat, cmp.Or(errors.Unwrap(err), err)
}

func tryWriting(dir string) error {
	file, err := os.CreateTemp(dir, ".cbq-doctor-")
	if err != nil {
		return err
	}
	_, err = file.WriteString("A full disk takes the file and refuses its content.")
	return cmp.Or(err, file.Close(), os.Remove(file.Name()))
}
