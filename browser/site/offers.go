package site

// HasStream reports whether cbq can read the response to the page's send.
func (p *Profile) HasStream() bool { return p.Format != nil && p.Stream.Send.re != nil }

// HasRecord reports whether cbq can read the saved conversations that the page loads.
func (p *Profile) HasRecord() bool { return p.Format != nil && p.Stream.Record.re != nil }
