package httpapi

import (
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/problem"
)

// letBrowserIn reports whether a request may go on, and otherwise answers it. Two kinds may come from
// another site: a link to the dashboard, and the reads of a dashboard whose own server has gone.
func (a *API) letBrowserIn(w http.ResponseWriter, r *http.Request) bool {
	refusal := a.access.checkAddressee(r)
	if refusal == nil {
		if refusal = checkOrigin(r); refusal == nil || r.Method == http.MethodGet && r.URL.Path == dashboardPath {
			return true
		}
		if origin := r.Header.Get("Origin"); (r.Method == http.MethodGet || r.Method == http.MethodOptions) && a.isMemberOrigin(origin) {
			return shareWith(origin, w, r)
		}
	}
	a.refuse(&call{w: w, r: r}, refusal)
	return false
}

// shareWith lets a page read the answer, and reports whether there is more to the request than asking that.
func shareWith(origin string, w http.ResponseWriter, r *http.Request) bool {
	w.Header().Set("Access-Control-Allow-Origin", origin)
	w.Header().Set("Vary", "Origin")
	if r.Method == http.MethodOptions {
		w.Header().Set("Access-Control-Allow-Headers", authorizationHeader)
		w.Header().Set("Access-Control-Max-Age", "600")
		w.WriteHeader(http.StatusNoContent)
	}
	return r.Method == http.MethodGet
}

func (a *API) isMemberOrigin(origin string) bool {
	origins := a.memberOrigins()
	return slices.Contains(origins, origin) || slices.Contains(origins, strings.Replace(origin, "://localhost:", "://127.0.0.1:", 1))
}

// memberOrigins are written as a browser writes them.
func (a *API) memberOrigins() (origins []string) {
	scheme, defaultPort := "http://", ":80"
	if a.access.Identity != nil {
		scheme, defaultPort = "https://", ":443"
	}
	for _, address := range a.cluster.Addresses() {
		origins = append(origins, scheme+strings.ToLower(strings.TrimSuffix(address, defaultPort)))
	}
	return origins
}

// checkOrigin keeps a web page from using its visitor's browser to reach a server. Reads are refused
// too, which the standard library's check would let pass. Other programs send neither header.
func checkOrigin(r *http.Request) *api.Problem {
	site, origin := r.Header.Get("Sec-Fetch-Site"), r.Header.Get("Origin")
	_, originHost, _ := strings.Cut(origin, "://")
	if site == "same-origin" || (site == "" || site == "none") && (origin == "" || originHost == r.Host) {
		return nil
	}
	return problem.New(api.CodeForbidden, "a page from another site may not call this server")
}

// checkAddressee stops a page whose own name has been pointed at loopback, which the browser then
// takes for the same site. With TLS, the certificate does that.
func (a *Access) checkAddressee(r *http.Request) *api.Problem {
	if a.LocalAddresses == nil {
		return nil
	}
	name := hostName(r.Host)
	if ip, err := netip.ParseAddr(name); name == "" || name == "localhost" || err == nil && ip.IsLoopback() {
		return nil
	}
	if slices.ContainsFunc(a.LocalAddresses, func(address string) bool { return hostName(address) == name }) {
		return nil
	}
	return problem.New(api.CodeForbidden, "this server has no TLS, so it answers only to localhost and its own addresses, not to %.256q", r.Host)
}

func hostName(address string) string {
	return strings.ToLower(strings.TrimSuffix((&url.URL{Host: address}).Hostname(), "."))
}
