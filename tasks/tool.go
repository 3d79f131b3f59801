package tasks

// The app's tools, one of which a job may ask for. A site's profile says which it has, and how each is switched on.
const (
	ToolResearch = "research"
	ToolSearch   = "search"
	ToolImage    = "image"
)

// Tools lists them.
func Tools() []string { return []string{ToolResearch, ToolSearch, ToolImage} }

// Source is a web page that an answer cites.
type Source struct {
	Title string `json:"title"`
	URL   string `json:"url"`
}
