package ledger

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"cbq/internal/keys"
	"cbq/internal/redisconn"
	"cbq/tasks"
)

// Commit is the browser's own note of one click on Send.
type Commit struct {
	Count          int64 // what Dispatch returned
	Job, Round     string
	ConversationID string // empty for a new chat that had no id yet
	NewChat        bool
	Baseline       Turn
}

// Behind reports whether the browser has made a click that the lane knows nothing of.
func (l Lane) Behind(latest Commit) bool {
	return latest.Count > l.Dispatches || latest.Count == l.Dispatches && latest.Round != l.LastDispatch
}

// CatchUp brings a lane level with the browser's notes, which come oldest first. Each job that was, or
// may have been, sent since the ledger's copy was made gets an uncertain round, so that only evidence or
// a person lets it go on. It returns those jobs, and the ids of sent jobs that the ledger has lost.
func (l *Ledger) CatchUp(ctx context.Context, name string, commits []Commit) (doubted, lost []string, err error) {
	err = l.step(ctx, "catch-up", func(t *tx) error {
		doubted, lost = nil, nil
		lane, err := t.lane(name)
		if err != nil || len(commits) == 0 || !lane.Behind(commits[len(commits)-1]) {
			return err
		}
		unknown := slices.DeleteFunc(slices.Clone(commits), func(c Commit) bool { return !lane.Behind(c) })
		if commits[0].Count > lane.Dispatches+1 {
			unnoted, err := t.unnoted(name, unknown)
			if err != nil {
				return err
			}
			unknown = append(unnoted, unknown...)
		}
		for _, commit := range unknown {
			job, err := t.job(commit.Job)
			switch {
			case errors.Is(err, ErrNotFound):
				lost = append(lost, commit.Job)
			case err != nil:
				return err
			case !job.Over():
				if err := t.adopt(job, name, commit); err != nil {
					return err
				}
				doubted = append(doubted, job.ID)
			}
		}
		doubted, lost = slices.Compact(doubted), slices.Compact(lost)
		latest := commits[len(commits)-1]
		lane.Dispatches, lane.LastDispatch = latest.Count, latest.Round
		t.journalLane(name, "ledger_caught_up", fmt.Sprintf("%d jobs in doubt; lost: %s", len(doubted), strings.Join(lost, " ")))
		return nil
	})
	return doubted, lost, err
}

// unnoted stands in for notes that the browser no longer has: any unfinished job ahead of the first
// noted one may have been sent.
func (t *tx) unnoted(lane string, noted []Commit) ([]Commit, error) {
	ids, err := t.l.rdb.ZRange(t.ctx, keys.LaneOrder(lane), 0, -1).Result()
	if i := slices.Index(ids, noted[0].Job); i >= 0 {
		ids = ids[:i]
	}
	commits := make([]Commit, len(ids))
	for i, id := range ids {
		commits[i] = Commit{Job: id, Round: NewID()}
	}
	return commits, err
}

func (t *tx) adopt(job *Record, lane string, commit Commit) error {
	const reason = "The browser sent this prompt, or may have, after the copy of Redis now in use was made."
	if IsPool(job.Lane) {
		if _, err := t.assign(job.Thread, lane); err != nil {
			return err
		}
	}
	if round := job.OpenRound(); round == nil || round.ID != commit.Round {
		if round != nil {
			round.EndedAt = &t.now
		}
		job.Rounds = append(job.Rounds, tasks.Round{ID: commit.Round, StartedAt: t.now})
		job.Attempt = Attempt{NewChat: commit.NewChat, Baseline: commit.Baseline}
	}
	round := job.OpenRound()
	round.State, round.Reason = tasks.RoundUncertain, reason
	if job.Attempt.NewChat {
		job.Attempt.Candidate = commit.ConversationID
	} else {
		round.ConversationID = commit.ConversationID
	}
	// The lost history took the job out of failed or parked by a route that the ledger no longer has.
	job.Status = tasks.StatusRunning
	return t.move(job, tasks.StatusNeedsRecovery, tasks.CodeSendUncertain, reason, "round_uncertain")
}

// ErrUnreplicated means that Redis has replicas and none confirmed the write in time.
var ErrUnreplicated = errors.New("no replica confirmed the write")

// Replicate returns once a replica has every write so far, or at once if Redis names no replica.
func (l *Ledger) Replicate(ctx context.Context) error {
	master, err := l.master(ctx)
	if err != nil {
		return fmt.Errorf("find the master: %w", err)
	}
	info, err := master.InfoMap(ctx, "replication").Result()
	if redisconn.Denied(err) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("count replicas: %w", err)
	}
	if info["Replication"]["connected_slaves"] == "0" {
		return nil
	}
	// WAIT covers the writes of its own connection, and replication keeps their order.
	pipe := master.Pipeline()
	pipe.Set(ctx, keys.Barrier, "", time.Minute)
	confirmed := pipe.Do(ctx, "WAIT", 1, 1000)
	if _, err := pipe.Exec(ctx); err != nil {
		return fmt.Errorf("wait for a replica: %w", err)
	}
	if n, _ := confirmed.Int(); n == 0 {
		return ErrUnreplicated
	}
	return nil
}
