package ledger

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"cbq/internal/keys"
	"cbq/internal/redisconn"
	"cbq/tasks"
)

// traces describes where removed text may linger outside its own jobs and conversations.
type traces struct {
	pagesSince    time.Time       // other jobs' copies of the page from then on; zero for none
	tasksBefore   time.Time       // the results of one-off tasks, which quote the page
	journalBefore time.Time       // whole events; the later ones of removed jobs lose only their messages
	prompts       map[string]bool // drafts with these SHA-256s
}

// scrubField, of the ledger's own hash, holds the pagesSince of a Forget until its scrub is through.
const scrubField = "scrub"

// claimLimit is how long after Put a step may still be about to name the content.
const claimLimit = 10 * time.Minute

// scrub removes the traces, and then has Redis write its files anew. It can be repeated.
func (l *Ledger) scrub(ctx context.Context, what traces, removed *Removal) error {
	master, err := l.master(ctx)
	if err != nil {
		return fmt.Errorf("find the master: %w", err)
	}
	attached := map[string]bool{}
	for r, err := range l.Jobs(ctx, Filter{}) {
		if err == nil && !what.pagesSince.IsZero() && len(r.Evidence) > 0 && r.UpdatedAt.After(what.pagesSince) {
			err = l.scrubEvidence(ctx, r, what.prompts)
		}
		if err != nil && !errors.Is(err, ErrNotFound) {
			return err
		}
		if what.prompts[r.PromptSHA256] {
			removed.Copies = append(removed.Copies, r.ID)
		}
		for _, file := range r.Attachments {
			attached[file.SHA256] = true
		}
	}
	err = scan(ctx, master, keys.Job(""), func(ids []string) error { return l.scrubTasks(ctx, ids, what.tasksBefore) })
	if err == nil {
		err = scan(ctx, master, keys.Blob(""), func(shas []string) error {
			return l.scrubBlobs(ctx, slices.DeleteFunc(shas, func(sha string) bool { return attached[sha] }))
		})
	}
	if err == nil {
		err = l.rewriteJournal(ctx, what.journalBefore)
	}
	if err == nil {
		err = rewriteFiles(ctx, master)
		if _, refused := errors.AsType[redis.Error](err); refused {
			removed.OnDisk, err = true, nil
		}
	}
	if err == nil && !what.pagesSince.IsZero() {
		err = l.rdb.HDel(ctx, keys.Meta, scrubField).Err()
	}
	return err
}

// FinishRemoval does what a Forget that was cut short has left undone in Redis.
func (l *Ledger) FinishRemoval(ctx context.Context) error {
	owed, err := l.begin(ctx).field(keys.Meta, scrubField)
	if owed == "" || err != nil {
		return err
	}
	var what traces
	if err := json.Unmarshal([]byte(owed), &what.pagesSince); err != nil {
		return err
	}
	what.tasksBefore = time.Now()
	return l.scrub(ctx, what, &Removal{})
}

// scan visits, page by page, the rest of the name of each key that has a prefix.
func scan(ctx context.Context, master redis.UniversalClient, prefix string, visit func([]string) error) error {
	for cursor := uint64(0); ; {
		names, next, err := master.Scan(ctx, cursor, prefix+"*", 4*pageSize).Result()
		if err != nil {
			return fmt.Errorf("list keys: %w", err)
		}
		for i, name := range names {
			names[i] = strings.TrimPrefix(name, prefix)
		}
		if err := visit(names); err != nil || next == 0 {
			return err
		}
		cursor = next
	}
}

func (l *Ledger) scrubEvidence(ctx context.Context, r *Record, prompts map[string]bool) error {
	return l.step(ctx, "scrub", func(t *tx) error {
		job, err := t.job(r.ID)
		if err == nil {
			job.Evidence = slices.DeleteFunc(drafts(job.Evidence), func(draft tasks.File) bool { return prompts[draft.SHA256] })
		}
		return err
	})
}

var namedBlob = regexp.MustCompile(`"sha256":"([0-9a-f]{64})"`)

func (l *Ledger) scrubTasks(ctx context.Context, ids []string, before time.Time) error {
	records, err := l.records(ctx, ids)
	if err != nil {
		return err
	}
	return l.step(ctx, "scrub", func(t *tx) error {
		for _, r := range records {
			if !r.Control || r.FinishedAt == nil || r.FinishedAt.After(before) {
				continue
			}
			if err := t.removeJob(r); err != nil {
				return err
			}
			for _, found := range namedBlob.FindAllSubmatch(r.Result, -1) {
				t.dropBlob(string(found[1]))
			}
		}
		return nil
	})
}

// scrubBlobs deletes content that is only waiting to expire, such as the evidence of a hold that has cleared.
func (l *Ledger) scrubBlobs(ctx context.Context, shas []string) error {
	return l.step(ctx, "scrub", func(t *tx) error {
		for _, sha := range shas {
			left, err := l.rdb.TTL(ctx, keys.Blob(sha)).Result()
			if err != nil {
				return err
			}
			if left < 0 {
				continue
			}
			unclaimed, err := t.field(keys.Blob(sha), unclaimedField)
			if err != nil {
				return err
			}
			if awaited := unclaimed != "" || strings.HasPrefix(sha, stagingPrefix); !awaited || left < blobGrace-claimLimit {
				t.dropBlob(sha)
			}
		}
		return nil
	})
}

// rewriteFiles has Redis replace its append-only file, which holds every write ever made, and waits for that.
func rewriteFiles(ctx context.Context, master redis.UniversalClient) error {
	if err := master.Do(ctx, "SLOWLOG", "RESET").Err(); err != nil && !redisconn.Denied(err) { // it quotes commands
		return err
	}
	for asked := false; ; {
		info, err := master.InfoMap(ctx, "persistence").Result()
		state := info["Persistence"]
		switch {
		case err != nil, state["aof_enabled"] != "1":
			return err
		case state["aof_rewrite_in_progress"] == "1", state["aof_rewrite_scheduled"] == "1": // one that began earlier does not count
		case asked && state["aof_last_bgrewrite_status"] != "ok":
			return errors.New("the text is gone from the ledger, but Redis failed to rewrite its append-only file; its log says why")
		case asked:
			return nil
		default:
			err := master.BgRewriteAOF(ctx).Err()
			if asked = err == nil; !asked && !strings.Contains(err.Error(), "in progress") {
				return err
			}
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(10 * time.Millisecond):
		}
	}
}
