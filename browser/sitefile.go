package browser

import (
	"cmp"
	"embed"
	"fmt"
	"io/fs"

	"github.com/BurntSushi/toml"
)

// builtInSites has a folder for each built-in profile, whose files together make it up.
//
//go:embed sites
var builtInSites embed.FS

const defaultSite = "chatgpt"

// readProfile reads a built-in profile, or lays a file over the one that it extends. A file with a name of
// its own and no "extends" stands alone.
func readProfile(name string) (map[string]any, error) {
	tables, err := readBuiltIn(name)
	if tables != nil || err != nil {
		return tables, err
	}
	if _, err := toml.DecodeFile(name, &tables); err != nil {
		return nil, fmt.Errorf("neither built in (chatgpt, llamacpp, streamlit) nor a readable TOML file: %w", err)
	}
	parent, extends := tables["extends"].(string)
	if !extends && tables["name"] != nil {
		return tables, nil
	}
	delete(tables, "extends")
	base, err := readBuiltIn(cmp.Or(parent, defaultSite))
	if base == nil && err == nil {
		err = fmt.Errorf("extends %q, which is not built in; use chatgpt, llamacpp or streamlit", parent)
	}
	return overlay(base, tables), err
}

// readBuiltIn returns nil if no built-in profile has the name.
func readBuiltIn(name string) (tables map[string]any, err error) {
	files, _ := fs.ReadDir(builtInSites, "sites/"+name)
	for _, file := range files {
		var part map[string]any
		if _, err := toml.DecodeFS(builtInSites, "sites/"+name+"/"+file.Name(), &part); err != nil {
			return nil, err
		}
		tables = overlay(tables, part)
	}
	return tables, nil
}

// overlay merges tables key by key. Any other value, a list too, replaces the one beneath it.
func overlay(base, over map[string]any) map[string]any {
	if base == nil {
		return over
	}
	for key, value := range over {
		inner, isTable := value.(map[string]any)
		if under, ok := base[key].(map[string]any); ok && isTable {
			value = overlay(under, inner)
		}
		base[key] = value
	}
	return base
}
