// Package privateredis runs the Redis that cbq uses when it is given none: one
// server per data directory, reachable only through a Unix socket there.
package privateredis

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// ErrNone means that the data directory holds no ledger.
var ErrNone = errors.New("no ledger in the data directory")

// Start makes sure that the data directory's server runs and has loaded its
// data, and returns its URL. The server outlives this process.
func Start(ctx context.Context, dataDir string) (url string, err error) {
	dir, err := serverDir(dataDir)
	if err == nil {
		url, err = start(ctx, dir)
	}
	if err != nil {
		return "", fmt.Errorf("start the private Redis: %w", err)
	}
	return url, nil
}

// Existing is Start for a directory in which a server has run before.
// For any other it returns ErrNone and creates nothing.
func Existing(ctx context.Context, dataDir string) (url string, err error) {
	dir, err := serverDir(dataDir)
	if err != nil {
		return "", err
	}
	// The second name is from before Redis 7.
	for _, name := range []string{"appendonlydir", "appendonly.aof"} {
		if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
			return Start(ctx, dataDir)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return "", fmt.Errorf("look for a ledger: %w", err)
		}
	}
	return "", ErrNone
}

// Stop shuts the server down, if it runs, and waits for it. The data stays.
func Stop(ctx context.Context, dataDir string) error {
	dir, err := serverDir(dataDir)
	if err != nil {
		return err
	}
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err := stop(ctx, dir); err != nil {
		return fmt.Errorf("stop the private Redis: %w", err)
	}
	return nil
}

func serverDir(dataDir string) (string, error) {
	if dataDir == "" {
		return "", errors.New("no data directory is set")
	}
	return filepath.Abs(filepath.Join(dataDir, "redis"))
}

// RemoveSnapshots deletes the server's files that it never reads and that may hold old data: a dump that
// somebody asked for, and what a crash left of one or of a rewrite.
func RemoveSnapshots(dataDir string) error {
	dir, err := serverDir(dataDir)
	if err != nil {
		return err
	}
	files, err := os.ReadDir(dir)
	for _, file := range files {
		if name := file.Name(); name == "dump.rdb" || strings.HasPrefix(name, "temp-") {
			if failed := os.Remove(filepath.Join(dir, name)); !errors.Is(failed, fs.ErrNotExist) {
				err = errors.Join(err, failed)
			}
		}
	}
	return err
}
