package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"cbq/internal/keys"
	"cbq/internal/ledger/packed"
	"cbq/internal/ledger/server"
)

// The stored format is oldFormat until a migration begins, and betweenFormats until it ends. An earlier
// release opens neither that nor the present one.
const (
	oldFormat      = "1"
	betweenFormats = "1-2"
)

// errMigrated means that another process has finished the migration.
var errMigrated = errors.New("the ledger has been migrated")

// migrate brings a ledger from oldFormat to format. It may be cut short, run again, and run in several processes
// at once, and so writes only through migrationStep.
func (l *Ledger) migrate(ctx context.Context) error {
	err := l.beginMigration(ctx)
	master, away := l.Server(ctx)
	err = cmp.Or(err, away)
	for _, kind := range oldHashes {
		if err == nil {
			err = server.Scan(ctx, master, kind.key(""), func(names []string) error { return l.convert(ctx, kind, names) })
		}
	}
	batches, other := l.BatchNames(ctx)
	err = cmp.Or(err, other)
	for i := 0; i < len(batches) && err == nil; i++ {
		err = l.indexBatch(ctx, batches[i])
	}
	if err == nil {
		err = l.migrationStep(ctx, func(t *Tx) error {
			t.SetField(keys.Meta, "format", format)
			return nil
		})
	}
	if err != nil && !errors.Is(err, errMigrated) {
		return fmt.Errorf("bring the ledger to format %s: %w", format, err)
	}
	return nil
}

// migrationStep takes a step only while the migration is unfinished.
func (l *Ledger) migrationStep(ctx context.Context, decide func(*Tx) error) error {
	return l.Step(ctx, "migrate", func(t *Tx) error {
		stored, err := t.Field(keys.Meta, "format")
		if err != nil {
			return err
		}
		if stored == format {
			return errMigrated
		}
		t.migrating = true
		return decide(t)
	})
}

// beginMigration refuses while a worker of the earlier release runs, since it would go on writing its format.
func (l *Ledger) beginMigration(ctx context.Context) error {
	lanes, err := l.Lanes(ctx)
	served := ""
	for i := 0; i < len(lanes) && served == "" && err == nil; i++ {
		served, err = l.liveWorker(ctx, lanes[i])
	}
	if err != nil {
		return err
	}
	return l.migrationStep(ctx, func(t *Tx) error {
		if served != "" {
			return Refuse("an earlier cbq still runs as a worker (%s). Stop it first, with cbq stop or as you started it; nothing is lost", served)
		}
		t.SetField(keys.Meta, "format", betweenFormats)
		drawn, err := t.Values([]string{keys.Sequence})
		if err != nil {
			return err
		} else if drawn[0] != "" {
			t.Delete(keys.Sequence)
		}
		t.startSequence(cmp.Or(drawn[0], "0"))
		for _, lane := range lanes {
			t.Write("UNLINK", keys.LaneOrder(lane))
		}
		return nil
	})
}

// startSequence makes the sequence a hash, unless it is one. An earlier release cannot draw from that, so a producer
// that is still running gets an error, and loses no job.
func (t *Tx) startSequence(last string) { t.Write("HSETNX", keys.Sequence, "last", last) }

// oldHash is a kind of thing that format 1 kept in a hash. store writes one as strings, the first of which takes its key.
type oldHash struct {
	key   func(string) string
	store func(t *Tx, name string, fields map[string]string) error
}

