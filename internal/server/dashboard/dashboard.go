// Package dashboard is the listener's pages. They hold no data, and ask the API for it with the session that
// their script keeps.
package dashboard

import (
	"embed"
	"fmt"
	"net/http"
	"strings"
)

//go:embed assets
var assets embed.FS

// Register serves the pages, which anybody may read.
func Register(mux *http.ServeMux) {
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, assets, "assets/index.html") })
	mux.Handle("GET /assets/", http.FileServerFS(assets))
}

// SignIn writes the page that hands a browser its session or, if that is empty, asks for the token.
func SignIn(w http.ResponseWriter, status int, session string) {
	page, _ := assets.ReadFile("assets/signin.html") // it is embedded
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	fmt.Fprint(w, strings.Replace(string(page), `content=""`, `content="`+session+`"`, 1))
}
