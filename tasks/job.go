package tasks

import (
	"encoding/json"
	"slices"
	"time"
)

// Proof says how cbq knows that an answer is finished.
type Proof string

// The kinds of proof.
const (
	// ProofStream means that the app's server said so, in its response to the page's send. The answer is the
	// model's own Markdown.
	ProofStream Proof = "stream"
	// ProofRecord means that the app's server said so, in the saved conversation that the page loaded. The
	// answer is the model's own Markdown.
	ProofRecord Proof = "record"
	// ProofDOM means that the server's word could not be read, and that a page which was freshly loaded, or
	// watched throughout, showed the turn complete for a steady window. The Markdown is rebuilt from the page.
	ProofDOM Proof = "dom"
)

// Job is what a user asked for, and what has become of it. Later releases may add fields.
type Job struct {
	ID     string `json:"id"`
	Key    string `json:"key"`
	Batch  string `json:"batch,omitempty"`
	Lane   string `json:"lane"`
	Kind   Kind   `json:"kind"`
	Action string `json:"action,omitempty" jsonschema:"which recovery, sync or page task this is"`

	Status  Status `json:"status"`
	Code    Code   `json:"code" jsonschema:"why the job is held, failed or ended; otherwise empty"`
	Message string `json:"message" jsonschema:"the same in a sentence"`
	Next    string `json:"next" jsonschema:"the command to run about it, if any"`

	MustAct bool `json:"must_act" jsonschema:"it is held, and the hold may stay until a person acts"`

	AgainOf    string `json:"again_of,omitempty" jsonschema:"the finished job that this one asks anew"`
	AskedAgain string `json:"asked_again,omitempty" jsonschema:"the job that asks this one anew"`

	ConversationID string `json:"conversation_id" jsonschema:"empty until the app has given a new chat its id"`
	Alias          string `json:"alias"`

	Prompt       string `json:"prompt,omitempty" jsonschema:"left out of listings"`
	PromptSHA256 string `json:"prompt_sha256"`
	Attachments  []File `json:"attachments,omitempty"`
	TimeoutMS    int64  `json:"timeout_ms,omitempty"`

	NeedsApproval bool        `json:"needs_approval,omitempty" jsonschema:"until it has been approved"`
	Amendments    []Amendment `json:"amendments,omitempty" jsonschema:"oldest first; left out of listings"`

	Answer        string          `json:"answer" jsonschema:"Markdown; empty unless the job is done"`
	PartialAnswer string          `json:"partial_answer,omitempty" jsonschema:"what there is of an interrupted or cancelled answer, or the last that did not fit the schema"`
	Proof         Proof           `json:"proof"`
	Note          string          `json:"note,omitempty" jsonschema:"why the answer was taken from the page, though the server sent it, or that it is a question and not the report"`
	Result        json.RawMessage `json:"result,omitempty" jsonschema:"the outcome of a job that is not a prompt"`

	Schema  json.RawMessage `json:"schema,omitempty" jsonschema:"the JSON Schema that the answer must fit; left out of listings"`
	Repairs int             `json:"repairs,omitempty" jsonschema:"how many follow-ups an answer that does not fit may get"`
	Data    json.RawMessage `json:"data,omitempty" jsonschema:"the JSON in the answer, which fits the schema; left out of listings"`

	Needs    []string `json:"needs,omitempty" jsonschema:"the ids of the jobs that must be done first"`
	WaitsFor string   `json:"waits_for,omitempty" jsonschema:"one of them that is not done yet"`

	// Artifacts are the answer's code blocks, links, images and downloads, with a manifest.json that
	// describes them. Pictures and downloads are always collected, and the rest if CollectArtifacts is set.
	Artifacts        []File `json:"artifacts,omitempty"`
	CollectArtifacts bool   `json:"collect_artifacts,omitempty"`

	Tool    string   `json:"tool,omitempty" jsonschema:"research, search or image, as the request gave it"`
	Sources []Source `json:"sources,omitempty" jsonschema:"the web pages that the answer cites, in its order; left out of listings"`

	ModelRequested string `json:"model_requested"`
	ModelSelected  string `json:"model_selected,omitempty" jsonschema:"as the picker was read back"`
	ModelObserved  string `json:"model_observed" jsonschema:"as the response stream named it"`
	EffortFallback bool   `json:"effort_fallback,omitempty" jsonschema:"the effort asked for was not on offer, and the nearest was used"`
	ModelMismatch  bool   `json:"model_mismatch,omitempty" jsonschema:"another model answered than the one that was selected"`

	// These are as the request gave them.
	StrictModel    bool       `json:"strict_model,omitempty"`
	ModelIfOffered bool       `json:"model_if_offered,omitempty"`
	AllowDowngrade bool       `json:"allow_downgrade,omitempty"`
	AutoRecover    bool       `json:"auto_recover,omitempty"`
	NewTab         bool       `json:"new_tab,omitempty"`
	Temporary      bool       `json:"temporary,omitempty" jsonschema:"its conversation is a temporary chat"`
	Archive        bool       `json:"archive,omitempty"`
	Pool           string     `json:"pool,omitempty" jsonschema:"until one of its lanes takes the job, Lane is \"pool:\" and this name"`
	NotBefore      *time.Time `json:"not_before,omitempty"`

	OutOfOrder bool `json:"out_of_order,omitempty" jsonschema:"a batch's step that was retried, or asked anew, after later steps of its conversation"`

	Incident   *Incident `json:"incident,omitempty"`
	SentPrompt string    `json:"sent_prompt,omitempty" jsonschema:"what was sent in the prompt's place: the prompt filled in, with its schema, or as a stage of recovery had it; left out of listings"`

	Rounds   []Round `json:"rounds"`
	Evidence []File  `json:"evidence,omitempty"`

	CreatedAt  time.Time  `json:"created_at"`
	UpdatedAt  time.Time  `json:"updated_at"`
	StartedAt  *time.Time `json:"started_at"`
	HeldAt     *time.Time `json:"held_at" jsonschema:"since when the job has had its present hold"`
	ResumeAt   *time.Time `json:"resume_at,omitempty" jsonschema:"when a hold for a limit or the lane's pace ends"`
	FinishedAt *time.Time `json:"finished_at"`
}

