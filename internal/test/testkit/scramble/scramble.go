// Package scramble gives an app the markup of a redesign: its attributes, classes, icons and labels are renamed
// by a seed, and some are left out, while its look and its behaviour stay.
package scramble

import (
	"bytes"
	_ "embed"
	"fmt"
	"net/http"
	"strings"
)

//go:embed scramble.js
var script string

// Handler serves an app whose pages are scrambled by whatever seed returns when they load. 0 leaves them alone.
func Handler(app http.Handler, seed func() int) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if seed := seed(); seed != 0 && strings.Contains(r.Header.Get("Accept"), "text/html") {
			w = &injector{ResponseWriter: w, head: fmt.Appendf(nil, `<head><script type="module" id="scramble" data-seed="%d">%s</script>`, seed, script)}
		}
		app.ServeHTTP(w, r)
	})
}

// injector puts the script before all of the page's own.
type injector struct {
	http.ResponseWriter
	head []byte
}

func (w *injector) Write(page []byte) (int, error) {
	_, err := w.ResponseWriter.Write(bytes.Replace(page, []byte("<head>"), w.head, 1))
	return len(page), err
}
