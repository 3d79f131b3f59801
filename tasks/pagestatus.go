package tasks

// Phase says in a word what a page is doing.
type Phase string

// The phases of a page.
const (
	PhaseAway        Phase = "away" // it shows no chat
	PhaseLoading     Phase = "loading"
	PhaseBlocked     Phase = "blocked"
	PhaseEmpty       Phase = "empty" // a new chat
	PhaseGenerating  Phase = "generating"
	PhaseUnanswered  Phase = "unanswered" // neither at work nor finished
	PhaseInterrupted Phase = "interrupted"
	PhaseError       Phase = "error"
	PhaseFinished    Phase = "finished" // by the server's word if that was heard, and else by the page's marks
)

// PageStatus is what a person would want to know of a page.
type PageStatus struct {
	Phase          Phase          `json:"phase"`
	Tab            string         `json:"tab"`
	URL            string         `json:"url"`
	Title          string         `json:"title"`
	ConversationID string         `json:"conversation_id"`
	Generating     bool           `json:"generating"`
	ModelSelection string         `json:"model_selection"`        // what the closed picker says
	ModelConfig    *Offer         `json:"model_config,omitempty"` // only if the picker was opened
	Composer       ComposerStatus `json:"composer"`
	Turns          int            `json:"turns"` // prompts that are mounted
	Latest         *AnswerStatus  `json:"latest"`
	Artifacts      ArtifactCounts `json:"artifacts"` // of the latest answer
	Blocker        *BlockerStatus `json:"blocker"`
	VoiceControls  []string       `json:"voice_controls"`
}

// ComposerStatus describes the composer.
type ComposerStatus struct {
	Present     bool     `json:"present"`
	Characters  int      `json:"characters"`
	Draft       string   `json:"draft"` // its start
	Attachments []string `json:"attachments"`
	SendEnabled bool     `json:"send_enabled"`
}

// AnswerStatus describes the latest exchange.
type AnswerStatus struct {
	Phase      Phase  `json:"phase"` // the page's, but for any blocker
	MessageID  string `json:"message_id"`
	Prompt     string `json:"prompt"` // its start
	Preview    string `json:"preview"`
	Characters int    `json:"characters"`
	Error      string `json:"error,omitempty"`
}

// ArtifactCounts counts what an answer holds besides prose.
type ArtifactCounts struct {
	CodeBlocks int `json:"code_blocks"`
	Links      int `json:"links"`
	Images     int `json:"images"`
	Downloads  int `json:"downloads"`
}

// BlockerStatus describes something that stands between cbq and the composer.
type BlockerStatus struct {
	Code     Code   `json:"code"`
	What     string `json:"what"`
	Text     string `json:"text"`
	Closable bool   `json:"closable"`
}
