// Package page owns the page that "parallax ui" opens. Its files are served as
// they are written, and hold no secret: all that it shows comes from the REST API.
// .ci/page-libraries writes those in files/lib.
package page

import (
	"embed"
	"net/http"
	"path"
)

//go:embed files
var files embed.FS

// Handler serves the files. It names their types itself, since a machine's own table
// may have one for which a browser runs no module.
func Handler() http.Handler {
	types := map[string]string{".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml", ".txt": "text/plain"}
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		name := request.URL.Path
		if name == "/" {
			name = "/index.html"
		}
		data, err := files.ReadFile("files" + name)
		if err != nil || request.Method != http.MethodGet && request.Method != http.MethodHead {
			http.NotFound(w, request)
			return
		}
		w.Header().Set("Content-Type", types[path.Ext(name)]+"; charset=utf-8")
		_, _ = w.Write(data) // the caller has gone
	})
}
