package ledger

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"cbq/internal/keys"
	"cbq/internal/ledger/step"
	"cbq/tasks"
)

// Wait is what keeps a pending job from starting. It is zero for any other job, and for one that is next.
type Wait struct {
	Behind *Record   // a job that must go first
	Until  time.Time // its own delay
	Paused bool      // its lane is
	Idle   bool      // no worker serves its lane
}

// Listed is a job in a list for people.
type Listed struct {
	Excerpt string // the start of its prompt
	Wait    Wait
}

// Describe says, for one page of jobs, how each prompt starts and what each pending job waits for.
func (l *Ledger) Describe(ctx context.Context, ids []string) (map[string]Listed, error) {
	records, err := l.records(ctx, ids)
	if err = errors.Join(err, l.fillExcerpts(ctx, records)); err != nil {
		return nil, err
	}
	firsts, err := l.firstsInConversations(ctx, records)
	needs, errNeeds := l.awaitedBy(ctx, records)
	err = cmp.Or(err, errNeeds)
	listed, lanes := map[string]Listed{}, map[string]Wait{}
	for _, r := range records {
		if _, known := lanes[r.Lane]; !known && r.Status == tasks.StatusPending && err == nil {
			lanes[r.Lane], err = l.laneWait(ctx, r.Lane)
		}
		listed[r.ID] = Listed{r.Prompt, r.wait(firsts[r.ConversationKey], needs[r.WaitsFor], lanes[r.Lane])}
	}
	return listed, err
}

// wait picks the cause that will last longest: a need, or one in the job's conversation, comes before one on its lane.
func (r *Record) wait(first, need *Record, lane Wait) Wait {
	if first != nil && first.Seq >= r.Seq {
		first = nil
	}
	switch {
	case r.Status != tasks.StatusPending:
		return Wait{}
	case need != nil:
		lane.Behind = need
	case first != nil && !first.ready():
		lane.Behind = first
	case r.Delayed && r.NotBefore.After(time.Now()):
		return Wait{Until: *r.NotBefore}
	case lane.Behind != nil && lane.Behind.ID == r.ID:
		lane.Behind = nil
	default:
		lane.Behind = cmp.Or(lane.Behind, first)
	}
	return lane
}

func (l *Ledger) laneWait(ctx context.Context, name string) (Wait, error) {
	lane, errLane := l.Lane(ctx, name)
	worker, errWorker := l.Worker(ctx, name)
	head, errHead := l.Head(ctx, name)
	return Wait{Behind: head, Paused: lane.Paused, Idle: worker == ""}, cmp.Or(errLane, errWorker, errHead)
}

// firstsInConversations reads the first unfinished job of each pending job's conversation.
func (l *Ledger) firstsInConversations(ctx context.Context, records []*Record) (map[string]*Record, error) {
	var names []string
	for _, r := range records {
		if r.Status == tasks.StatusPending && r.followsUp() && !slices.Contains(names, r.ConversationKey) {
			names = append(names, r.ConversationKey)
		}
	}
	ids, err := step.ReadEach(ctx, l.rdb, names, func(pipe redis.Pipeliner, key string) *redis.StringSliceCmd {
		return pipe.ZRange(ctx, keys.ConversationJobs(key), 0, 0)
	})
	if err != nil {
		return nil, err
	}
	found, err := l.records(ctx, slices.Concat(ids...))
	firsts := map[string]*Record{}
	for _, r := range found {
		firsts[r.ConversationKey] = r
	}
	return firsts, err
}
