package service

import (
	"context"
	"fmt"
	"strings"

	"cbq/browser"
	"cbq/internal/cli/app"
	"cbq/internal/ledger/lanes"
	"cbq/tasks"
	"cbq/worker"
)

// parseLanes gives the lanes that --lane names, or else the settings file's, or else the default one.
func (o *workerOptions) parseLanes(a *app.App) ([]worker.Lane, error) {
	specs := o.lanes
	if len(specs) == 0 {
		specs = a.NamedLanes()
	}
	if len(specs) == 0 {
		specs = []string{tasks.DefaultLane}
	}
	var lanes []worker.Lane
	for _, spec := range specs {
		lane, err := o.parseLane(a, spec)
		if err != nil {
			return nil, err
		}
		for _, other := range lanes {
			if other.Name == lane.Name {
				return nil, app.Usagef("lane %q is given twice", lane.Name)
			}
			if other.CDP == lane.CDP {
				return nil, app.Usagef("lanes %q and %q have the same browser, %s; each lane needs its own", other.Name, lane.Name, lane.CDP)
			}
		}
		lanes = append(lanes, lane)
	}
	return lanes, nil
}

func (o *workerOptions) parseLane(a *app.App, spec string) (lane worker.Lane, err error) {
	name, cdp, named := strings.Cut(spec, "=")
	options := a.ForLane(&o.browser, name)
	lane = worker.Lane{Name: name, Setup: options.Setup()}
	if err = tasks.CheckLane(name); err == nil && named {
		lane.CDP = browser.FullEndpoint(cdp)
		err = browser.CheckEndpoint(cdp)
	}
	if err != nil {
		return lane, app.Usagef("--lane takes NAME or NAME=CDP: %w", err)
	}
	if lane.Profile, err = options.Site(); err != nil {
		return lane, fmt.Errorf("lane %q: %w", name, err)
	}
	lane.Policy, err = o.policy.forLane(a, name)
	return lane, err
}

func checkPools(ctx context.Context, a *app.App, served []worker.Lane) error {
	joining := map[string]lanes.Joining{}
	for _, lane := range served {
		joining[lane.Name] = lanes.Joining{Locator: lane.Profile.Locator(), Policy: lane.Policy}
	}
	return lanes.CheckPools(ctx, a.Ledger, joining)
}
