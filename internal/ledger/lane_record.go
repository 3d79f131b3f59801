package ledger

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"cbq/internal/keys"
	"cbq/internal/lease"
	"cbq/internal/ledger/packed"
	"cbq/tasks"
)

// Drift counts the latest answers in a row that showed each sign of a site that has moved away from its profile. Such
// jobs are still done, so nothing else would tell of it until they no longer are.
type Drift struct {
	Proof   int    `json:"proof,omitempty"`    // the profile has a stream, and it could not be read
	Typing  int    `json:"typing,omitempty"`   // the prompt was not typed in the profile's way
	TypedBy string `json:"typed_by,omitempty"` // but in this one
}

// Signs are what one answer showed.
type Signs struct {
	// Witnessed means that the worker that stores the answer also typed its prompt, and so could have heard its stream.
	Witnessed bool
	NoStream  bool   // the profile has a stream, and the answer had to be proved otherwise
	TypedBy   string // the way of typing, if it was not the profile's
}

// Note takes in an answer. One that a successor collected can show drift, but cannot show its end.
func (d *Drift) Note(signs Signs) {
	switch {
	case signs.NoStream:
		d.Proof++
	case signs.Witnessed:
		d.Proof = 0
	}
	switch {
	case signs.TypedBy != "":
		d.Typing, d.TypedBy = d.Typing+1, signs.TypedBy
	case signs.Witnessed:
		d.Typing, d.TypedBy = 0, ""
	}
}

// Lane is what the ledger keeps about a lane apart from its jobs.
type Lane struct {
	Paused bool `json:"paused,omitempty"` // by an operator; a hold is a separate fact

	FailureCode tasks.Code `json:"failure_code,omitempty"`
	Failures    int        `json:"failures,omitempty"` // in a row, all with FailureCode

	Allowances map[string]Allowance `json:"allowances,omitempty"` // by tool

	Dispatches   int64  `json:"dispatches,omitempty"` // rounds that have reached dispatching
	LastDispatch string `json:"last_dispatch,omitempty"`

	ScratchTab string `json:"own_tab,omitempty"`   // a tab that cbq opened and has yet to close
	JobTab     string `json:"spare_tab,omitempty"` // the tab that cbq opened for jobs that ask for a new one

	Policy     Policy     `json:"policy,omitzero"`
	Comparison Comparison `json:"comparison,omitzero"`
	Drift      Drift      `json:"drift,omitzero"`

	TranscriptError string `json:"transcript_error,omitempty"` // why its worker cannot write transcript files

	Setup       Setup `json:"setup,omitzero"`
	BrowserAway bool  `json:"browser_away,omitempty"` // as its latest worker last found
}

// Setup is how a lane's latest worker reached its browser, so that a command on the same host can too.
type Setup struct {
	Host   string `json:"host"`
	CDP    string `json:"cdp"`
	WebURL string `json:"web_url,omitempty"`
	Site   string `json:"site,omitempty"`
	Digest string `json:"digest,omitempty"` // of the profile as that worker loaded it
}

// Lanes lists every lane that has had a job or a worker.
func (l *Ledger) Lanes(ctx context.Context) ([]string, error) { return l.members(ctx, keys.Lanes) }

// Lane reads a lane's own state.
func (l *Ledger) Lane(ctx context.Context, name string) (lane Lane, err error) {
	stored, err := l.Values(ctx, []string{name}, keys.Lane)
	if err == nil {
		err = packed.Decode(stored[0], &lane)
	}
	return lane, err
}

// Count returns how many of a lane's jobs have a status.
func (l *Ledger) Count(ctx context.Context, lane string, status tasks.Status) (int64, error) {
	return l.Redis.ZCard(ctx, keys.LaneStatus(lane, string(status))).Result()
}

// Worker describes whoever serves a lane, or returns "" if nobody does.
func (l *Ledger) Worker(ctx context.Context, lane string) (string, error) {
	if IsPool(lane) {
		return l.poolWorker(ctx, lane)
	}
	value, err := l.Redis.Get(ctx, keys.LaneLease(lane)).Result()
	if errors.Is(err, redis.Nil) {
		return "", nil
	}
	return lease.Describe(value), err
}

// Lane loads a lane's own state, to be read or changed.
func (t *Tx) Lane(name string) (*Lane, error) { return t.lanes.Get(t, name) }

// Allowance is what remains of a tool's ration, as the app last told a lane.
type Allowance struct {
	Remaining  int       `json:"remaining"`
	ResetAt    time.Time `json:"reset_at,omitzero"`
	Guessed    bool      `json:"guessed,omitempty"` // the app named no time, and ResetAt is when cbq tries again
	ReportedAt time.Time `json:"reported_at"`
}

