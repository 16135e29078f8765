// Package web holds the dashboard: static files that read the HTTP API from the browser.
package web

import (
	"embed"
	"net/http"
	"strings"
)

//go:embed static
var files embed.FS

// Has reports whether the dashboard has a file of that name.
func Has(name string) bool {
	_, err := files.ReadFile("static/" + name)
	return err == nil
}

// Serve sends one of the dashboard's files. The page may call its own server and the origins given,
// and can load or run nothing else, whatever text reaches it.
func Serve(w http.ResponseWriter, r *http.Request, name string, origins []string) {
	header := w.Header()
	header.Set("Content-Security-Policy", "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "+
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; "+
		"connect-src 'self' "+strings.Join(origins, " "))
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cache-Control", "no-cache")
	http.ServeFileFS(w, r, files, "static/"+name)
}
