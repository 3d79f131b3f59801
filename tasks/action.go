package tasks

// Action is something other than a prompt that a lane's worker can be asked to do. A job stores its Name and,
// as JSON, its arguments and its result, so a name never changes.
type Action[Args, Result any] struct {
	Kind Kind
	Name string
}

// The actions.
var (
	RecoverQueue       = Action[RecoverQueueArgs, *QueueReport]{KindRecovery, "recover-queue"}
	RecoverInterrupted = Action[struct{}, *IdleReport]{KindRecovery, "recover-interrupted"}
	FinishBranch       = Action[JobArgs, *Incident]{KindRecovery, "finish-branch"}
	ResolveNotSent     = Action[JobArgs, *Verdict]{KindRecovery, "resolve-not-sent"}
	Sync               = Action[struct{}, *SyncReport]{KindSync, "sync"}
	ListModels         = Action[struct{}, Offer]{KindPage, "models"}
	SelectModel        = Action[ModelArgs, Choice]{KindPage, "select-model"}
	ListTools          = Action[struct{}, []string]{KindPage, "tools"} // those that the app's menu lists; it spends none
	Archive            = Action[struct{}, bool]{KindPage, "archive"}
	PageRead           = Action[PageReadArgs, *PageReading]{KindPage, "page-read"}
	PageArtifacts      = Action[TabArgs, []File]{KindPage, "page-artifacts"}
	PageWitnesses      = Action[TabArgs, *Witnesses]{KindPage, "page-witnesses"}
	PageSearch         = Action[SearchArgs, *SearchReport]{KindPage, "page-search"}
	PageStop           = Action[StopArgs, *StopReport]{KindPage, "page-stop"}
	PageDismiss        = Action[TabArgs, *DismissReport]{KindPage, "page-dismiss-blocker"}
)

// JobArgs names the job that an action is about.
type JobArgs struct {
	Job string `json:"job"`
}

// RecoverQueueArgs shapes a look at a lane's open rounds.
type RecoverQueueArgs struct {
	CatchUp bool `json:"catch_up"` // first compare the browser's notes of its sends with the ledger
}

// QueueReport is what that look found.
type QueueReport struct {
	Settled    []string `json:"settled"`    // jobs whose round was settled by this look
	Generating bool     `json:"generating"` // the head's answer is still being written
	InDoubt    []string `json:"in_doubt"`   // after catching up: jobs that were, or may have been, sent
	Lost       []string `json:"lost"`       // after catching up: sent jobs that the ledger no longer has
}

// IdleReport describes a conversation that can take a prompt.
type IdleReport struct {
	ConversationID   string `json:"conversation_id"`
	ComposerEditable bool   `json:"composer_editable"`
	AnswerFinished   bool   `json:"answer_finished"`
}

// Verdict says whether the page bore out a person's word that a prompt was not sent.
type Verdict struct {
	Believed bool `json:"believed"`
}

// SyncReport is the result of a sync.
type SyncReport struct {
	ConversationID string   `json:"conversation_id"`
	Title          string   `json:"title"`
	Turns          int      `json:"turns"`
	Added          int      `json:"added"`
	Replaced       int      `json:"replaced"`
	Whole          bool     `json:"whole"`
	Generating     bool     `json:"generating"` // the last turn is left out, since its answer is being written
	Settled        []string `json:"settled"`    // jobs whose round the sync settled
	SavedFile
}

// SavedFile says what became of a transcript's file.
type SavedFile struct {
	File  string `json:"file"`
	Stale string `json:"stale_file,omitempty"` // where a file that no longer matched was moved
	Error string `json:"file_error,omitempty"`
}
