package folder

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Why a file's content cannot be had as text.
var (
	ErrBinary   = errors.New("it is not text")
	ErrEncoding = errors.New(`this is not UTF-8 text; save it again with the encoding UTF-8, or from a spreadsheet as "CSV UTF-8" or .xlsx`)
)

// Decoded is a text as UTF-8, whichever byte order mark it was saved with.
func Decoded(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(encoding.Nop.NewDecoder()))
}

// ReadText reads a text file of at most so many bytes. Of a longer one it gives one byte more, unchecked.
func ReadText(path string, limit int) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(Decoded(file), int64(limit)+1))
	switch {
	case err != nil:
		return "", err
	case bytes.ContainsRune(text, 0) || bytes.HasPrefix(text, []byte("%PDF-")):
		return "", ErrBinary
	case len(text) > limit || utf8.Valid(text):
		return string(text), nil
	case strings.HasPrefix(http.DetectContentType(text), "text/"):
		return "", ErrEncoding
	}
	return "", ErrBinary
}
