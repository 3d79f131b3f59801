// Package dashboard is the listener's pages. They hold no data, and ask the API for it with the session that
// their script keeps.
package dashboard

import (
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"fmt"
	"html"
	"io/fs"
	"net/http"
	"strings"
	"sync"
)

// Each folder of assets/lib has files of one npm package, unchanged, with its licence: temml, and @highlightjs/cdn-assets.
//
//go:embed assets
var assets embed.FS

// Register serves the pages, which anybody may read.
func Register(mux *http.ServeMux) {
	files := http.FileServerFS(assets)
	mux.Handle("GET /assets/", files)
	// Under the hash of them all, a browser may keep the files for good.
	mux.HandleFunc("GET /cached/{hash}/assets/", func(w http.ResponseWriter, r *http.Request) {
		if r.PathValue("hash") == hash() {
			w.Header().Set("Cache-Control", "max-age=31536000, immutable")
		}
		http.StripPrefix("/cached/"+r.PathValue("hash"), files).ServeHTTP(w, r)
	})
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		fmt.Fprint(w, index())
	})
}

// Embedded files can always be read.
var (
	hash = sync.OnceValue(func() string {
		sum := sha256.New()
		_ = fs.WalkDir(assets, ".", func(path string, _ fs.DirEntry, _ error) error {
			content, _ := assets.ReadFile(path)
			fmt.Fprintln(sum, path, string(content))
			return nil
		})
		return hex.EncodeToString(sum.Sum(nil)[:6])
	})
	// index names every module, so that a browser need not find each in the one before.
	index = sync.OnceValue(func() string {
		page, _ := assets.ReadFile("assets/index.html")
		modules, _ := fs.Glob(assets, "assets/*.js")
		var links strings.Builder
		for _, module := range modules {
			if module != "assets/session.js" {
				fmt.Fprintf(&links, `<link rel="modulepreload" href="/%s" />`, module)
			}
		}
		return strings.ReplaceAll(strings.Replace(string(page), "</head>", links.String()+"</head>", 1), `"/assets/`, `"/cached/`+hash()+"/assets/")
	})
)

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
