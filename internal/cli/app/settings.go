package app

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/BurntSushi/toml"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"cbq/enqueue"
)

const settingAnnotation = "cbq-setting"

// Setting lets a flag that is not given come from the first of some environment variables that is set, and failing
// that from the settings file, under the flag's own name.
func Setting(flags *pflag.FlagSet, name string, variables ...string) {
	flag := flags.Lookup(name)
	flag.Usage += " [$" + strings.Join(variables, ", $") + "]"
	flag.Annotations = map[string][]string{settingAnnotation: variables}
}

// ApplySettings fills in the settings that the command line left out.
func (a *App) ApplySettings(cmd *cobra.Command) error {
	file, path, err := a.readSettings(cmd.Root())
	if err != nil {
		return err
	}
	a.Inherited = map[string]string{}
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		variables := flag.Annotations[settingAnnotation]
		if variables == nil || flag.Changed {
			return
		}
		source := variables[max(0, slices.IndexFunc(variables, func(name string) bool { return os.Getenv(name) != "" }))]
		values := []any{os.Getenv(source)}
		if stored, ok := file[flag.Name]; values[0] == "" && ok {
			values, source = []any{stored}, path
		}
		if list, ok := values[0].([]any); ok {
			if _, repeats := flag.Value.(pflag.SliceValue); !repeats {
				err = Usagef("%s: %s takes one value, not a list", source, flag.Name)
				return
			}
			values = list
		}
		for _, value := range values {
			if value == "" {
				continue
			}
			if bad := cmd.Flags().Set(flag.Name, fmt.Sprint(value)); bad != nil {
				err = Usagef("%s: %w", source, bad)
			}
			a.Inherited[flag.Name] = flag.Value.String()
		}
	})
	return err
}

func (a *App) readSettings(root *cobra.Command) (map[string]any, string, error) {
	named := cmp.Or(a.configFile, os.Getenv("CBQ_CONFIG"))
	path := cmp.Or(named, defaultConfigFile())
	var file map[string]any
	if _, err := toml.DecodeFile(path, &file); err != nil && (named != "" || !errors.Is(err, fs.ErrNotExist)) {
		return nil, path, Usagef("settings file %s: %w", path, err)
	}
	var err error
	if a.lanes, err = readLaneTables(file["lanes"]); err != nil {
		return nil, path, Usagef("settings file %s: %w", path, err)
	}
	delete(file, "lanes")
	for name := range file {
		if !isSetting(root, name) {
			return nil, path, Usagef("settings file %s: there is no setting %q; settings have the names of their flags", path, name)
		}
	}
	return file, path, nil
}

func isSetting(cmd *cobra.Command, name string) bool {
	if flag := cmd.Flag(name); flag != nil && flag.Annotations[settingAnnotation] != nil {
		return true
	}
	return slices.ContainsFunc(cmd.Commands(), func(child *cobra.Command) bool { return isSetting(child, name) })
}

func defaultConfigFile() string {
	dir, _ := os.UserConfigDir() // without a home it is relative, and absent
	return filepath.Join(dir, "cbq", "config.toml")
}

func defaultDataDir() string {
	if runtime.GOOS == "darwin" || runtime.GOOS == "windows" {
		return filepath.Dir(defaultConfigFile())
	}
	home, _ := os.UserHomeDir()
	return filepath.Join(cmp.Or(os.Getenv("XDG_DATA_HOME"), filepath.Join(home, ".local", "share")), "cbq")
}

// RegisterHoldGrace adds --hold-grace, which workers and waits share.
func RegisterHoldGrace(flags *pflag.FlagSet, grace *time.Duration) {
	flags.DurationVar(grace, "hold-grace", enqueue.DefaultHoldGrace, "how long a failure, or a hold that may need a person, must stand to end a wait")
	Setting(flags, "hold-grace", "CBQ_HOLD_GRACE")
}