// OpenRound returns the round that is not settled yet, or nil. A job has at most one.
func (j *Job) OpenRound() *Round {
	if n := len(j.Rounds); n > 0 && j.Rounds[n-1].EndedAt == nil {
		return &j.Rounds[n-1]
	}
	return nil
}

// Sent reports whether the app has the job's prompt, or may have it.
func (j *Job) Sent() bool {
	return slices.ContainsFunc(j.Rounds, func(r Round) bool {
		return r.State != RoundPrepared && r.State != RoundAborted && r.State != RoundRejected
	})
}

// Uncertain reports whether nobody knows yet what became of the job's prompt.
func (j *Job) Uncertain() bool {
	r := j.OpenRound()
	return r != nil && r.State == RoundUncertain
}

// Round is one attempt to put a job's prompt into the page.
type Round struct {
	ID             string     `json:"id"`
	State          RoundState `json:"state"`
	Stage          Stage      `json:"stage,omitempty" jsonschema:"of recovery"`
	Repair         int        `json:"repair,omitempty" jsonschema:"which follow-up to an answer that did not fit the schema it is"`
	Code           Code       `json:"code,omitempty" jsonschema:"the failure that ended it"`
	Reason         string     `json:"reason,omitempty" jsonschema:"why it was aborted, rejected or is uncertain"`
	ConversationID string     `json:"conversation_id,omitempty" jsonschema:"never changes once set"`
	MessageID      string     `json:"message_id,omitempty" jsonschema:"the app's id for the prompt's turn"`
	AttestedBy     string     `json:"attested_by,omitempty" jsonschema:"message_id, testid_hash or unique_text_hash"`
	StartedAt      time.Time  `json:"started_at"`
	DispatchedAt   *time.Time `json:"dispatched_at,omitempty"`
	AcceptedAt     *time.Time `json:"accepted_at,omitempty"`
	EndedAt        *time.Time `json:"ended_at,omitempty"`
}

// Amendment is one replacement of a job's prompt.
type Amendment struct {
	At        time.Time `json:"at"`
	OldPrompt string    `json:"old_prompt"`
}

// File names content that is stored in the ledger.
type File struct {
	Name   string `json:"name"`
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
}

// Conversation is a thread in the app, or one that a queued job will start.
type Conversation struct {
	ID        string    `json:"id"` // empty until the app has given it one
	Alias     string    `json:"alias"`
	Lane      string    `json:"lane"`
	URL       string    `json:"url"`
	FirstJob  string    `json:"first_job"`           // the job that starts it; empty if it was started elsewhere
	ParentID  string    `json:"parent_id,omitempty"` // the conversation that cbq branched it from
	Turns     int       `json:"turns"`               // prompts in its transcript
	Abandoned bool      `json:"abandoned"`           // its first job ended before it came to exist
	Temporary bool      `json:"temporary,omitempty"` // the app does not save it
	Archived  bool      `json:"archived,omitempty"`  // cbq has archived it since its last job
	CreatedAt time.Time `json:"created_at"`
	UpdatedAt time.Time `json:"updated_at"`
}

// Event is one entry of the journal. It never holds a prompt or an answer.
type Event struct {
	Cursor  string    `json:"cursor,omitempty" jsonschema:"its place in the whole journal"`
	Time    time.Time `json:"time"`
	Type    string    `json:"type"`
	Lane    string    `json:"lane"`
	JobID   string    `json:"job_id,omitempty"`
	RoundID string    `json:"round_id,omitempty"`
	Status  Status    `json:"status,omitempty" jsonschema:"the job's, after the event"`
	Code    Code      `json:"code,omitempty"`
	Message string    `json:"message,omitempty"`

	ResumeAt *time.Time `json:"resume_at,omitempty" jsonschema:"when the limit that holds the job ends"`
}
