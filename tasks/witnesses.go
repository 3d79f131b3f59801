package tasks

// Witnesses is what the page and the record each give of one answer.
type Witnesses struct {
	Page       string `json:"page"`       // the Markdown that is rebuilt from the page
	Unreadable string `json:"unreadable"` // or why it cannot be
	Finished   bool   `json:"finished"`   // the page has the marks of a finished answer
	CodeBlocks int    `json:"code_blocks"`
	Tables     int    `json:"tables"` // like CodeBlocks, counted in the whole turn and not only in the answer's body

	Unmatched []string `json:"unmatched"` // the fields of page.thread that match nothing

	Recorded bool   `json:"recorded"` // the page loaded a record that has the answer, finished and understood
	Record   string `json:"record"`
}
