package spec

import (
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	"github.com/berth/berth/api"
)

// Port is a range of port numbers on one address, or on all.
type Port struct {
	Address  string // in canonical form; empty for every address
	First    uint16
	Last     uint16
	Protocol Protocol
}

// Protocol is the transport protocol of a Port.
type Protocol string

// The protocols.
const (
	TCP  Protocol = "tcp"
	UDP  Protocol = "udp"
	SCTP Protocol = "sctp"
)

// ParsePort reads "[ADDRESS:]PORT[-PORT][/PROTOCOL]". An IPv6 address goes in brackets.
func ParsePort(written api.Port) (Port, error) {
	bad := func(why string) (Port, error) { return Port{}, fmt.Errorf("%.64q is not a port: %s", written, why) }
	text, protocol, hasProtocol := strings.Cut(string(written), "/")
	p := Port{Protocol: TCP}
	if hasProtocol {
		p.Protocol = Protocol(strings.ToLower(protocol))
	}
	if p.Protocol != TCP && p.Protocol != UDP && p.Protocol != SCTP {
		return bad("the protocol must be tcp, udp or sctp")
	}
	if colon := strings.LastIndexByte(text, ':'); colon >= 0 {
		bound, err := netip.ParseAddrPort(text[:colon] + ":1")
		if err != nil || bound.Addr().Zone() != "" {
			return bad("only an IP address may come before the colon, as in 10.0.0.5:443 or [::1]:443")
		}
		if address := bound.Addr().Unmap(); !address.IsUnspecified() {
			p.Address = address.String()
		}
		text = text[colon+1:]
	}
	firstText, lastText, isRange := strings.Cut(text, "-")
	if !isRange {
		lastText = firstText
	}
	first, firstErr := strconv.ParseUint(firstText, 10, 16)
	last, lastErr := strconv.ParseUint(lastText, 10, 16)
	if firstErr != nil || lastErr != nil || first == 0 {
		return bad("numbers run from 1 to 65535")
	}
	if last < first {
		return bad("the range runs backwards")
	}
	p.First, p.Last = uint16(first), uint16(last)
	return p, nil
}

func (p Port) String() string {
	text := strconv.Itoa(int(p.First))
	if p.Last != p.First {
		text += "-" + strconv.Itoa(int(p.Last))
	}
	if strings.Contains(p.Address, ":") {
		text = "[" + p.Address + "]:" + text
	} else if p.Address != "" {
		text = p.Address + ":" + text
	}
	return text + "/" + string(p.Protocol)
}

// Clashes reports whether the two cannot be reserved on one host.
func (p Port) Clashes(q Port) bool {
	return p.First <= q.Last && q.First <= p.Last && p.Protocol == q.Protocol &&
		(p.Address == q.Address || p.Address == "" || q.Address == "")
}

// PortsAPI returns the wire form, which is nil when there are none.
func PortsAPI(ports []Port) []api.Port {
	var written []api.Port
	for _, p := range ports {
		written = append(written, api.Port(p.String()))
	}
	return written
}

func parsePorts(written []api.Port) ([]Port, error) {
	ports, err := parseList("ports", written, maxPorts, ParsePort)
	for i, p := range ports {
		for _, earlier := range ports[:i] {
			if p.Clashes(earlier) {
				return nil, Invalid(fmt.Sprintf("ports[%d]", i), "%s overlaps %s", p, earlier)
			}
		}
	}
	return ports, err
}
