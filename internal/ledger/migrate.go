package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"cbq/internal/keys"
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
	batches, other := l.BatchNames(ctx)
	err = cmp.Or(err, other)
	for i := 0; i < len(batches) && err == nil; i++ {
		err = l.indexBatch(ctx, batches[i])
	}
	if err == nil {
		err = l.migrationStep(ctx, func(t *tx) error {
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
func (l *Ledger) migrationStep(ctx context.Context, decide func(*tx) error) error {
	return l.step(ctx, "migrate", func(t *tx) error {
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
	return l.migrationStep(ctx, func(t *tx) error {
		if served != "" {
			return refuse("an earlier cbq still runs as a worker (%s). Stop it first, with cbq stop or as you started it; nothing is lost", served)
		}
		t.SetField(keys.Meta, "format", betweenFormats)
		for _, lane := range lanes {
			t.Write("UNLINK", keys.LaneOrder(lane))
		}
		return nil
	})
}

// liveWorker describes the worker that renews a lane's lease, or waits for a dead one's to run out.
func (l *Ledger) liveWorker(ctx context.Context, lane string) (string, error) {
	for before := time.Duration(1<<63 - 1); ; {
		left, err := l.rdb.PTTL(ctx, keys.LaneLease(lane)).Result()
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
	order, err := l.rdb.ZRange(ctx, keys.BatchOrder(name), 0, -1).Result()
	if err != nil {
		return err
	}
	for page := range slices.Chunk(order, pageSize) {
		err := l.migrationStep(ctx, func(t *tx) error {
			jobs, err := t.rowJobs(name, page)
			if err != nil {
				return err
			}
			batch, err := t.batches.get(t, name)
			if err != nil {
				return err
			}
			for _, job := range jobs {
				t.Write("ZADD", keys.BatchStatus(name, string(job.Status)), strconv.FormatInt(job.Seq, 10), job.ID)
				if batch.CreatedAt.IsZero() || job.CreatedAt.Before(batch.CreatedAt) {
					batch.CreatedAt = job.CreatedAt
				}
				if err := t.noteReached(job); err != nil {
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
