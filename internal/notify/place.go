package notify

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/redis/go-redis/v9"

	"cbq/internal/keys"
	"cbq/tasks"
)

// place is how far a receiver has been told. It is saved only after a delivery, so a crash repeats a notice
// and loses none.
type place struct {
	Cursor string                  `json:"cursor"`
	New    bool                    `json:"new,omitempty"` // it has yet to hear of the holds that are older than it
	Told   map[string][]tasks.Code `json:"told"`          // by job, the holds that it has heard of

	Unchecked map[string]bool      `json:"unchecked"` // batches that may have finished
	Finished  map[string]time.Time `json:"finished"`  // batches that it has just heard of, and when they finished
}

// load reads the receiver's place. A new receiver starts at the journal's end.
func (c *courier) load(ctx context.Context) (*place, error) {
	p := &place{Told: map[string][]tasks.Code{}, Unchecked: map[string]bool{}, Finished: map[string]time.Time{}}
	stored, err := c.Ledger.Redis.Get(ctx, keys.Receiver(c.to.id)).Bytes()
	if err == nil {
		return p, json.Unmarshal(stored, p)
	}
	if !errors.Is(err, redis.Nil) {
		return nil, err
	}
	p.New = true
	if p.Cursor, err = c.Ledger.JournalEnd(ctx); err != nil {
		return nil, err
	}
	return p, c.Ledger.Redis.SetNX(ctx, keys.Receiver(c.to.id), p.encode(), 0).Err()
}

func (c *courier) save(ctx context.Context, p *place) error {
	// A worker that is being stopped has the most reason to record a delivery.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	return c.Ledger.Redis.Set(ctx, keys.Receiver(c.to.id), p.encode(), 0).Err()
}

func (p *place) encode() []byte {
	encoded, _ := json.Marshal(p) // it has nothing that JSON cannot hold
	return encoded
}
