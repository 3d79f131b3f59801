package site

// HasStream reports whether cbq can read the response to the page's send.
func (p *Profile) HasStream() bool { return p.Format != nil && p.Stream.Send.re != nil }

// HasRecord reports whether cbq can read the saved conversations that the page loads.
func (p *Profile) HasRecord() bool { return p.Format != nil && p.Stream.Record.re != nil }

// RouteWords is a text with every word of the profile's routes and of the paths of its requests.
func (p *Profile) RouteWords() string {
	words := p.Routes.Start + " " + p.Routes.Open
	for _, route := range []pattern{p.Routes.New, p.Routes.Provisional, p.Routes.Conversation, p.Stream.Send, p.Stream.Resume, p.Stream.Record} {
		if route.re != nil {
			words += " " + route.re.String()
		}
	}
	return words
}
