package admit

import (
	"strconv"

	"cbq/internal/keys"
	"cbq/internal/ledger"
	"cbq/tasks"
)

// joinIncident makes a new job the one that works on its incident. If an earlier job has had the same task,
// and is still at it or has changed the conversation, it returns that job instead.
func joinIncident(t *ledger.Tx, r *ledger.Record, target ledger.Target) (string, error) {
	key := keys.Incident(r.Incident.ID)
	thread, err := t.LookUp(target)
	if err != nil {
		return "", err
	}
	fields := []string{"job"}
	for stage := r.Ladder.Stage; stage <= r.Ladder.Last; stage++ {
		fields = append(fields, strconv.Itoa(int(stage)))
	}
	for _, field := range fields {
		id, err := t.Field(key, field)
		if err != nil {
			return "", err
		}
		if id == "" {
			continue
		}
		earlier, err := t.Job(id)
		switch {
		case err != nil:
			return "", ledger.Refuse("incident %s is over; name a new one", r.Incident.ID)
		case field == "job" && (earlier.Over() || earlier.Status == tasks.StatusFailed):
		case earlier.Action == r.Action && earlier.ConversationKey == thread && (r.Prompt == "" || r.PromptSHA256 == earlier.PromptSHA256):
			return id, nil
		case field == "job":
			return "", ledger.Refuse("job %s is still working on incident %s", id, r.Incident.ID)
		default:
			return "", ledger.Refuse("stage %s of incident %s has run already, as job %s; name a new incident", field, r.Incident.ID, id)
		}
	}
	t.SetField(key, "job", r.ID)
	return "", nil
}

// admitUrgent refuses a recovery that could not start at once.
func admitUrgent(t *ledger.Tx, r *ledger.Record, c *ledger.Conversation) error {
	if c.ID == "" {
		return ledger.Refuse("that conversation has not been started, so it has nothing to recover")
	}
	head, err := t.Ledger.Head(t.Ctx, r.Lane)
	if err == nil && head != nil && head.OpenRound() != nil {
		err = ledger.Refuse("%s: job %s is using the tab, and its round is not settled. Nothing was touched; see cbq job %[2]s", tasks.CodeBrowserLaneBusy, head.ID)
	}
	return err
}
