package ledger

import (
	"slices"

	"cbq/internal/keys"
	"cbq/internal/ledger/packed"
)

// keyUse is what an idempotency key was first used for.
type keyUse struct {
	Job             string   `json:"job"`
	Kind            string   `json:"kind"`
	Prompt          string   `json:"prompt"`
	Model           string   `json:"model,omitempty"`
	Tool            string   `json:"tool,omitempty"`
	Files           []string `json:"files,omitempty"`
	Target          Target   `json:"target"`
	ConversationKey string   `json:"thread,omitempty"`

	Schema string `json:"schema,omitempty"` // a hash of it
	Inputs string `json:"inputs,omitempty"` // a hash of what the prompt takes from its needs

	// Of a batch's row:
	Variant   string `json:"variant,omitempty"`   // a hash of Row.Variant, if the row has an id
	Settings  string `json:"settings,omitempty"`  // as in Row
	Opener    string `json:"opener,omitempty"`    // the job of the row that starts its conversation and names it
	Withdrawn bool   `json:"withdrawn,omitempty"` // it left the file before it was sent
}

// use fills in the prompt's hash, and returns what the spec would use its key for.
func (s *Spec) use() keyUse {
	if s.Prompt != "" {
		s.PromptSHA256 = digest([]byte(s.Prompt))
	}
	use := keyUse{Job: s.ID, Kind: string(s.Kind) + s.Action, Prompt: s.PromptSHA256, Model: s.ModelRequested, Tool: s.Tool, Target: s.Target}
	for _, file := range s.Attachments {
		use.Files = append(use.Files, file.SHA256+" "+file.Name)
	}
	if s.Schema != nil {
		use.Schema = digest(s.Schema)[:24]
	}
	if s.Row == nil {
		use.Inputs = inputs(s.Prompt, s.NeedNames, s.NeedNames)
	} else {
		if use.Settings = s.Row.Settings; s.Row.ID != "" {
			use.Variant = digest([]byte(s.Row.Variant))[:12]
		}
	}
	return use
}

// keyUse reads what is stored under a key, or nil.
func (t *tx) keyUse(key string) (*keyUse, error) {
	return decodeField[*keyUse](t, keys.JobKeys, key, nil)
}

// firstUse returns the job that already has the key, provided that it asked for the same thing.
func (t *tx) firstUse(key string, use keyUse) (string, error) {
	first, err := t.keyUse(key)
	removed := first == nil && err == nil
	if removed {
		first, err = t.keyUse(hashedKey(key))
	}
	if first == nil || err != nil {
		return "", err
	}
	other, err := t.difference(*first, use, removed)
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
	case first.Tool != use.Tool:
		return "tool", nil
	case first.Schema != use.Schema:
		return "schema", nil
	case first.Inputs != use.Inputs:
		return "set of needs", nil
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

// hashedKey is the field under which the key of a removed job is kept. No key has a control character.
func hashedKey(key string) string { return "\x01" + digest([]byte(key)) }

// hashed is the use with nothing left that a person wrote. Equal requests give equal results.
func (u keyUse) hashed() keyUse {
	u.Files = slices.Clone(u.Files)
	for i, file := range u.Files {
		u.Files[i] = digest([]byte(file))
	}
	u.Target = Target{New: u.Target.New, Name: digest([]byte(packed.JSON(u.Target)))}
	return u
}
