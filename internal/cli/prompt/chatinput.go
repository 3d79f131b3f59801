package prompt

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"cbq/enqueue"
	"cbq/internal/cli/app"
	"cbq/internal/folder"
)

// lineSource gives the next line, or io.EOF.
type lineSource func(context.Context) (string, error)

// abandonable lets a context end the wait for a read, which nothing can interrupt.
func abandonable(ctx context.Context, read func() (string, error)) (string, error) {
	var line string
	done := make(chan error, 1)
	go func() {
		var err error
		line, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return line, err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

func pipedLines(r io.Reader) lineSource {
	lines := bufio.NewScanner(folder.Decoded(r))
	lines.Buffer(nil, enqueue.MaxPromptBytes+2)
	return func(ctx context.Context) (string, error) {
		return abandonable(ctx, func() (string, error) {
			switch {
			case lines.Scan():
				return lines.Text(), nil
			case errors.Is(lines.Err(), bufio.ErrTooLong):
				return "", app.Usagef("a line is longer than %d MiB", enqueue.MaxPromptBytes>>20)
			case lines.Err() != nil:
				return "", lines.Err()
			}
			return "", io.EOF
		})
	}
}

// editedLines reads the terminal with history and completion. Between lines the terminal is as it was.
func editedLines(commands []string) lineSource {
	keys := &keyboard{in: bufio.NewReader(os.Stdin)}
	editor := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{keys, os.Stdout}, "cbq> ")
	editor.AutoCompleteCallback = func(line string, pos int, key rune) (string, int, bool) {
		if key != '\t' {
			return "", 0, false
		}
		head := complete(line[:pos], commands)
		return head + line[pos:], len(head), true
	}
	return func(ctx context.Context) (string, error) {
		fd := int(os.Stdin.Fd())
		before, err := term.MakeRaw(fd)
		if err != nil {
			return "", err
		}
		defer func() { _ = term.Restore(fd, before) }() // a terminal that has gone needs no restoring
		if width, height, err := term.GetSize(int(os.Stdout.Fd())); err == nil && width > 0 {
			_ = editor.SetSize(width, height) // a failed write shows at the read
		}
		editor.SetBracketedPasteMode(true)
		defer editor.SetBracketedPasteMode(false)
		line, err := abandonable(ctx, editor.ReadLine)
		if err != nil {
			_, _ = os.Stdout.WriteString("\r\n")
			return "", err
		}
		return strings.NewReplacer(keys.pastes...).Replace(line), nil
	}
}

// complete extends a command as far as all that it could be agree, or the path after /attach.
func complete(typed string, commands []string) string {
	candidates := commands
	if path, is := strings.CutPrefix(typed, "/attach "); is {
		candidates = nil
		dir := path[:strings.LastIndexAny(path, `/`+string(os.PathSeparator))+1]
		entries, _ := os.ReadDir(dir + ".") // nothing to offer
		for _, entry := range entries {
			candidates = append(candidates, "/attach "+dir+app.Harmless(entry.Name())+map[bool]string{true: "/"}[entry.IsDir()])
		}
	}
	common := ""
	for _, candidate := range candidates {
		if !strings.HasPrefix(candidate, typed) {
			continue
		}
		if common == "" {
			common = candidate
		}
		for !strings.HasPrefix(candidate, common) {
			common = common[:len(common)-1]
		}
	}
	return max(typed, strings.ToValidUTF8(common, ""))
}

const (
	pasteStart, pasteEnd = "\x1b[200~", "\x1b[201~"
	clearLine            = "\x05\x15" // Ctrl-E, Ctrl-U
	// The editor holds 4,096 characters, so a longer paste must stand aside.
	longPaste = 200
)

// keyboard stands between the terminal and an editor of single lines. A paste of several lines
// reaches the editor as a short label, and Ctrl-C as an order to clear the line.
type keyboard struct {
	in      *bufio.Reader
	pending bytes.Buffer
	pastes  []string // label, text, label, text
}

func (k *keyboard) Read(p []byte) (int, error) {
	for k.pending.Len() == 0 {
		b, err := k.in.ReadByte()
		if err != nil {
			return 0, err
		}
		switch {
		case b == '\x03':
			k.pending.WriteString(clearLine)
		case b == pasteStart[0] && k.follows(pasteStart[1:]):
			if err := k.readPaste(); err != nil {
				return 0, err
			}
		default:
			k.pending.WriteByte(b)
		}
	}
	return k.pending.Read(p)
}

// follows consumes text if it comes next. It waits for a byte only while all before it have matched.
func (k *keyboard) follows(text string) bool {
	for n := 1; n <= len(text); n++ {
		if next, _ := k.in.Peek(n); string(next) != text[:n] {
			return false
		}
	}
	_, _ = k.in.Discard(len(text)) // they are in the buffer
	return true
}

func (k *keyboard) readPaste() error {
	var raw strings.Builder
	for !k.follows(pasteEnd) {
		b, err := k.in.ReadByte()
		if err != nil {
			return err
		}
		if raw.Len() <= 2*enqueue.MaxPromptBytes { // still over the limit, and refused, once line ends have shrunk
			raw.WriteByte(b)
		}
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(raw.String())
	if len(text) <= longPaste && !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r == 0x7f }) {
		k.pending.WriteString(text)
		return nil
	}
	label := fmt.Sprintf("[paste %d: %d lines]", len(k.pastes)/2+1, strings.Count(strings.TrimSuffix(text, "\n"), "\n")+1)
	k.pastes = append(k.pastes, label, text)
	k.pending.WriteString(label)
	return nil
}
