package ledger

import (
	"regexp"
	"slices"
	"strings"

	"cbq/internal/keys"
	"cbq/internal/ledger/packed"
	"cbq/internal/ledger/slot"
	"cbq/tasks"
)

var versioned = regexp.MustCompile(`^batch\.\d+/`)

// RowKey is the key that all versions of the job's row share, or the job's own if it is in no batch.
func (r *Record) RowKey() string {
	if r.Batch == "" {
		return r.Key
	}
	return versioned.ReplaceAllLiteralString(r.Key, "batch/")
}

// Spec asks for a job. Of Record it gives the request: ID, Key, Lane (may be empty), Kind, Prompt and so on.
type Spec struct {
	Record
	Target Target
	Row    *Row // its place in Record.Batch
}

// KeyUse is what an idempotency key was first used for.
type KeyUse struct {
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
	Route     string `json:"route,omitempty"`     // as Route gives it, if the row has no id
	Opener    string `json:"opener,omitempty"`    // the job of the row that starts its conversation and names it
	Withdrawn bool   `json:"withdrawn,omitempty"` // it left the file before it was sent

	// Of a chain's step whose job has been removed:
	StopsChain bool `json:"stops_chain,omitempty"`
	Answered   bool `json:"answered,omitempty"`
}

// Route is a hash of where a row asks its prompt, and of which answers it needs. It is empty for the defaults.
func Route(newChat bool, lane, pool string, needs []string) string {
	if !newChat {
		lane, pool = "", ""
	} else if pool != "" || lane == tasks.DefaultLane {
		lane = ""
	}
	if lane+pool == "" && len(needs) == 0 {
		return ""
	}
	return Digest([]byte(packed.JSON(append([]string{lane, pool}, needs...))))[:12]
}

// Use fills in the prompt's hash, and returns what the spec would use its key for.
func (s *Spec) Use() KeyUse {
	if s.Prompt != "" {
		s.PromptSHA256 = Digest([]byte(s.Prompt))
	}
	use := KeyUse{Job: s.ID, Kind: string(s.Kind) + s.Action, Prompt: s.PromptSHA256, Model: s.ModelRequested, Tool: s.Tool, Target: s.Target}
	for _, file := range s.Attachments {
		use.Files = append(use.Files, file.SHA256+" "+file.Name)
	}
	if s.Schema != nil {
		use.Schema = Digest(s.Schema)[:24]
	}
	if s.Row == nil {
		use.Inputs = Inputs(s.Prompt, s.NeedNames, s.NeedNames)
	} else {
		if use.Settings = s.Row.Settings; s.Row.ID != "" {
			use.Variant = Digest([]byte(s.Row.Variant))[:12]
		} else {
			use.Route = Route(s.Target.New, s.Lane, s.Pool, s.NeedNames)
		}
	}
	return use
}

// SameFiles reports whether two uses have the same attachments, in any order.
func (u KeyUse) SameFiles(other KeyUse) bool {
	return slices.Equal(slices.Sorted(slices.Values(u.Files)), slices.Sorted(slices.Values(other.Files)))
}

// FileNames lists the attachments' names, sorted.
func (u KeyUse) FileNames() (names []string) {
	for _, file := range u.Files {
		_, name, _ := strings.Cut(file, " ")
		names = append(names, name)
	}
	slices.Sort(names)
	return names
}

// KeyUse reads what is stored under a key, or nil.
func (t *Tx) KeyUse(key string) (*KeyUse, error) {
	return DecodeField[*KeyUse](t, keys.JobKeys, key, nil)
}

// HashedKey is the field under which the key of a removed job is kept. No key has a control character.
func HashedKey(key string) string { return "\x01" + Digest([]byte(key)) }

// IsHashedKey reports whether HashedKey gave a field.
func IsHashedKey(field string) bool { return strings.HasPrefix(field, "\x01") }

// Hashed is the use with nothing left that a person wrote. Equal requests give equal results.
func (u KeyUse) Hashed() KeyUse {
	u.Files = slices.Clone(u.Files)
	for i, file := range u.Files {
		u.Files[i] = Digest([]byte(file))
	}
	u.Target = Target{New: u.Target.New, Name: Digest([]byte(packed.JSON(u.Target)))}
	return u
}

// Inputs names what a prompt takes from its needs, given what each need is known by. It is empty if that is nothing.
func Inputs(prompt string, names, knownBy []string) string {
	if len(names) == 0 {
		return ""
	}
	var used []string
	all := false
	_ = slot.Each(prompt, names, func(s slot.Slot) error { // a slot that is wrong is refused elsewhere
		if s.Need != slot.All {
			used = append(used, knownBy[s.Need])
		} else if !all {
			used, all = append(used, knownBy...), true
		}
		return nil
	})
	if used == nil {
		return ""
	}
	return Digest([]byte(packed.JSON(used)))[:24]
}

// RequestHash names a job that has a key by what it asks for, so that it is known again if it is lost and
// enqueued anew. It is empty for a job without a key.
func (r *Record) RequestHash() string {
	if r.Key == "" {
		return ""
	}
	return r.HashRequest(r.RowKey())
}

// HashRequest is RequestHash under a key that the job has yet to get.
func (r *Record) HashRequest(key string) string {
	parts := []string{key, r.PromptSHA256, r.ModelRequested}
	for _, file := range r.Attachments {
		parts = append(parts, file.SHA256)
	}
	if r.Tool != "" {
		parts = append(parts, r.Tool)
	}
	return Digest([]byte(packed.JSON(parts)))[:24]
}
