package ledger

import (
	"cmp"
	"context"

	"cbq/internal/keys"
)

// Target says which conversation a job is for.
type Target struct {
	New   bool   // start one
	Alias string // the name to give it
	Name  string // an alias or an id that the ledger knows
	ID    string // the app's id, to be used if the ledger does not know Name
	URL   string // its address, which outranks Name and ID; for a new one, the project in which to start it
	Key   string `json:"-"` // the ledger's own name for it, which outranks Name
}

// lookUp returns the key of the conversation that the target names, or "".
func (t *tx) lookUp(target Target) (string, error) {
	if target.Key != "" {
		return target.Key, nil
	}
	target, _, err := t.locate(target)
	if err != nil {
		return "", err
	}
	key, err := t.Field(keys.Aliases, target.Name)
	if key != "" && target.URL == "" || err != nil {
		return key, err
	}
	return t.Field(keys.ConversationIDs, cmp.Or(target.ID, target.Name))
}

// target finds or enters the job's conversation, and gives the job that conversation's lane.
func (t *tx) target(r *Record, target Target) (*Conversation, error) {
	if target == (Target{}) {
		return nil, nil
	}
	var key, address string
	var err error
	if !target.New {
		address = target.URL
		if key, err = t.lookUp(target); err != nil {
			return nil, err
		}
	}
	if target, _, err = t.locate(target); err != nil {
		return nil, err
	}
	var c *Conversation
	switch {
	case key != "":
		if c, err = t.conversation(key); err == nil {
			err = t.checkSite(c, address)
		}
		if err != nil {
			return nil, err
		}
	case target.New || target.ID != "":
		c = &Conversation{Key: r.ID}
		c.ID, c.URL, c.CreatedAt = target.ID, target.URL, t.now
		if r.Pool != "" && target.New {
			c.Lane = PoolLane(r.Pool)
		} else if c.Lane, err = t.laneFor(r.Lane, target.URL); err != nil {
			return nil, err
		}
		t.conversations.add(c.Key, c)
		if target.New {
			c.FirstJob, r.Project = r.ID, target.URL
		} else {
			t.SetField(keys.ConversationIDs, c.ID, c.Key)
		}
	default:
		return nil, noSuchConversation(target.Name)
	}
	if r.Lane != "" && r.Lane != c.Lane {
		return nil, refuse("that conversation belongs to lane %q, not %q; leave the lane out", c.Lane, r.Lane)
	}
	if err := cmp.Or(keepTidy(c, r), t.name(c, target.Alias)); err != nil {
		return nil, err
	}
	r.ConversationKey, r.Lane, r.Alias, r.ConversationID = c.Key, c.Lane, c.Alias, c.ID
	r.ByAlias = c.Alias != "" && (target.Name == c.Alias || target.Key != "")
	return c, nil
}

func noSuchConversation(name string) error {
	return notFound("no conversation has the alias or id %q; cbq conversations lists them", name)
}

// name gives a conversation an alias. The alias of an abandoned conversation is free again.
func (t *tx) name(c *Conversation, alias string) error {
	if alias == "" || alias == c.Alias {
		return nil
	}
	if c.Alias != "" {
		return refuse("that conversation already has the alias %q", c.Alias)
	}
	owner, err := t.indexed(keys.Aliases, alias)
	if err != nil {
		return err
	}
	if owner != nil {
		if !owner.Abandoned {
			return refuse("the alias %q is taken; name it as the conversation to follow up, or choose another", alias)
		}
		owner.Alias = ""
	}
	c.Alias = alias
	t.SetField(keys.Aliases, alias, c.Key)
	return nil
}

// started reports whether one of the ledger's jobs started the conversation. One that was merely named
// in a follow-up, perhaps by a person who saw its id before the worker did, does not count.
func (t *tx) started(id string) (bool, error) {
	if removed, err := t.Field(keys.Removed, id); removed != "" || err != nil {
		return err == nil, err
	}
	c, err := t.indexed(keys.ConversationIDs, id)
	return c != nil && c.FirstJob != "", err
}

// Started reports whether one of the ledger's jobs started the conversation with this id.
func (l *Ledger) Started(ctx context.Context, id string) (bool, error) {
	return l.begin(ctx).started(id)
}

// indexed loads the conversation that has an alias or an id, or returns nil. index is the hash of the one or the other.
func (t *tx) indexed(index, name string) (*Conversation, error) {
	key, err := t.Field(index, name)
	if key == "" || err != nil {
		return nil, err
	}
	return t.conversation(key)
}
