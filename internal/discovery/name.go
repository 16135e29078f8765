package discovery

import (
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	"github.com/miekg/dns"

	"github.com/berth/berth/internal/spec"
)

const (
	origin = "berth."
	// targetsLabel is the label that the targets of SRV records lie under.
	targetsLabel = "addr"
	// The limits of DNS, for names written with no dot at the end.
	maxLabelLength = 63
	maxNameLength  = 253
)

// name is what a query asks about. Its text is in lower case.
type name struct {
	// relative is the whole name, less the origin. It is empty for the origin itself.
	relative string
	// address is set for a target, and then the fields below are not.
	address netip.Addr

	workload string
	protocol spec.Protocol // set for _tcp.web and _http._tcp.web
	service  string        // set for _http._tcp.web
}

// parseName reads a name as the dns package presents it. It reports false for one outside the origin.
func parseName(queried string) (name, bool) {
	queried = dns.CanonicalName(queried)
	if queried == origin {
		return name{}, true
	}
	relative, inside := strings.CutSuffix(queried, "."+origin)
	if !inside || relative == "" || !dns.IsSubDomain(origin, queried) { // the dot before the origin may be an escaped one
		return name{}, false
	}
	if address, ok := parseTarget(relative); ok {
		return name{relative: relative, address: address}, true
	}
	// A workload's name never starts with an underscore, so these forms hide none.
	if protocol, workload, ok := cutProtocol(relative); ok {
		return name{relative: relative, workload: workload, protocol: protocol}, true
	}
	first, rest, _ := strings.Cut(relative, ".")
	if protocol, workload, ok := cutProtocol(rest); ok && len(first) > 1 && first[0] == '_' {
		return name{relative: relative, workload: workload, protocol: protocol, service: first[1:]}, true
	}
	return name{relative: relative, workload: relative}, true
}

func cutProtocol(text string) (protocol spec.Protocol, workload string, ok bool) {
	label, workload, _ := strings.Cut(text, ".")
	label, underscored := strings.CutPrefix(label, "_")
	protocol = spec.Protocol(label)
	known := protocol == spec.TCP || protocol == spec.UDP || protocol == spec.SCTP
	return protocol, workload, underscored && known && workload != "" && workload[0] != '_'
}

// parsePortNumber takes only the usual spelling, so that a port has one name.
func parsePortNumber(text string) (uint16, bool) {
	number, err := strconv.ParseUint(text, 10, 16)
	return uint16(number), err == nil && text[0] != '0'
}

// targetName returns the target of an SRV record, as in 20417.10-0-0-5.addr.berth. The name spells its address, so
// it still resolves for a client that asks just after the replica has gone. It has the port because HAProxy gives an
// additional record to only one SRV record, and would miss a second replica on the same host.
func targetName(endpoint netip.AddrPort) string {
	return strconv.Itoa(int(endpoint.Port())) + "." + addressLabel(endpoint.Addr()) + "." + targetsLabel + "." + origin
}

func addressLabel(address netip.Addr) string {
	if address.Is4() {
		return strings.ReplaceAll(address.String(), ".", "-")
	}
	// All eight groups are written, since "::1" would make a label that starts with a hyphen.
	bytes, groups := address.As16(), make([]string, 8)
	for i := range groups {
		groups[i] = strconv.FormatUint(uint64(bytes[2*i])<<8|uint64(bytes[2*i+1]), 16)
	}
	return strings.Join(groups, "-")
}

// parseTarget reads what targetName wrote, less the origin. The port may be left out.
func parseTarget(relative string) (netip.Addr, bool) {
	label, ok := strings.CutSuffix(relative, "."+targetsLabel)
	if !ok {
		return netip.Addr{}, false
	}
	if port, rest, hasPort := strings.Cut(label, "."); hasPort {
		if _, ok := parsePortNumber(port); !ok {
			return netip.Addr{}, false
		}
		label = rest
	}
	separator := ":"
	if strings.Count(label, "-") == 3 {
		separator = "."
	}
	address, err := netip.ParseAddr(strings.ReplaceAll(label, "-", separator))
	return address, err == nil && addressLabel(address) == label
}

// checkWorkloadName says why a workload's name, in lower case, cannot be asked for.
func checkWorkloadName(workload string) error {
	if limit := maxNameLength - len(origin); len(workload) > limit {
		return fmt.Errorf("it is longer than %d characters", limit)
	}
	for label := range strings.SplitSeq(workload, ".") {
		if label == "" || len(label) > maxLabelLength {
			return fmt.Errorf("each part between its dots must have 1 to %d characters", maxLabelLength)
		}
	}
	if _, taken := parseTarget(workload); taken {
		return fmt.Errorf("the addresses under %s.%s are the targets of SRV records", targetsLabel, origin)
	}
	return nil
}
