package ledger

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"cbq/browser/site"
	"cbq/internal/keys"
)

// Sites says which site each lane was last served with. It is kept apart from the lanes' own records, which change at each send.
type Sites struct {
	Home  string                  `json:"home"` // the origin of the one site whose ids are not tagged
	Lanes map[string]site.Locator `json:"lanes"`
}

// SitesField is where the ledger's meta hash has the sites.
const SitesField = "sites"

// Sites reads and guards which site each lane has.
func (t *Tx) Sites() (Sites, error) {
	return DecodeField(t, keys.Meta, SitesField, Sites{Lanes: map[string]site.Locator{}})
}

// homeSearched is how many of the newest conversations are asked for the site that has had untagged ids.
const homeSearched = 100

// Home is the site of any ids that need to stay untagged, or else the one that comes first.
func (t *Tx) Home(known Sites, first string) (string, error) {
	if known.Home != "" {
		return known.Home, nil
	}
	names, err := t.Ledger.Redis.ZRevRange(t.Ctx, keys.Conversations, 0, homeSearched-1).Result()
	if err != nil {
		return "", err
	}
	conversations, err := t.Ledger.ConversationsWith(t.Ctx, names)
	for _, c := range conversations {
		if origin := site.OriginOf(c.URL); site.MayRecur(c.ID) && c.FirstJob != "" && origin != "" {
			return origin, nil
		}
	}
	return first, err
}

// Locate reads the id in a target's URL as the lanes of its site do, and lists those lanes. For a site that no lane
// has, the target's own guess stands if it can mean only one conversation.
func (l *Ledger) Locate(ctx context.Context, target Target) (id string, lanes []string, err error) {
	target, lanes, err = l.Begin(ctx).Locate(target)
	return target.ID, lanes, err
}

// Locate is Ledger.Locate in a step.
func (t *Tx) Locate(target Target) (_ Target, lanes []string, err error) {
	if target.New || target.URL == "" {
		return target, nil, nil
	}
	known, err := t.Sites()
	if err != nil {
		return target, nil, err
	}
	var id string
	lanes = known.LanesOf(target.URL)
	for _, lane := range lanes {
		id = cmp.Or(id, known.Lanes[lane].ID(target.URL))
	}
	switch {
	case id != "":
		target.Name, target.ID = id, id
	case lanes != nil || target.ID == "":
		err = Refuse("%s is not the address of a conversation, as far as any lane's site profile knows (routes.conversation)", target.URL)
	case site.MayRecur(target.ID) && known.Home != "":
		err = known.NobodyServes(target.URL)
	}
	return target, lanes, err
}

// loopback spells this machine's names alike.
var loopback = strings.NewReplacer("://localhost", "://127.0.0.1", "://[::1]", "://127.0.0.1")

// LanesOf lists the lanes at an address's origin or, failing those, at another name for it.
func (s Sites) LanesOf(address string) []string {
	var exact, alike []string
	origin := site.OriginOf(address)
	for _, name := range slices.Sorted(maps.Keys(s.Lanes)) {
		if at := s.Lanes[name].Origin; at == origin {
			exact = append(exact, name)
		} else if loopback.Replace(at) == loopback.Replace(origin) {
			alike = append(alike, name)
		}
	}
	if exact == nil {
		return alike
	}
	return exact
}

// SeveralApps reports whether the lanes have more than copies of one app.
func (s Sites) SeveralApps() bool {
	apps := map[string]bool{}
	for _, at := range s.Lanes {
		apps[at.App] = true
	}
	return len(apps) > 1 && len(s.origins()) > 1
}

func (s Sites) origins() (origins []string) {
	for _, at := range s.Lanes {
		origins = append(origins, at.Origin)
	}
	slices.Sort(origins)
	return slices.Compact(origins)
}

// NobodyServes refuses an address on a site that no lane has.
func (s Sites) NobodyServes(address string) error {
	return Refuse("no lane serves the site of %s; the lanes' sites are %q. Start that site's worker first", address, s.origins())
}
