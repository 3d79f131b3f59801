package inspect

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"cbq/internal/keys"
	"cbq/internal/ledger"
	"cbq/internal/ledger/step"
	"cbq/tasks"
)

// Listed is a job in a list for people.
type Listed struct {
	Excerpt string // the start of its prompt
	Wait    ledger.Wait
}

// Describe says, for one page of jobs, how each prompt starts and what each pending job waits for.
func (l View) Describe(ctx context.Context, ids []string) (map[string]Listed, error) {
	records, err := l.Records(ctx, ids)
	if err = errors.Join(err, l.fillExcerpts(ctx, records)); err != nil {
		return nil, err
	}
	firsts, err := l.firstsInConversations(ctx, records)
	needs, errNeeds := l.awaitedBy(ctx, records)
	err = cmp.Or(err, errNeeds)
	listed, lanes := map[string]Listed{}, map[string]ledger.Wait{}
	for _, r := range records {
		if _, known := lanes[r.Lane]; !known && r.Status == tasks.StatusPending && err == nil {
			lanes[r.Lane], err = l.LaneWait(ctx, r.Lane)
		}
		listed[r.ID] = Listed{r.Prompt, wait(r, firsts[r.ConversationKey], needs[r.WaitsFor], lanes[r.Lane])}
	}
	return listed, err
}

// wait picks the cause that will last longest: a need, or one in the job's conversation, comes before one on its lane.
func wait(r *ledger.Record, first, need *ledger.Record, lane ledger.Wait) ledger.Wait {
	if first != nil && first.Seq >= r.Seq {
		first = nil
	}
	switch {
	case r.Status != tasks.StatusPending:
		return ledger.Wait{}
	case need != nil:
		lane.Behind = need
	case first != nil && !first.Ready():
		lane.Behind = first
	case r.Delayed && r.NotBefore.After(time.Now()):
		return ledger.Wait{Until: *r.NotBefore}
	case lane.Behind != nil && lane.Behind.ID == r.ID:
		lane.Behind = nil
	default:
		lane.Behind = cmp.Or(lane.Behind, first)
	}
	return lane
}

// firstsInConversations reads the first unfinished job of each pending job's conversation.
func (l View) firstsInConversations(ctx context.Context, records []*ledger.Record) (map[string]*ledger.Record, error) {
	var names []string
	for _, r := range records {
		if r.Status == tasks.StatusPending && r.FollowsUp() && !slices.Contains(names, r.ConversationKey) {
			names = append(names, r.ConversationKey)
		}
	}
	ids, err := step.ReadEach(ctx, l.Redis, names, func(pipe redis.Pipeliner, key string) *redis.StringSliceCmd {
		return pipe.ZRange(ctx, keys.ConversationJobs(key), 0, 0)
	})
	if err != nil {
		return nil, err
	}
	found, err := l.Records(ctx, slices.Concat(ids...))
	firsts := map[string]*ledger.Record{}
	for _, r := range found {
		firsts[r.ConversationKey] = r
	}
	return firsts, err
}

// awaitedBy reads the jobs for which these wait, by id.
func (l View) awaitedBy(ctx context.Context, jobs []*ledger.Record) (map[string]*ledger.Record, error) {
	var ids []string
	for _, job := range jobs {
		if job.WaitsFor != "" {
			ids = append(ids, job.WaitsFor)
		}
	}
	found, err := l.Records(ctx, ids)
	needs := map[string]*ledger.Record{}
	for _, need := range found {
		needs[need.ID] = need
	}
	return needs, err
}
