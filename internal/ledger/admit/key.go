package admit

import (
	"cbq/internal/ledger"
)

// firstUse returns the job that already has the key, provided that it asked for the same thing.
func firstUse(t *ledger.Tx, key string, use ledger.KeyUse) (string, error) {
	first, err := t.KeyUse(key)
	removed := first == nil && err == nil
	if removed {
		first, err = t.KeyUse(ledger.HashedKey(key))
	}
	if first == nil || err != nil {
		return "", err
	}
	other, err := Difference(t, *first, use, removed)
	switch {
	case err != nil:
		return "", err
	case other != "":
		return "", ledger.Refuse("the key %q belongs to job %s, which has a different %s", key, first.Job, other)
	}
	return first.Job, nil
}

// Difference names what a request has otherwise than the first use of its key, or is "".
func Difference(t *ledger.Tx, first, use ledger.KeyUse, hashed bool) (string, error) {
	target := use.Target
	if hashed {
		use = use.Hashed()
	}
	switch {
	case first.Kind != use.Kind:
		return "kind of job", nil
	case first.Prompt != use.Prompt:
		return "prompt", nil
	case first.Model != use.Model:
		return "model", nil
	case first.Tool != use.Tool:
		return "tool", nil
	case first.Schema != use.Schema:
		return "schema", nil
	case first.Inputs != use.Inputs:
		return "set of needs", nil
	case !first.SameFiles(use):
		return "set of attachments", nil
	case first.Target == use.Target:
		return "", nil
	case first.Target.New || target.New:
		return "conversation", nil
	}
	if thread, err := t.LookUp(target); thread == first.ConversationKey || err != nil {
		return "", err
	}
	return "conversation", nil
}
