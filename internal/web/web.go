// Package web holds the dashboard: static files that read the HTTP API from the browser.
package web

import (
	"embed"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

//go:embed static
var files embed.FS

// policySource is all that a Content-Security-Policy can say of an origin. An address may hold more, such as ";".
var policySource = regexp.MustCompile(`^https?://[a-z0-9.-]+(:[0-9]+)?$`)

// Page is the file that loads the others.
const Page = "index.html"

// Has reports whether the dashboard has a file of that name.
func Has(name string) bool {
	_, err := files.ReadFile("static/" + name)
	return err == nil
}

// Serve sends one of the dashboard's files. The page may call its own server and the origins given,
// and can load or run nothing else, whatever text reaches it.
func Serve(w http.ResponseWriter, r *http.Request, name string, origins []string) {
	origins = slices.DeleteFunc(origins, func(origin string) bool { return !policySource.MatchString(origin) })
	header := w.Header()
	header.Set("Content-Security-Policy", "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "+
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; "+
		"connect-src 'self' "+strings.Join(origins, " "))
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cache-Control", "no-cache")
	http.ServeFileFS(w, r, files, "static/"+name)
}
