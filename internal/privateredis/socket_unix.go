//go:build unix

package privateredis

import (
	"bufio"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// maxSocketPath is the limit on macOS; Linux allows four bytes more.
const maxSocketPath = 103

var errLoading = errors.New("still loading its data")

// socketPath returns a name for the server's socket that is short enough to
// dial. The socket is always in dir; a long dir is reached through a link.
func socketPath(dir string) (string, error) {
	if direct := filepath.Join(dir, socketName); len(direct) <= maxSocketPath {
		return direct, nil
	}
	// Not os.TempDir, which may itself be too long.
	links := fmt.Sprintf("/tmp/cbq-%d", os.Geteuid())
	if err := os.Mkdir(links, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	info, err := os.Lstat(links)
	if err != nil {
		return "", err
	}
	stat, ok := info.Sys().(*syscall.Stat_t)
	if !ok || int(stat.Uid) != os.Geteuid() || !info.IsDir() || info.Mode().Perm() != 0o700 {
		return "", fmt.Errorf("%s is not a private directory of yours; remove it, or use a shorter --data-dir", links)
	}
	sum := sha256.Sum256([]byte(dir))
	link := filepath.Join(links, fmt.Sprintf("%x", sum[:12]))
	if err := os.Symlink(dir, link); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	return filepath.Join(link, socketName), nil
}

// send gives the server a one-word command, and returns nil if it says yes.
func send(ctx context.Context, socket, command string) error {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if err := conn.SetDeadline(time.Now().Add(silenceLimit)); err != nil {
		return err
	}
	if _, err := fmt.Fprintf(conn, "%s\r\n", command); err != nil {
		return err
	}
	reply, err := bufio.NewReader(conn).ReadString('\n')
	switch {
	case err != nil:
		return err
	case strings.HasPrefix(reply, "+"):
		return nil
	case strings.HasPrefix(reply, "-LOADING"):
		return errLoading
	default:
		return fmt.Errorf("%s: %s", command, strings.Trim(reply, "-\r\n"))
	}
}
