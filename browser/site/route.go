package site

import (
	"net/url"
	"slices"
	"strings"
)

// Place is the kind of page that an address shows.
type Place int

// The places that a tab can be in.
const (
	Away         Place = iota // another site
	SignIn                    // the site's sign-in host
	Blank                     // nothing, or the browser's own error page
	Elsewhere                 // the site, but no chat
	NewChat                   // a chat with no turn sent yet
	Provisional               // a new chat that has no stable id yet
	Conversation              // a chat with a stable id
)

// OnSite reports whether the place is one of the app's own pages.
func (p Place) OnSite() bool { return p >= Elsewhere }

// Route is what an address means to a site.
type Route struct {
	Place Place
	ID    string // of the conversation
}

// Route reads an address.
func (p *Profile) Route(address string) Route {
	u, err := url.Parse(address)
	switch {
	case address == "" || strings.HasPrefix(address, "about:blank") || strings.HasPrefix(address, "chrome-error:"):
		return Route{Place: Blank}
	case err != nil:
		return Route{Place: Away}
	case slices.Contains(p.SignInHosts, u.Host):
		return Route{Place: SignIn}
	case originOf(u) != p.Page.Origin:
		return Route{Place: Away}
	}
	return p.routeOf(u)
}

// afterOrigin is the part of an address that routes are matched against.
func afterOrigin(u *url.URL) string {
	if u.Fragment != "" {
		return u.RequestURI() + "#" + u.EscapedFragment()
	}
	return u.RequestURI()
}

func (p *Profile) routeOf(u *url.URL) Route {
	rest, routes := afterOrigin(u), &p.Routes
	named := routes.Conversation.Matches(rest)
	switch {
	case named && !routes.Temporary.Matches(rest):
		return Route{Conversation, p.TagID(routes.Conversation.re.FindStringSubmatch(rest)[1])}
	case named, routes.Provisional.Matches(rest): // the id in a temporary chat's address opens nothing
		return Route{Place: Provisional}
	case routes.New.Matches(rest), routes.Project.Matches(rest):
		return Route{Place: NewChat}
	}
	return Route{Place: Elsewhere}
}

// Address is where to open a conversation, or a new chat if id is empty. It prefers the address under
// which the conversation was seen, which may lie inside a project.
func (p *Profile) Address(id, seenAt string) string {
	if id != "" && p.Route(seenAt).ID == id || id == "" && (p.Project(seenAt) != "" || p.Temporary(seenAt)) {
		return seenAt
	}
	route := p.Routes.Start
	if id != "" {
		route = strings.ReplaceAll(p.Routes.Open, "{id}", url.PathEscape(strings.TrimSuffix(id, tagOf(p.Page.Origin))))
	}
	u, err := p.base.Parse(route)
	if err != nil {
		return p.base.String()
	}
	return u.String()
}

// Project returns the id of the project, or the custom GPT, whose new chat an address shows; otherwise "".
func (p *Profile) Project(address string) string {
	u, err := url.Parse(address)
	if err != nil || originOf(u) != p.Page.Origin || !p.Routes.Project.Matches(u.RequestURI()) {
		return ""
	}
	return p.Routes.Project.re.FindStringSubmatch(u.RequestURI())[1]
}

// originOf spells an origin as a browser does.
func originOf(u *url.URL) string {
	defaultPort := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
	return u.Scheme + "://" + strings.TrimSuffix(strings.ToLower(u.Host), defaultPort)
}

// RecordOf returns the id of the conversation that a GET request for an address loads, or "".
func (p *Profile) RecordOf(requested string) string {
	pattern := p.Stream.Record.re
	address, err := url.Parse(requested)
	if pattern == nil || p.Format == nil || err != nil || originOf(address) != p.Page.Origin {
		return ""
	}
	if match := pattern.FindStringSubmatch(address.Path); len(match) > 1 {
		return p.TagID(match[1])
	}
	return ""
}

// ShownURL is an address as it may be printed. Off the site, as at sign-in, its query can carry secrets.
func ShownURL(address string, route Route) string {
	if end := strings.IndexAny(address, "?#"); end >= 0 && !route.Place.OnSite() {
		return address[:end]
	}
	return address
}
