package ledger

import (
	"cmp"
	"context"

	"cbq/internal/keys"
)

// FindConversation reads the conversation that a target names.
func (l *Ledger) FindConversation(ctx context.Context, target Target) (*Conversation, error) {
	t := l.Begin(ctx)
	key, err := t.LookUp(target)
	if key == "" || err != nil {
		return nil, cmp.Or(err, NoSuchConversation(target.Name))
	}
	return t.Conversation(key)
}

// Target says which conversation a job is for.
type Target struct {
	New   bool   // start one
	Alias string // the name to give it
	Name  string // an alias or an id that the ledger knows
	ID    string // the app's id, to be used if the ledger does not know Name
	URL   string // its address, which outranks Name and ID; for a new one, the project in which to start it
	Key   string `json:"-"` // the ledger's own name for it, which outranks Name
}

// LookUp returns the key of the conversation that the target names, or "".
func (t *Tx) LookUp(target Target) (string, error) {
	if target.Key != "" {
		return target.Key, nil
	}
	target, _, err := t.Locate(target)
	if err != nil {
		return "", err
	}
	key, err := t.Field(keys.Aliases, target.Name)
	if key != "" && target.URL == "" || err != nil {
		return key, err
	}
	return t.Field(keys.ConversationIDs, cmp.Or(target.ID, target.Name))
}

// NoSuchConversation is the error for a name that no conversation has.
func NoSuchConversation(name string) error {
	return NotFound("no conversation has the alias or id %q; cbq conversations lists them", name)
}

// Started reports whether one of the ledger's jobs started the conversation. One that was merely named
// in a follow-up, perhaps by a person who saw its id before the worker did, does not count.
func (t *Tx) Started(id string) (bool, error) {
	if removed, err := t.Field(keys.Removed, id); removed != "" || err != nil {
		return err == nil, err
	}
	c, err := t.Indexed(keys.ConversationIDs, id)
	return c != nil && c.FirstJob != "", err
}

// Started reports whether one of the ledger's jobs started the conversation with this id.
func (l *Ledger) Started(ctx context.Context, id string) (bool, error) {
	return l.Begin(ctx).Started(id)
}

// Indexed loads the conversation that has an alias or an id, or returns nil. index is the hash of the one or the other.
func (t *Tx) Indexed(index, name string) (*Conversation, error) {
	key, err := t.Field(index, name)
	if key == "" || err != nil {
		return nil, err
	}
	return t.Conversation(key)
}
