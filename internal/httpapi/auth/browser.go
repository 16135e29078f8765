package auth

import (
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/problem"
)

// CheckOrigin keeps a web page from using its visitor's browser to reach a server. Reads are refused
// too, which the standard library's check would let pass. Other programs send neither header.
func CheckOrigin(r *http.Request) *api.Problem {
	site, origin := r.Header.Get("Sec-Fetch-Site"), r.Header.Get("Origin")
	_, originHost, _ := strings.Cut(origin, "://")
	if site == "same-origin" || (site == "" || site == "none") && (origin == "" || originHost == r.Host) {
		return nil
	}
	return problem.New(api.CodeForbidden, "a page from another site may not call this server")
}

// CheckHostHeader stops DNS rebinding: a page whose own name has been pointed at loopback, which the
// browser then takes for the same site. With TLS the certificate stops it, and localAddresses is nil.
func CheckHostHeader(r *http.Request, localAddresses []string) *api.Problem {
	if localAddresses == nil {
		return nil
	}
	name := hostName(r.Host)
	if ip, err := netip.ParseAddr(name); name == "" || name == "localhost" || err == nil && ip.IsLoopback() {
		return nil
	}
	if slices.ContainsFunc(localAddresses, func(address string) bool { return hostName(address) == name }) {
		return nil
	}
	return problem.New(api.CodeForbidden, "this server has no TLS, so it answers only to localhost and its own addresses, not to %.256q", r.Host)
}

func hostName(address string) string {
	return strings.ToLower(strings.TrimSuffix((&url.URL{Host: address}).Hostname(), "."))
}
