package ledger

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"

	"cbq/internal/keys"
	"cbq/tasks"
)

// Target says which conversation a job is for.
type Target struct {
	New   bool   // start one
	Alias string // the name to give it
	Name  string // an alias or an id that the ledger knows
	ID    string // the app's id, to be used if the ledger does not know Name
	URL   string // for a new one, the project in which to start it
	Key   string `json:"-"` // the ledger's own name for it, which outranks Name
}

// Spec asks for a job. Of Record it gives the request: ID, Key, Lane (may be empty), Kind, Prompt and so on.
type Spec struct {
	Record
	Target Target
	Row    *Row // its place in Record.Batch
}

// keyUse is what an idempotency key was first used for.
type keyUse struct {
	Job             string   `json:"job"`
	Kind            string   `json:"kind"`
	Prompt          string   `json:"prompt"`
	Model           string   `json:"model,omitempty"`
	Files           []string `json:"files,omitempty"`
	Target          Target   `json:"target"`
	ConversationKey string   `json:"thread,omitempty"`

	// Of a batch's row:
	Variant   string `json:"variant,omitempty"`   // a hash of Row.Variant, if the row has an id
	Opener    string `json:"opener,omitempty"`    // the job of the row that starts its conversation and names it
	Withdrawn bool   `json:"withdrawn,omitempty"` // it left the file before it was sent
}

// Add enters jobs in one step, all or none, and issues their tasks. It returns each job's id, which is
// that of an earlier job where the key has been used before.
func (l *Ledger) Add(ctx context.Context, specs ...Spec) ([]string, error) {
	ids, added, err := l.enter(ctx, specs)
	l.issueAll(ctx, added)
	return ids, err
}

func (l *Ledger) enter(ctx context.Context, specs []Spec) (ids []string, added []*Record, err error) {
	err = l.step(ctx, "add", func(t *tx) (err error) {
		if ids, err = t.addAll(specs); err != nil {
			return err
		}
		added = nil
		for i, spec := range specs {
			if ids[i] == spec.ID {
				added = append(added, t.jobByID[spec.ID].Record)
			}
		}
		if len(added) > 0 {
			t.create()
		}
		return nil
	})
	if err != nil {
		return nil, nil, err
	}
	return ids, added, nil
}

// addAll returns an id for each spec before the one that it refuses.
func (t *tx) addAll(specs []Spec) (ids []string, err error) {
	for _, spec := range specs {
		id, err := t.add(spec)
		if err != nil {
			return ids, err
		}
		ids = append(ids, id)
	}
	return ids, nil
}

// use fills in the prompt's hash, and returns what the spec would use its key for.
func (s *Spec) use() keyUse {
	if s.Prompt != "" {
		s.PromptSHA256 = digest([]byte(s.Prompt))
	}
	use := keyUse{Job: s.ID, Kind: string(s.Kind) + s.Action, Prompt: s.PromptSHA256, Model: s.ModelRequested, Target: s.Target}
	for _, file := range s.Attachments {
		use.Files = append(use.Files, file.SHA256+" "+file.Name)
	}
	if s.Row != nil && s.Row.ID != "" {
		use.Variant = digest([]byte(s.Row.Variant))[:12]
	}
	return use
}

func (t *tx) add(spec Spec) (string, error) {
	r, use := &spec.Record, spec.use()
	if r.Key != "" {
		if first, err := t.firstUse(r.Key, use); first != "" || err != nil {
			return first, err
		}
	}

	if r.Ladder != nil {
		if first, err := t.joinIncident(r, spec.Target); first != "" || err != nil {
			return first, err
		}
	}

	return r.ID, t.insert(r, spec.Target, use)
}

