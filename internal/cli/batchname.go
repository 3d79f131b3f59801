package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cbq/enqueue"
	"cbq/internal/redisconn"
	"cbq/internal/shellword"
)

func batchNameOf(path string) string {
	name := filepath.Base(path)
	return cmp.Or(strings.TrimSuffix(name, filepath.Ext(name)), name)
}

// realPath is the one name of a regular file, or "" for anything else.
func realPath(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	path, err := filepath.Abs(path)
	if err == nil {
		path, _ = filepath.EvalSymlinks(path) // a file that has been deleted has no name
	}
	return path
}

// batchOfFile returns the batch that remembers a file, or "". Of several it is the one named for the file.
func (a *app) batchOfFile(ctx context.Context, path string) (string, error) {
	names, err := a.client.BatchesOf(ctx, realPath(path))
	switch {
	case err != nil || len(names) == 0:
		return "", err
	case slices.Contains(names, batchNameOf(path)):
		return batchNameOf(path), nil
	case len(names) > 1:
		return "", usagef("%s has been run as the batches %q; name one with --batch", path, names)
	}
	return names[0], nil
}

// findBatch takes a batch's name, or its file.
func (a *app) findBatch(ctx context.Context, name string) (string, error) {
	if err := a.connectExisting(ctx); err != nil {
		return "", err
	}
	names, err := a.ledger.BatchNames(ctx)
	if err != nil || slices.Contains(names, name) {
		return name, err
	}
	if found, err := a.batchOfFile(ctx, name); found != "" || err != nil {
		return found, err
	}
	if !slices.Contains(names, batchNameOf(name)) {
		return "", usagef("no batch is called %q; the batches are %q", name, names)
	}
	batch, err := a.ledger.Batch(ctx, batchNameOf(name))
	if err != nil {
		return "", err
	}
	// A path that leads to no file may still be meant for another folder's.
	if filepath.IsAbs(batch.File) && (realPath(name) != "" || !strings.HasSuffix(batch.File, string(filepath.Separator)+filepath.Clean(name)) && batch.File != name) {
		return "", usagef("no batch was read from %s. Batch %q is the file %s; for that one give --batch %s", name, batchNameOf(name), batch.File, shellword.Quote(batchNameOf(name)))
	}
	return batchNameOf(name), nil
}

// explainOtherFile names the command for each thing that the file may be.
func (a *app) explainOtherFile(ctx context.Context, path, wanted string, other *enqueue.OtherFileError, fieldLike []string) error {
	names, err := a.ledger.BatchNames(ctx)
	if err != nil {
		return err
	}
	fresh := wanted
	if folder := filepath.Base(filepath.Dir(realPath(path))); slices.Contains(names, fresh) && realPath(path) != "" {
		fresh = strings.TrimLeft(folder+"-"+wanted, `-./\`)
	}
	for n := 2; slices.Contains(names, fresh); n++ {
		fresh = fmt.Sprint(wanted, "-", n)
	}
	again := withoutBatch(os.Args[1:])
	same := again
	if other.File == "" { // when it was queued, such columns were fields, and its rows are known by them
		for _, pair := range fieldLike {
			same += " --column " + shellword.Quote(pair)
		}
	}
	return usagef("%s: %w. Nothing was queued.\nIf it is the same file, moved or edited (rows that the batch has are not sent again):\n  %s --batch %s --replace\nIf it is another file (all its rows are sent):\n  %s --batch %s",
		path, other, same, shellword.Quote(other.Batch), again, shellword.Quote(fresh))
}

// withoutBatch spells a command line again, but for its --batch and any password.
func withoutBatch(args []string) string {
	words := []string{"cbq"}
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case arg == "--batch":
			i++
		case strings.HasPrefix(arg, "--batch="), arg == "--replace":
		case strings.HasPrefix(arg, "--redis="):
			words = append(words, "--redis", shellword.Quote(redisconn.Redact(strings.TrimPrefix(arg, "--redis="))))
		case i > 0 && args[i-1] == "--redis":
			words = append(words, shellword.Quote(redisconn.Redact(arg)))
		default:
			words = append(words, shellword.Quote(arg))
		}
	}
	return strings.Join(words, " ")
}
