package worker

import (
	"context"
	"time"

	"cbq/browser"
)

// presenceInterval is how often a worker asks whether its browser is there.
const presenceInterval = 5 * time.Second

// watchPresence keeps the ledger told whether the lane's browser answers, until ctx ends. An idle lane has
// no other reason to look. It touches neither the lane's connection nor any tab.
func (t *term) watchPresence(ctx context.Context) {
	for said := false; ctx.Err() == nil; rest(ctx, presenceInterval) {
		err := browser.Ping(ctx, t.spec.CDP)
		away := err != nil
		if t.ledger.SetBrowserAway(ctx, t.spec.Name, away) != nil || away == said {
			continue // the lane's own loop deals with a Redis that is away
		}
		if said = away; away {
			t.Log.Warn("the browser is away", "cause", err)
		} else {
			t.Log.Info("the browser is back")
		}
	}
}