// insert enters a job that the ledger does not have.
func (t *tx) insert(r *Record, target Target, use keyUse) error {
	c, err := t.target(r, target)
	if err == nil && r.Urgent {
		err = t.admitUrgent(r, c)
	}
	if err != nil {
		return err
	}
	r.Lane = cmp.Or(r.Lane, tasks.DefaultLane)
	r.Status, r.CreatedAt, r.Rounds = cmp.Or(r.Status, tasks.StatusPending), t.now, []tasks.Round{}
	r.Delayed = r.NotBefore != nil && r.NotBefore.After(t.now)
	t.guard(keys.Job(r.ID), "rev", "")
	t.trackJob(&loadedJob{Record: r})
	t.journal(r, "job_enqueued", "")
	if r.Key != "" {
		use.ConversationKey = r.ConversationKey
		t.setField(keys.JobKeys, r.Key, encode(use))
	}
	if c != nil && c.Abandoned {
		return t.orphan(r, c)
	}
	return nil
}

// firstUse returns the job that already has the key, provided that it asked for the same thing.
func (t *tx) firstUse(key string, use keyUse) (string, error) {
	stored, removed, err := t.storedUse(key)
	if stored == "" || err != nil {
		return "", err
	}
	var first keyUse
	if err := json.Unmarshal([]byte(stored), &first); err != nil {
		return "", fmt.Errorf("decode a key: %w", err)
	}
	other, err := t.difference(first, use, removed)
	switch {
	case err != nil:
		return "", err
	case other != "":
		return "", refuse("the key %q belongs to job %s, which has a different %s", key, first.Job, other)
	}
	return first.Job, nil
}

// difference names what a request has otherwise than the first use of its key, or is "".
func (t *tx) difference(first, use keyUse, hashed bool) (string, error) {
	target := use.Target
	if hashed {
		use = use.hashed()
	}
	switch {
	case first.Kind != use.Kind:
		return "kind of job", nil
	case first.Prompt != use.Prompt:
		return "prompt", nil
	case first.Model != use.Model:
		return "model", nil
	case !slices.Equal(first.Files, use.Files):
		return "set of attachments", nil
	case first.Target == use.Target:
		return "", nil
	case first.Target.New || target.New:
		return "conversation", nil
	}
	if thread, err := t.lookUp(target); thread == first.ConversationKey || err != nil {
		return "", err
	}
	return "conversation", nil
}

// lookUp returns the key of the conversation that the target names, or "".
func (t *tx) lookUp(target Target) (string, error) {
	if target.Key != "" {
		return target.Key, nil
	}
	key, err := t.field(keys.Aliases, target.Name)
	if key != "" || err != nil {
		return key, err
	}
	return t.field(keys.ConversationIDs, cmp.Or(target.ID, target.Name))
}

// target finds or enters the job's conversation, and gives the job that conversation's lane.
func (t *tx) target(r *Record, target Target) (*Conversation, error) {
	if target == (Target{}) {
		return nil, nil
	}
	var key string
	var err error
	if !target.New {
		if key, err = t.lookUp(target); err != nil {
			return nil, err
		}
	}
	var c *Conversation
	switch {
	case key != "":
		if c, err = t.conversation(key); err != nil {
			return nil, err
		}
	case target.New || target.ID != "":
		c = &Conversation{Key: r.ID}
		c.ID, c.URL, c.Lane, c.CreatedAt = target.ID, target.URL, cmp.Or(r.Lane, tasks.DefaultLane), t.now
		if r.Pool != "" && target.New {
			c.Lane = PoolLane(r.Pool)
		}
		t.trackConversation(&loadedConversation{Conversation: c})
		if target.New {
			c.FirstJob, r.Project = r.ID, target.URL
		} else {
			t.setField(keys.ConversationIDs, c.ID, c.Key)
		}
	default:
		return nil, noSuchConversation(target.Name)
	}
	if r.Lane != "" && r.Lane != c.Lane {
		return nil, refuse("that conversation belongs to lane %q, not %q; leave the lane out", c.Lane, r.Lane)
	}
	if err := t.name(c, target.Alias); err != nil {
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
	key, err := t.field(keys.Aliases, alias)
	if err != nil {
		return err
	}
	if key != "" {
		owner, err := t.conversation(key)
		if err != nil {
			return err
		}
		if !owner.Abandoned {
			return refuse("the alias %q is taken; name it as the conversation to follow up, or choose another", alias)
		}
		owner.Alias = ""
	}
	c.Alias = alias
	t.setField(keys.Aliases, alias, c.Key)
	return nil
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
