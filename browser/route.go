package browser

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
func (s *Site) Route(address string) Route {
	u, err := url.Parse(address)
	switch {
	case address == "" || strings.HasPrefix(address, "about:blank") || strings.HasPrefix(address, "chrome-error:"):
		return Route{Place: Blank}
	case err != nil:
		return Route{Place: Away}
	case slices.Contains(s.profile.SignInHosts, u.Host):
		return Route{Place: SignIn}
	case originOf(u) != s.profile.Page.Origin:
		return Route{Place: Away}
	}
	rest, routes := u.RequestURI(), &s.profile.Routes
	if u.Fragment != "" {
		rest += "#" + u.EscapedFragment()
	}
	if match := routes.Conversation.re.FindStringSubmatch(rest); match != nil {
		return Route{Conversation, match[1]}
	}
	switch {
	case routes.Provisional.matches(rest):
		return Route{Place: Provisional}
	case routes.New.matches(rest), routes.Project.matches(rest):
		return Route{Place: NewChat}
	}
	return Route{Place: Elsewhere}
}

// Address is where to open a conversation, or a new chat if id is empty. It prefers the address under
// which the conversation was seen, which may lie inside a project.
func (s *Site) Address(id, seenAt string) string {
	if id != "" && s.Route(seenAt).ID == id || id == "" && s.Project(seenAt) != "" {
		return seenAt
	}
	route := s.profile.Routes.Start
	if id != "" {
		route = strings.ReplaceAll(s.profile.Routes.Open, "{id}", url.PathEscape(id))
	}
	u, err := s.base.Parse(route)
	if err != nil {
		return s.base.String()
	}
	return u.String()
}

// Project returns the id of the project, or the custom GPT, whose new chat an address shows; otherwise "".
func (s *Site) Project(address string) string {
	u, err := url.Parse(address)
	if err != nil || originOf(u) != s.profile.Page.Origin || !s.profile.Routes.Project.matches(u.RequestURI()) {
		return ""
	}
	return s.profile.Routes.Project.re.FindStringSubmatch(u.RequestURI())[1]
}

// originOf spells an origin as a browser does.
func originOf(u *url.URL) string {
	defaultPort := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
	return u.Scheme + "://" + strings.TrimSuffix(strings.ToLower(u.Host), defaultPort)
}
