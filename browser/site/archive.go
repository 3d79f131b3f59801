package site

type archiveRules struct {
	Menu    control `json:"menu"`
	Item    control `json:"item"`
	Restore control `json:"restore"`
}

// CanArchive reports whether the profile says how to archive a conversation.
func (p *Profile) CanArchive() bool {
	return len(p.Page.Archive.Menu) > 0 && len(p.Page.Archive.Item) > 0
}
