package app

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"cbq/tasks"
)

// laneKeys are the settings that a lane can have of its own.
var laneKeys = []string{"cdp", "site", "web-url", "pool", "min-gap", "budget", "order"}

// laneTables are the settings file's [lanes.NAME] tables.
type laneTables map[string]map[string]string

func readLaneTables(value any) (laneTables, error) {
	all, isTable := value.(map[string]any)
	if value != nil && !isTable {
		return nil, errors.New("lanes is not a table; write [lanes.NAME] above each lane's settings")
	}
	tables := laneTables{}
	for name, value := range all {
		table, isTable := value.(map[string]any)
		if !isTable {
			return nil, fmt.Errorf("lanes.%s is not a table; write [lanes.NAME] above each lane's settings", name)
		}
		if err := tasks.CheckLane(name); err != nil {
			return nil, err
		}
		tables[name] = map[string]string{}
		for key, value := range table {
			switch value.(type) {
			case []any, map[string]any:
				return nil, fmt.Errorf("lanes.%s.%s takes one value", name, key)
			}
			if !slices.Contains(laneKeys, key) {
				return nil, fmt.Errorf("lanes.%s has no setting %q. A lane takes %s; settings for all go above the first table", name, key, strings.Join(laneKeys, ", "))
			}
			tables[name][key] = fmt.Sprint(value)
		}
	}
	return tables, nil
}

// NamedLanes lists the lanes that have a table in the settings file.
func (a *App) NamedLanes() []string { return slices.Sorted(maps.Keys(a.lanes)) }

// LaneSetting returns a lane's own value for a setting, or "". general is the value for all lanes, which comes first
// only if the command line gave it.
func (a *App) LaneSetting(lane, key, general string) string {
	if a.Typed(key, general) {
		return ""
	}
	return a.lanes[lane][key]
}

// Typed reports whether a setting's value is the command's own, and not the environment's or the settings file's.
func (a *App) Typed(key, value string) bool { return value != "" && value != a.Inherited[key] }

// ForLane lays a lane's own settings over those for all lanes.
func (a *App) ForLane(o *BrowserOptions, lane string) *BrowserOptions {
	return a.overlay(o, a.lanes[lane])
}

func (a *App) overlay(o *BrowserOptions, own map[string]string) *BrowserOptions {
	mine := *o
	for key, field := range map[string]*string{"cdp": &mine.CDP, "site": &mine.Profile, "web-url": &mine.WebURL} {
		// A lane with a site of its own does not take the address of another.
		if (own[key] != "" || key == "web-url" && own["site"] != "") && !a.Typed(key, *field) {
			*field = own[key]
		}
	}
	return &mine
}

// LanesDigest changes with the lanes' tables, and is empty without any.
func (a *App) LanesDigest() string {
	if len(a.lanes) == 0 {
		return ""
	}
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%q", a.lanes)))
}
