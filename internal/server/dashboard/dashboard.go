// Package dashboard is the listener's pages. They hold no data, and ask the API for it with the session that
// their script keeps.
package dashboard

import (
	"embed"
	"fmt"
	"html"
	"net/http"
	"strings"
)

// Each folder of assets/lib has files of one npm package, unchanged, with its licence: temml, and @highlightjs/cdn-assets.
//
//go:embed assets
var assets embed.FS

// Register serves the pages, which anybody may read.
func Register(mux *http.ServeMux) {
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, assets, "assets/index.html") })
	mux.Handle("GET /assets/", http.FileServerFS(assets))
}

// SignIn writes the page that hands a browser its session.
func SignIn(w http.ResponseWriter, session string) { signInPage(w, http.StatusOK, session, "") }

// AskToSignIn writes the page that asks for the token, and says why.
func AskToSignIn(w http.ResponseWriter, why string) { signInPage(w, http.StatusUnauthorized, "", why) }

func signInPage(w http.ResponseWriter, status int, session, why string) {
	page, _ := assets.ReadFile("assets/signin.html") // it is embedded
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	fmt.Fprint(w, strings.NewReplacer("{{session}}", session, "{{why}}", html.EscapeString(why)).Replace(string(page)))
}
