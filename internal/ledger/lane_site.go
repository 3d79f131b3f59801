package ledger

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"cbq/browser/site"
	"cbq/internal/keys"
	"cbq/internal/ledger/packed"
	"cbq/tasks"
)

// sites says which site each lane was last served with. It is kept apart from the lanes' own records, which change at each send.
type sites struct {
	Home  string                  `json:"home"` // the origin of the one site whose ids are not tagged
	Lanes map[string]site.Locator `json:"lanes"`
}

const sitesField = "sites"

func (t *tx) sites() (sites, error) {
	return decodeField(t, keys.Meta, sitesField, sites{Lanes: map[string]site.Locator{}})
}

// homeSearched is how many of the newest conversations are asked for the site that has had untagged ids.
const homeSearched = 100

// home is the site of any ids that need to stay untagged, or else the one that comes first.
func (t *tx) home(known sites, first string) (string, error) {
	if known.Home != "" {
		return known.Home, nil
	}
	names, err := t.l.rdb.ZRevRange(t.ctx, keys.Conversations, 0, homeSearched-1).Result()
	if err != nil {
		return "", err
	}
	conversations, err := t.l.conversations(t.ctx, names)
	for _, c := range conversations {
		if origin := site.OriginOf(c.URL); site.MayRecur(c.ID) && c.FirstJob != "" && origin != "" {
			return origin, nil
		}
	}
	return first, err
}

// SetSite records the site with which a lane is served, and reports whether that site's ids must be tagged.
func (l *Ledger) SetSite(ctx context.Context, lane string, at site.Locator) (tagged bool, err error) {
	err = l.step(ctx, "site", func(t *tx) error {
		known, err := t.sites()
		if err == nil {
			known.Home, err = t.home(known, at.Origin)
		}
		if at.Tagged = at.Origin != known.Home; err == nil && known.Lanes[lane] != at {
			known.Lanes[lane] = at
			t.SetField(keys.Meta, sitesField, packed.JSON(known))
		}
		return err
	})
	return at.Tagged, err
}

// Tags reports whether a site's ids are tagged.
func (l *Ledger) Tags(ctx context.Context, origin string) (bool, error) {
	known, err := l.begin(ctx).sites()
	return known.Home != "" && known.Home != origin, err
}

// Joining is a lane that a worker is about to serve.
type Joining struct {
	site.Locator
	Policy []func(*Policy)
}

// CheckPools refuses lanes that would put two apps in one pool, whose prompts would then go to either by chance.
func (l *Ledger) CheckPools(ctx context.Context, joining map[string]Joining) error {
	known, err := l.begin(ctx).sites()
	if err != nil {
		return err
	}
	lanes := map[string]Joining{}
	for name, at := range known.Lanes {
		lanes[name] = Joining{Locator: at}
	}
	maps.Copy(lanes, joining)
	pools := map[string]string{}
	for name, lane := range lanes {
		state, err := l.Lane(ctx, name)
		if err != nil {
			return err
		}
		for _, change := range lane.Policy {
			change(&state.Policy)
		}
		pools[name] = state.Policy.Pool
	}
	for _, name := range slices.Sorted(maps.Keys(joining)) {
		for _, other := range slices.Sorted(maps.Keys(lanes)) {
			if pool := pools[name]; pool != "" && pool == pools[other] && lanes[name].Origin != lanes[other].Origin && lanes[name].App != lanes[other].App {
				return refuse("pool %q would mix two sites: lane %q has %s, and lane %q has %s. Give each site a pool of its own, or serve one of the lanes with --pool off",
					pool, name, lanes[name].Origin, other, lanes[other].Origin)
			}
		}
	}
	return nil
}

// Locate reads the id in a target's URL as the lanes of its site do, and lists those lanes. For a site that no lane
// has, the target's own guess stands if it can mean only one conversation.
func (l *Ledger) Locate(ctx context.Context, target Target) (id string, lanes []string, err error) {
	target, lanes, err = l.begin(ctx).locate(target)
	return target.ID, lanes, err
}

func (t *tx) locate(target Target) (_ Target, lanes []string, err error) {
	if target.New || target.URL == "" {
		return target, nil, nil
	}
	known, err := t.sites()
	if err != nil {
		return target, nil, err
	}
	var id string
	lanes = known.lanesOf(target.URL)
	for _, lane := range lanes {
		id = cmp.Or(id, known.Lanes[lane].ID(target.URL))
	}
	switch {
	case id != "":
		target.Name, target.ID = id, id
	case lanes != nil || target.ID == "":
		err = refuse("%s is not the address of a conversation, as far as any lane's site profile knows (routes.conversation)", target.URL)
	case site.MayRecur(target.ID) && known.Home != "":
		err = known.nobodyServes(target.URL)
	}
	return target, lanes, err
}

// loopback spells this machine's names alike.
var loopback = strings.NewReplacer("://localhost", "://127.0.0.1", "://[::1]", "://127.0.0.1")

// lanesOf lists the lanes at an address's origin or, failing those, at another name for it.
func (s sites) lanesOf(address string) []string {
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

// severalApps reports whether the lanes have more than copies of one app.
func (s sites) severalApps() bool {
	apps := map[string]bool{}
	for _, at := range s.Lanes {
		apps[at.App] = true
	}
	return len(apps) > 1 && len(s.origins()) > 1
}

func (s sites) origins() (origins []string) {
	for _, at := range s.Lanes {
		origins = append(origins, at.Origin)
	}
	slices.Sort(origins)
	return slices.Compact(origins)
}

func (s sites) nobodyServes(address string) error {
	return refuse("no lane serves the site of %s; the lanes' sites are %q. Start that site's worker first", address, s.origins())
}

// laneFor chooses the lane of a conversation that the ledger does not have yet. asked and address may be empty.
func (t *tx) laneFor(asked, address string) (string, error) {
	if address == "" {
		return cmp.Or(asked, tasks.DefaultLane), nil
	}
	known, err := t.sites()
	lanes := known.lanesOf(address)
	_, served := known.Lanes[asked]
	switch {
	case err != nil:
		return "", err
	case asked != "" && !served:
		return asked, nil
	case lanes == nil && asked == "" && known.severalApps():
		return "", known.nobodyServes(address)
	case lanes == nil, slices.Contains(lanes, cmp.Or(asked, tasks.DefaultLane)):
		return cmp.Or(asked, tasks.DefaultLane), nil
	case asked != "":
		return "", refuse("%s is on the site of lanes %q, and lane %q has another; leave the lane out", address, lanes, asked)
	case len(lanes) > 1:
		return "", refuse("lanes %q all serve the site of %s; name the one whose account has it", lanes, address)
	}
	return lanes[0], nil
}

// checkSite refuses an address on one lane's site for a conversation of another's.
func (t *tx) checkSite(c *Conversation, address string) error {
	if address == "" {
		return nil
	}
	known, err := t.sites()
	lanes := known.lanesOf(address)
	if at, served := known.Lanes[c.Lane]; served && lanes != nil && !slices.Contains(lanes, c.Lane) {
		return refuse("conversation %s belongs to lane %q, whose site is %s, and not to the site of %s", c.ID, c.Lane, at.Origin, address)
	}
	return err
}
