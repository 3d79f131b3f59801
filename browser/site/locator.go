package site

import (
	"io/fs"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Locator tells the addresses of a site's conversations, for those who do not have its profile. A site is its origin.
type Locator struct {
	Origin string `json:"origin"`
	App    string `json:"app,omitempty"`   // the profile's name, which copies of one app at several origins share
	Route  string `json:"route,omitempty"` // routes.conversation
	Tagged bool   `json:"tagged,omitempty"`
}

// Locator returns the profile's.
func (p *Profile) Locator() Locator {
	l := Locator{Origin: p.Page.Origin, App: p.Name, Tagged: p.tagged}
	if re := p.Routes.Conversation.re; re != nil {
		l.Route = re.String()
	}
	return l
}

// OriginOf is the origin of an address, or "" if it has none.
func OriginOf(address string) string {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" {
		return ""
	}
	return originOf(u)
}

// ID returns the id of the conversation at an address of the site, or "".
func (l Locator) ID(address string) string {
	u, errURL := url.Parse(address)
	route, errRoute := regexp.Compile(l.Route)
	if errURL != nil || errRoute != nil {
		return ""
	}
	if match := route.FindStringSubmatch(afterOrigin(u)); len(match) > 1 {
		return tagID(match[1], l.Origin, l.Tagged)
	}
	return ""
}

// MayRecur reports whether an id is so short that another site may give the same one, as sites that count do.
func MayRecur(id string) bool { return id != "" && len(id) < 16 && !strings.Contains(id, "@") }

// TagIDs makes the site's name a part of each id that may recur, as in 7@chat.example. A ledger does that for all its
// sites but one, so that an id names one conversation wherever it is used. Call it before the profile is in use.
func (p *Profile) TagIDs() { p.tagged = true }

// TagID turns the app's own id for a conversation into cbq's.
func (p *Profile) TagID(id string) string { return tagID(id, p.Page.Origin, p.tagged) }

func tagID(id, origin string, tagged bool) string {
	if !tagged || !MayRecur(id) {
		return id
	}
	return id + tagOf(origin)
}

// tagOf has only characters that a file's name can have.
func tagOf(origin string) string {
	_, host, _ := strings.Cut(origin, "://")
	return "@" + strings.NewReplacer(":", "-", "[", "", "]", "").Replace(host)
}

var builtInProfiles = sync.OnceValue(func() (all []*Profile) {
	folders, _ := fs.ReadDir(builtIn, "builtin")
	for _, folder := range folders {
		profile, _ := load(folder.Name(), "") // the tests load each
		all = append(all, profile)
	}
	return all
})

// PublicName is the profile's name if it is a built-in one's. Any other may be a private host's.
func (p *Profile) PublicName() string {
	if slices.ContainsFunc(builtInProfiles(), func(known *Profile) bool { return known.Name == p.Name }) {
		return p.Name
	}
	return "custom"
}

// ConversationID guesses a conversation's id from its address, for a caller who knows no Locator of its site. It is
// what a built-in profile's route says, on any host, and for other apps the last of at least two segments. possible is
// false for an address that is plainly no conversation's.
func ConversationID(u *url.URL) (id string, possible bool) {
	rest := afterOrigin(u)
	for _, profile := range builtInProfiles() {
		switch route := profile.routeOf(u); {
		case route.Place == Conversation:
			return route.ID, true
		case route.Place == Provisional, profile.Routes.Project.Matches(rest), profile.Routes.Other.Matches(rest):
			return "", false
		}
	}
	path := u.Path
	if strings.HasPrefix(u.Fragment, "/") {
		path = u.Fragment
	}
	segments := strings.FieldsFunc(path, func(r rune) bool { return r == '/' })
	if n := len(segments); n >= 2 && !strings.Contains(segments[n-1], ":") {
		id = segments[n-1]
	}
	return id, rest != "/"
}

// InProject reports whether a built-in profile takes an address for that of a conversation inside a project.
func InProject(address string) bool {
	u, err := url.Parse(address)
	if err != nil {
		return false
	}
	for _, profile := range builtInProfiles() {
		id := profile.routeOf(u).ID
		project, _, _ := strings.Cut(u.Path, strings.ReplaceAll(profile.Routes.Open, "{id}", id))
		if id != "" && profile.Routes.Project.Matches(project) {
			return true
		}
	}
	return false
}