var oldHashes = []oldHash{
	{keys.Job, func(t *Tx, id string, fields map[string]string) error {
		job, err := decodeRecord(fields["seq"] + fields["doc"])
		if job == nil {
			return err
		}
		job.noteMustAct()
		long := Texts{Answer: fields["answer"], Partial: fields["partial"]}
		err = packed.Decode(fields["amendments"], &long.Amendments)
		t.Set(keys.Job(id), fields["seq"]+job.doc())
		t.Set(keys.Prompt(id), fields["prompt"])
		t.Set(keys.JobTexts(id), packed.Encode(long))
		t.expireControl(job)
		return err
	}},
	{keys.Conversation, func(t *Tx, key string, fields map[string]string) error {
		return errors.Join(repack[Conversation](t, keys.Conversation(key), fields["doc"]), repack[[]Entry](t, keys.Replaced(key), fields["replaced"]))
	}},
	{keys.Lane, func(t *Tx, name string, fields map[string]string) error {
		return repack[Lane](t, keys.Lane(name), fields["doc"])
	}},
	{keys.LaneTally, func(t *Tx, name string, fields map[string]string) error {
		tally := Tally{}
		for field, count := range fields {
			tally[field], _ = strconv.ParseInt(count, 10, 64) // only HINCRBY wrote them
		}
		t.Set(keys.LaneTally(name), packed.Encode(tally))
		return nil
	}},
}

func repack[T any](t *Tx, key, plain string) error {
	var value T
	err := packed.Decode(plain, &value)
	if plain != "" {
		t.Set(key, packed.Encode(&value))
	}
	return err
}

// convert turns those of the things that are still hashes into strings, a few in each step, since their texts may be long.
func (l *Ledger) convert(ctx context.Context, kind oldHash, names []string) (err error) {
	for page := range slices.Chunk(names, TextPage) {
		err = l.migrationStep(ctx, func(t *Tx) error {
			pipe, hashes := l.Redis.Pipeline(), map[string]*redis.MapStringStringCmd{}
			for _, name := range page {
				hashes[name] = pipe.HGetAll(ctx, kind.key(name))
			}
			_, _ = pipe.Exec(ctx) // each has its own error
			for name, hash := range hashes {
				fields, err := hash.Result()
				if len(fields) > 0 {
					t.GuardValue(kind.key(name), "")              // as a hash reads
					t.Guard(kind.key(name), "rev", fields["rev"]) // a program of the earlier release may still write
					err = kind.store(t, name, fields)
				}
				if err != nil && !redis.HasErrorPrefix(err, "WRONGTYPE") {
					return fmt.Errorf("%s: %w", kind.key(name), err)
				}
			}
			return nil
		})
		if err != nil {
			break
		}
	}
	return err
}

// liveWorker describes the worker that renews a lane's lease, or waits for a dead one's to run out.
func (l *Ledger) liveWorker(ctx context.Context, lane string) (string, error) {
	for before := time.Duration(1<<63 - 1); ; {
		left, err := l.Redis.PTTL(ctx, keys.LaneLease(lane)).Result()
		if err != nil || left < 0 {
			return "", err
		}
		if left > before {
			return l.Worker(ctx, lane)
		}
		before = left
		time.Sleep(100 * time.Millisecond)
	}
}

// indexBatch lists a batch's jobs by status, and notes how far their conversations have come. Such a batch
// remembers no file.
func (l *Ledger) indexBatch(ctx context.Context, name string) error {
	order, err := l.Redis.ZRange(ctx, keys.BatchOrder(name), 0, -1).Result()
	if err != nil {
		return err
	}
	for page := range slices.Chunk(order, PageSize) {
		err := l.migrationStep(ctx, func(t *Tx) error {
			jobs, err := t.RowJobs(name, page)
			if err = cmp.Or(err, t.ReadFields(keys.JobKeys, page)); err != nil {
				return err
			}
			batch, err := t.Batches.Get(t, name)
			if err != nil {
				return err
			}
			for _, job := range jobs {
				t.Write("ZADD", keys.BatchStatus(name, string(job.Status)), strconv.FormatInt(job.Seq, 10), job.ID)
				if batch.CreatedAt.IsZero() || job.CreatedAt.Before(batch.CreatedAt) {
					batch.CreatedAt = job.CreatedAt
				}
				if err := cmp.Or(t.noteReached(job), t.noteRoute(job)); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// noteRoute gives a row's key the route of its job.
func (t *Tx) noteRoute(job *Record) error {
	use, err := t.KeyUse(job.Key)
	if use != nil {
		if use.Route = Route(use.Target.New, job.Lane, job.Pool, nil); use.Route != "" {
			t.SetField(keys.JobKeys, job.Key, packed.Encode(use))
		}
	}
	return err
}
