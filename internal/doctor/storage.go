package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/redis/go-redis/v9"

	"cbq/internal/redisconn"
)

// DataDir checks that the data directory can be written, or made, and is private. It leaves nothing behind.
func (r *Report) DataDir(dir string) {
	const check, elsewhere = "data directory", "Make it a folder that you can write, or name another with --data-dir."
	nearest := dir
	stat, err := os.Stat(nearest)
	for errors.Is(err, fs.ErrNotExist) && nearest != filepath.Dir(nearest) {
		nearest = filepath.Dir(nearest)
		stat, err = os.Stat(nearest)
	}
	if err == nil {
		err = tryWriting(nearest)
	}
	switch {
	case err != nil:
		r.Add(check, Fail, elsewhere, "%s cannot be written: %v.", dir, cmp.Or(errors.Unwrap(err), err))
	case nearest != dir:
		r.Add(check, OK, "", "%s will be made when it is needed.", dir)
	case runtime.GOOS != "windows" && stat.Mode().Perm()&0o022 != 0:
		r.Add(check, Warn, "Run: chmod 700 "+dir, "Other users can write in %s, and so replace the dashboard's token.", dir)
	default:
		r.Add(check, OK, "", "%s can be written.", dir)
	}
}

func tryWriting(dir string) error {
	file, err := os.CreateTemp(dir, ".cbq-doctor-")
	if err != nil {
		return err
	}
	_, err = file.WriteString("A full disk takes the file and refuses its content.")
	return cmp.Or(err, file.Close(), os.Remove(file.Name()))
}

// Redis checks the version, role and settings of a Redis that answers.
func (r *Report) Redis(ctx context.Context, rdb redis.UniversalClient, name string) {
	info := rdb.InfoMap(ctx)
	version := info.Item("Server", "redis_version")
	var major, minor int
	_, err := fmt.Sscanf(version, "%d.%d", &major, &minor)
	_, cluster := rdb.(*redis.ClusterClient)
	switch {
	case err != nil:
		r.Add("redis", OK, "", "%s answers.", name)
	case info.Item("Replication", "role") == "slave" && !cluster:
		r.Add("redis", Fail, "Name its primary, or its Sentinels, with --redis.", "%s is a replica.", name)
	case major < 6 || major == 6 && minor < 2:
		r.Add("redis", Warn, "Upgrade to Redis 6.2 or later, or to Valkey.", "%s has version %s, on which cbq is not tested and cannot prune.", name, version)
	default:
		r.Add("redis", OK, "", "%s answers, and has version %s.", name, version)
	}
	warnings := redisconn.Warnings(ctx, rdb)
	for _, warning := range warnings {
		fault, cure, _ := strings.Cut(warning, ". ")
		r.Add("redis settings", Warn, cure, "%s.", fault)
	}
	if len(warnings) == 0 {
		r.Add("redis settings", OK, "", "It logs its writes to disk, and evicts nothing.")
	}
}
