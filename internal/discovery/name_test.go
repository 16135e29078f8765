package discovery

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/miekg/dns"
)

func TestNamesAreParsed(t *testing.T) {
	for queried, want := range map[string]name{
		"BERTH.":                         {},
		"Web.berth.":                     {relative: "web", workload: "web"},
		"a._tcp.web.berth.":              {relative: "a._tcp.web", workload: "a._tcp.web"},
		"_udp.web.berth.":                {relative: "_udp.web", workload: "web", protocol: "udp"},
		"_HTTP._TCP.my_api.shop.berth.":  {relative: "_http._tcp.my_api.shop", workload: "my_api.shop", protocol: "tcp", service: "http"},
		"_udp._tcp.web.berth.":           {relative: "_udp._tcp.web", workload: "web", protocol: "tcp", service: "udp"},
		"80.10-0-0-5.addr.berth.":        {relative: "80.10-0-0-5.addr", address: netip.MustParseAddr("10.0.0.5")},
		"FD00-0-0-0-0-0-0-2.addr.berth.": {relative: "fd00-0-0-0-0-0-0-2.addr", address: netip.MustParseAddr("fd00::2")},
		"fd00--2.addr.berth.":            {relative: "fd00--2.addr", workload: "fd00--2.addr"},
		"080.10-0-0-5.addr.berth.":       {relative: "080.10-0-0-5.addr", workload: "080.10-0-0-5.addr"},
	} {
		if got, inside := parseName(queried); !inside || got != want {
			t.Errorf("%s: got %+v, %t", queried, got, inside)
		}
	}
	for _, outside := range []string{".", "web.", "notberth.", "berth.example.", `web\.berth.`} {
		if got, inside := parseName(outside); inside {
			t.Errorf("%s is taken for %+v", outside, got)
		}
	}
}

func FuzzParseName(f *testing.F) {
	for _, seed := range []string{"web.berth.", "_80._sctp.a.b.berth.", "_tcp.x.berth.", "1.0-0-0-0-0-0-0-1.addr.berth.", "1-2-3-4.addr.berth.", `a\.b\\.berth.`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, queried string) {
		n, inside := parseName(queried)
		if !inside || n.relative == "" {
			return
		}
		// The parts must spell the name again, or two names would have one meaning.
		spelt := n.workload
		if n.protocol != "" {
			spelt = "_" + string(n.protocol) + "." + spelt
		}
		if n.service != "" {
			spelt = "_" + n.service + "." + spelt
		}
		if n.address.IsValid() {
			spelt = addressLabel(n.address) + "." + targetsLabel
			if port, hasPort := strings.CutSuffix(n.relative, "."+spelt); hasPort && strings.Trim(port, "0123456789") == "" {
				spelt = port + "." + spelt
			}
		}
		if spelt != n.relative || spelt+"."+origin != dns.CanonicalName(queried) {
			t.Errorf("%q is taken for %+v", queried, n)
		}
	})
}
