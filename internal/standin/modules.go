package standin

import (
	"cmp"
	"encoding/json"
	"io/fs"
	"net/http"
	"os"
	"path"
	"regexp"
)

// editorScripts are loaded only when the options ask for their editors.
var editorScripts = []string{"prosemirror.js", "lexical.js", "quill.js"}

// moduleImports is the import map of the real editors' packages.
func moduleImports() object {
	imports := object{}
	for _, name := range []string{
		"prosemirror-model", "prosemirror-state", "prosemirror-view", "prosemirror-transform", "prosemirror-keymap",
		"prosemirror-commands", "orderedmap", "w3c-keyname", "lexical", "@lexical/", "@preact/",
	} {
		imports[name] = "/cdn/modules/" + name
	}
	return imports
}

// specifier splits an import into its package and the path within that.
var specifier = regexp.MustCompile(`^((?:@[^/]+/)?[^/]*)(.*)$`)

// serveModule serves the file that a package exports under a name, or else the file of that name.
func (a *App) serveModule(w http.ResponseWriter, r *http.Request) {
	parts, folder := specifier.FindStringSubmatch(r.PathValue("name")), a.currentOptions().NodeModules
	if parts == nil || folder == "" {
		http.NotFound(w, r)
		return
	}
	packages := os.DirFS(folder)
	var manifest struct{ Exports any }
	data, _ := fs.ReadFile(packages, path.Join(parts[1], "package.json"))
	_ = json.Unmarshal(data, &manifest) // without one, the package exports nothing
	w.Header().Set("Cache-Control", "max-age=3600")
	http.ServeFileFS(w, r, packages, path.Join(parts[1], cmp.Or(exported(manifest.Exports, "."+parts[2]), parts[2])))
}

// exported follows a package's "exports" to the file that a browser would import.
func exported(exports any, subpath string) string {
	choices, _ := exports.(map[string]any)
	for _, key := range []string{subpath, "production", "import"} {
		if choice, ok := choices[key]; ok {
			return exported(choice, subpath)
		}
	}
	file, _ := exports.(string)
	return file
}