// UsedUp reports whether the tool's jobs must wait.
func (a Allowance) UsedUp() bool { return a.Remaining <= 0 && time.Now().Before(a.ResetAt) }

// Policy is how a lane orders and paces its jobs. It stays with the lane until it is changed.
type Policy struct {
	ByConversation bool          `json:"by_conversation,omitempty"` // a job's own trouble holds only its conversation
	Pool           string        `json:"pool,omitempty"`
	MinGap         time.Duration `json:"min_gap,omitempty"` // between two sends
	Budget         int           `json:"budget,omitempty"`  // sends in any one Period
	Period         time.Duration `json:"period,omitempty"`
}

// String spells the policy as the worker's flags do.
func (p Policy) String() string {
	text := map[bool]string{false: "order strict", true: "order conversation"}[p.ByConversation]
	if p.Pool != "" {
		text += ", pool " + p.Pool
	}
	if p.MinGap > 0 {
		text += fmt.Sprint(", min-gap ", p.MinGap)
	}
	if p.Budget > 0 {
		text += fmt.Sprint(", budget ", p.Budget, "/", p.Period)
	}
	return text
}

// NextSend returns the earliest time at which a lane's policy allows a send.
func (l *Ledger) NextSend(ctx context.Context, name string, policy Policy) (next time.Time, err error) {
	for _, rule := range []struct {
		sends int
		span  time.Duration
	}{{1, policy.MinGap}, {policy.Budget, policy.Period}} {
		if rule.span == 0 {
			continue
		}
		at, err := l.Redis.LIndex(ctx, keys.LaneSends(name), int64(rule.sends-1)).Int64()
		if err != nil && !errors.Is(err, redis.Nil) {
			return next, fmt.Errorf("read a lane's pace: %w", err)
		}
		if free := time.UnixMicro(at).Add(rule.span); free.After(next) {
			next = free
		}
	}
	return next, nil
}

// PoolPrefix starts the name under which a pool's jobs wait for a lane. No lane's name has a colon.
const PoolPrefix = "pool:"

// PoolLane is the lane of a job that waits in a pool.
func PoolLane(pool string) string { return PoolPrefix + pool }

// IsPool reports whether a job's lane is still a pool.
func IsPool(lane string) bool { return strings.HasPrefix(lane, PoolPrefix) }

// PoolLanes reads the lanes that draw from a pool.
func (l *Ledger) PoolLanes(ctx context.Context, pool string) (names []string, lanes map[string]*Lane, err error) {
	t := l.Begin(ctx)
	names, err = l.Lanes(ctx)
	if err = errors.Join(err, t.lanes.Load(t, names...)); err != nil {
		return nil, nil, err
	}
	return slices.DeleteFunc(names, func(name string) bool { return t.lanes.ByName[name].Policy.Pool != pool }), t.lanes.ByName, nil
}

// poolWorker describes a worker of any lane in the pool, or returns "".
func (l *Ledger) poolWorker(ctx context.Context, poolLane string) (worker string, err error) {
	names, _, err := l.PoolLanes(ctx, strings.TrimPrefix(poolLane, PoolPrefix))
	for i := 0; i < len(names) && worker == "" && err == nil; i++ {
		worker, err = l.Worker(ctx, names[i])
	}
	return worker, err
}

// Comparison says when the browser of a pool's lane was last compared with the ledger. Only its browser
// knows what a lane has sent, so until then the pool may hold jobs that were sent.
type Comparison struct {
	Epoch  string `json:"epoch,omitempty"`
	Failed string `json:"failed,omitempty"` // an epoch in which the browser could not be read
	Owed   bool   `json:"owed,omitempty"`   // another browser has since shown that writes were lost

	Since time.Time `json:"since,omitzero"` // of the pool itself: when a lane first met Epoch
}

// Commit is the browser's own note of one click on Send.
type Commit struct {
	Count          int64    `json:"-"` // what Dispatch returned
	Job            string   `json:"job"`
	Request        string   `json:"-"` // the job's RequestHash
	Round          string   `json:"round"`
	ConversationID string   `json:"conversation,omitempty"` // empty for a new chat that had no id yet
	NewChat        bool     `json:"new_chat,omitempty"`
	Baseline       Turn     `json:"baseline,omitzero"`
	Peers          []string `json:"-"` // the other lanes of the lane's pool
}

// Behind reports whether the browser has made a click that the lane knows nothing of.
func (l Lane) Behind(latest Commit) bool {
	return latest.Count > l.Dispatches || latest.Count > 0 && latest.Count == l.Dispatches && latest.Round != l.LastDispatch
}
