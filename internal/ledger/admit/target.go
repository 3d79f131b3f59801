package admit

import (
	"cmp"
	"slices"

	"cbq/internal/keys"
	"cbq/internal/ledger"
	"cbq/tasks"
)

// findTarget finds or enters the job's conversation, and gives the job that conversation's lane.
func findTarget(t *ledger.Tx, r *ledger.Record, target ledger.Target) (*ledger.Conversation, error) {
	if target == (ledger.Target{}) {
		return nil, nil
	}
	var key, address string
	var err error
	if !target.New {
		address = target.URL
		if key, err = t.LookUp(target); err != nil {
			return nil, err
		}
	}
	if target, _, err = t.Locate(target); err != nil {
		return nil, err
	}
	var c *ledger.Conversation
	switch {
	case key != "":
		if c, err = t.Conversation(key); err == nil {
			err = checkSite(t, c, address)
		}
		if err != nil {
			return nil, err
		}
	case target.New || target.ID != "":
		c = &ledger.Conversation{Key: r.ID}
		c.ID, c.URL, c.CreatedAt = target.ID, target.URL, t.Now
		if r.Pool != "" && target.New {
			c.Lane = ledger.PoolLane(r.Pool)
		} else if c.Lane, err = laneFor(t, r.Lane, target.URL); err != nil {
			return nil, err
		}
		t.Conversations.Add(c.Key, c)
		if target.New {
			c.FirstJob, r.Project = r.ID, target.URL
		} else {
			t.SetField(keys.ConversationIDs, c.ID, c.Key)
		}
	default:
		return nil, ledger.NoSuchConversation(target.Name)
	}
	if r.Lane != "" && r.Lane != c.Lane {
		return nil, ledger.Refuse("that conversation belongs to lane %q, not %q; leave the lane out", c.Lane, r.Lane)
	}
	if err := cmp.Or(keepTidy(c, r), SetAlias(t, c, target.Alias)); err != nil {
		return nil, err
	}
	r.ConversationKey, r.Lane, r.Alias, r.ConversationID = c.Key, c.Lane, c.Alias, c.ID
	r.ByAlias = c.Alias != "" && (target.Name == c.Alias || target.Key != "")
	return c, nil
}

// SetAlias gives a conversation an alias. The alias of an abandoned conversation is free again.
func SetAlias(t *ledger.Tx, c *ledger.Conversation, alias string) error {
	if alias == "" || alias == c.Alias {
		return nil
	}
	if c.Alias != "" {
		return ledger.Refuse("that conversation already has the alias %q", c.Alias)
	}
	owner, err := t.Indexed(keys.Aliases, alias)
	if err != nil {
		return err
	}
	if owner != nil {
		if !owner.Abandoned {
			return ledger.Refuse("the alias %q is taken; name it as the conversation to follow up, or choose another", alias)
		}
		owner.Alias = ""
	}
	c.Alias = alias
	t.SetField(keys.Aliases, alias, c.Key)
	return nil
}

// keepTidy gives a conversation its job's wish to stay out of the app's sidebar, or refuses one that it cannot meet.
func keepTidy(c *ledger.Conversation, r *ledger.Record) error {
	switch {
	case (r.Temporary || c.Temporary) && r.Tool == tasks.ToolResearch:
		return ledger.Refuse("the tool research cannot be used in a temporary chat")
	case c.FirstJob == r.ID:
		c.Temporary = r.Temporary
	case r.Temporary && !c.Temporary:
		return ledger.Refuse("that conversation is not a temporary chat, and cannot become one")
	case r.Archive && (c.Temporary || tasks.IsTabChat(c.ID)):
		return ledger.Refuse("that conversation lasts only while its tab does, so there is nothing to archive")
	case r.Archive && c.FirstJob == "":
		return ledger.Refuse("cbq archives only the conversations that it started")
	}
	r.Temporary = c.Temporary
	return nil
}

// laneFor chooses the lane of a conversation that the ledger does not have yet. asked and address may be empty.
func laneFor(t *ledger.Tx, asked, address string) (string, error) {
	if address == "" {
		return cmp.Or(asked, tasks.DefaultLane), nil
	}
	known, err := t.Sites()
	lanes := known.LanesOf(address)
	_, served := known.Lanes[asked]
	switch {
	case err != nil:
		return "", err
	case asked != "" && !served:
		return asked, nil
	case lanes == nil && asked == "" && known.SeveralApps():
		return "", known.NobodyServes(address)
	case lanes == nil, slices.Contains(lanes, cmp.Or(asked, tasks.DefaultLane)):
		return cmp.Or(asked, tasks.DefaultLane), nil
	case asked != "":
		return "", ledger.Refuse("%s is on the site of lanes %q, and lane %q has another; leave the lane out", address, lanes, asked)
	case len(lanes) > 1:
		return "", ledger.Refuse("lanes %q all serve the site of %s; name the one whose account has it", lanes, address)
	}
	return lanes[0], nil
}

// checkSite refuses an address on one lane's site for a conversation of another's.
func checkSite(t *ledger.Tx, c *ledger.Conversation, address string) error {
	if address == "" {
		return nil
	}
	known, err := t.Sites()
	lanes := known.LanesOf(address)
	if at, served := known.Lanes[c.Lane]; served && lanes != nil && !slices.Contains(lanes, c.Lane) {
		return ledger.Refuse("conversation %s belongs to lane %q, whose site is %s, and not to the site of %s", c.ID, c.Lane, at.Origin, address)
	}
	return err
}
