package lanes

import (
	"context"
	"maps"
	"slices"

	"cbq/browser/site"
	"cbq/internal/keys"
	"cbq/internal/ledger"
	"cbq/internal/ledger/packed"
)

// SetSite records the site with which a lane is served, and reports whether that site's ids must be tagged.
func SetSite(ctx context.Context, l *ledger.Ledger, lane string, at site.Locator) (tagged bool, err error) {
	err = l.Step(ctx, "site", func(t *ledger.Tx) error {
		known, err := t.Sites()
		if err == nil {
			known.Home, err = t.Home(known, at.Origin)
		}
		if at.Tagged = at.Origin != known.Home; err == nil && known.Lanes[lane] != at {
			known.Lanes[lane] = at
			t.SetField(keys.Meta, ledger.SitesField, packed.JSON(known))
		}
		return err
	})
	return at.Tagged, err
}

// Tags reports whether a site's ids are tagged.
func Tags(ctx context.Context, l *ledger.Ledger, origin string) (bool, error) {
	known, err := l.Begin(ctx).Sites()
	return known.Home != "" && known.Home != origin, err
}

// Joining is a lane that a worker is about to serve.
type Joining struct {
	site.Locator
	Policy []func(*ledger.Policy)
}

// CheckPools refuses lanes that would put two apps in one pool, whose prompts would then go to either by chance.
func CheckPools(ctx context.Context, l *ledger.Ledger, joining map[string]Joining) error {
	known, err := l.Begin(ctx).Sites()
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
				return ledger.Refuse("pool %q would mix two sites: lane %q has %s, and lane %q has %s. Give each site a pool of its own, or serve one of the lanes with --pool off",
					pool, name, lanes[name].Origin, other, lanes[other].Origin)
			}
		}
	}
	return nil
}
