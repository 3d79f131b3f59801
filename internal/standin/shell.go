package standin

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"path"
	"slices"
	"sync"
)

//go:embed web/*.js web/*.css web/shell.html
var web embed.FS

var shell = template.Must(template.ParseFS(web, "web/shell.html"))

// assets gives the folder of the page's files, which is named for their content so that browsers may keep them,
// and the scripts that every page needs.
var assets = sync.OnceValues(func() (folder string, scripts []string) {
	sum := sha256.New()
	names, _ := fs.Glob(web, "web/*") // the pattern is valid
	for _, name := range names {
		data, _ := web.ReadFile(name) // it was just listed
		sum.Write(data)
		if base := path.Base(name); path.Ext(base) == ".js" && !slices.Contains(editorScripts, base) && base != "types.js" {
			scripts = append(scripts, base)
		}
	}
	return fmt.Sprintf("/cdn/assets/%x/", sum.Sum(nil)[:6]), scripts
})

const (
	sidebarRows  = 28
	searchRows   = 10
	cacheForever = "public, max-age=31536000, immutable"
)

func (a *App) serveShell(w http.ResponseWriter, _ *http.Request) {
	options := a.currentOptions()
	links := []object{}
	var dialog Dialog
	a.update(func() {
		a.loads++
		dialog = a.dialog
		listed := a.listed()
		for _, c := range slices.Backward(listed[max(0, len(listed)-sidebarRows):]) {
			links = append(links, c.link())
		}
	})
	imports := object{}
	if options.NodeModules != "" {
		imports = moduleImports()
	}
	folder, scripts := assets()
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	// This fails only when the page has gone.
	_ = shell.Execute(w, object{
		"Folder": folder, "Scripts": scripts, "Options": options, "Challenge": dialog == DialogChallenge,
		"ImportMap": template.HTML(`<script type="importmap">` + encode(object{"imports": imports}) + `</script>`), //nolint:gosec // fixed names
		"Boot": object{
			"account": a.account, "accessToken": AccessToken, "options": options, "dialog": dialog, "links": links,
			"proseMirror": len(imports) > 0,
		},
	})
}

func serveAsset(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", cacheForever)
	http.ServeFileFS(w, r, web, "web/"+r.PathValue("name"))
}

func serveEmptyScript(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/javascript")
}

// AccessToken is the bearer token, which the page has in its source and sends for each record, so
// that tests can check that it is never stored.
const AccessToken = "standin-access-token-do-not-store" //nolint:gosec // it opens nothing

func (a *App) serveSession(w http.ResponseWriter, _ *http.Request) {
	session := object{}
	if dialog := locked(a, &a.dialog); dialog != DialogSignIn && dialog != DialogExpiredSession {
		session = object{"user": object{"id": "user-demo", "name": "Demo", "email": "demo@example.com"}, "accessToken": AccessToken}
	}
	writeJSON(w, http.StatusOK, session)
}
