package site

import (
	"io/fs"
	"net/url"
	"slices"
	"strings"
	"sync"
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

func (p *Profile) routeOf(u *url.URL) Route {
	rest, routes := u.RequestURI(), &p.Routes
	if u.Fragment != "" {
		rest += "#" + u.EscapedFragment()
	}
	if match := routes.Conversation.re.FindStringSubmatch(rest); match != nil {
		return Route{Conversation, match[1]}
	}
	switch {
	case routes.Provisional.Matches(rest):
		return Route{Place: Provisional}
	case routes.New.Matches(rest), routes.Project.Matches(rest):
		return Route{Place: NewChat}
	}
	return Route{Place: Elsewhere}
}

// Address is where to open a conversation, or a new chat if id is empty. It prefers the address under
// which the conversation was seen, which may lie inside a project.
func (p *Profile) Address(id, seenAt string) string {
	if id != "" && p.Route(seenAt).ID == id || id == "" && p.Project(seenAt) != "" {
		return seenAt
	}
	route := p.Routes.Start
	if id != "" {
		route = strings.ReplaceAll(p.Routes.Open, "{id}", url.PathEscape(id))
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
		return match[1]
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

var builtInProfiles = sync.OnceValue(func() (all []*Profile) {
	folders, _ := fs.ReadDir(builtIn, "builtin")
	for _, folder := range folders {
		profile, _ := load(folder.Name(), "") // the tests load each
		all = append(all, profile)
	}
	return all
})

// ConversationID reads a conversation's id from its address, for a caller who does not know the lane's profile,
// or returns "". It is what a built-in profile's route says, on any host. For other apps it is the last of at
// least two segments.
func ConversationID(u *url.URL) string {
	for _, profile := range builtInProfiles() {
		switch route := profile.routeOf(u); route.Place {
		case Conversation:
			return route.ID
		case Provisional:
			return ""
		}
	}
	path := u.Path
	if strings.HasPrefix(u.Fragment, "/") {
		path = u.Fragment
	}
	segments := strings.FieldsFunc(path, func(r rune) bool { return r == '/' })
	n := len(segments)
	if n < 2 || segments[n-2] == "share" || segments[n-2] == "g" || segments[n-1] == "project" || strings.Contains(segments[n-1], ":") {
		return ""
	}
	return segments[n-1]
}
