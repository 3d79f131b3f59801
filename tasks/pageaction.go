package tasks

// TabArgs names a tab by the start of its id. Empty leaves the choice to the worker.
type TabArgs struct {
	Tab string `json:"tab"`
}

// PageReadArgs says what to read of a conversation besides its status.
type PageReadArgs struct {
	Answer     bool `json:"answer"`
	Screenshot bool `json:"screenshot"`
	// AsShown reads the tab that shows the page, if one does, and not a fresh one. Tab is the start of its id.
	AsShown bool   `json:"as_shown,omitempty"`
	Tab     string `json:"tab,omitempty"`
	// ListOpen reads no page, and only fills in Open.
	ListOpen bool `json:"list_open,omitempty"`
}

// PageReading is what the lane's browser showed of a conversation.
type PageReading struct {
	Status     PageStatus `json:"status"`
	Answer     string     `json:"answer"`
	Proof      Proof      `json:"proof"` // if the answer is finished
	Screenshot File       `json:"screenshot,omitzero"`

	Open map[string]string `json:"open,omitempty"` // the addresses of the conversations that tabs show, by id
}

// ModelArgs asks for a model, an effort or both.
type ModelArgs struct {
	Model  string `json:"model"`
	Strict bool   `json:"strict"` // take no nearest effort
}

// Option is a model or an effort in the picker.
type Option struct {
	Label    string `json:"label"`
	Disabled bool   `json:"disabled"`
}

// Offer is what the picker has, and what is selected in it.
type Offer struct {
	Label   string   `json:"label"` // of the closed picker
	Model   string   `json:"model"`
	Effort  string   `json:"effort"`
	Models  []Option `json:"models"`
	Efforts []Option `json:"efforts"`
}

// Choice is a selection in the picker, as it was read back.
type Choice struct {
	Label    string `json:"label"` // of the closed picker
	Model    string `json:"model"`
	Effort   string `json:"effort"`
	FellBack bool   `json:"effort_fallback"` // the effort is only the nearest to the one asked for
}

// StopArgs says which answer to stop.
type StopArgs struct {
	Tab string `json:"tab"`
	// Job was under way when the person asked. If it has ended since, they did not mean its successor.
	Job string `json:"job,omitempty"`
}

// StopReport says which was stopped.
type StopReport struct {
	Stopped        bool   `json:"stopped"`
	ConversationID string `json:"conversation_id"`
	JobID          string `json:"job_id"` // whose answer it was, if it was a job's
}

// DismissReport says what was closed, and what still blocks the page.
type DismissReport struct {
	Dismissed *BlockerStatus `json:"dismissed"`
	Remaining *BlockerStatus `json:"remaining"`
}

// SearchArgs is a search of the app's conversations.
type SearchArgs struct {
	Query   string `json:"query"`
	Scrolls int    `json:"scrolls"` // how often to load more results
	Open    string `json:"open"`    // the result to open: an index, or text of its title or id
}

// SearchReport is what it found.
type SearchReport struct {
	Query                      string         `json:"query"`
	Phase                      string         `json:"phase"`
	ResultCount                int            `json:"result_count"`
	Complete                   bool           `json:"complete"`
	HasMore                    bool           `json:"has_more"`
	Truncated                  bool           `json:"truncated"`
	Scrolls                    int            `json:"scrolls"`
	BottomConfirmations        int            `json:"bottom_confirmations"`
	BottomConfirmationTimedOut bool           `json:"bottom_confirmation_timed_out"`
	Results                    []SearchResult `json:"results"`
	Opened                     *SearchResult  `json:"opened"`
}

// SearchResult is one conversation that it found.
type SearchResult struct {
	Index          int    `json:"index"`
	Title          string `json:"title"`
	Snippet        string `json:"snippet"`
	ConversationID string `json:"conversation_id"`
	URL            string `json:"url"`
}
