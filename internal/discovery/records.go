package discovery

import (
	"iter"
	"net/netip"
	"slices"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/spec"
)

// replica is a serving placement.
type replica struct {
	workload, host string
	ports          []spec.Port
	autoPorts      map[string]int
}

// declaration is the ports that a workload asks for. Their names exist even while no replica serves.
type declaration struct {
	ports     []spec.Port
	autoPorts []string
}

// parsePorts leaves out a port that it cannot read, which only a later release could have written.
func parsePorts(written []api.Port) (ports []spec.Port) {
	for _, text := range written {
		if port, err := spec.ParsePort(text); err == nil {
			ports = append(ports, port)
		}
	}
	return ports
}

// records is where one workload's replicas are reached.
type records struct {
	replicas   int
	ipv4, ipv6 pool[netip.Addr]
	autoPorts  map[string]*pool[netip.AddrPort]
	// ports is keyed by a whole range, so a wide one costs no more than a single port. Its keys have no Address.
	ports map[spec.Port]*pool[netip.Addr]
}

func newRecords() *records {
	return &records{autoPorts: map[string]*pool[netip.AddrPort]{}, ports: map[spec.Port]*pool[netip.Addr]{}}
}

// change adds a replica, for a delta of 1, or removes it, for -1. Its host's address is zero if there is none.
func (r *records) change(of *replica, host netip.Addr, delta int) {
	r.replicas += delta
	for _, port := range of.ports {
		address := host
		if port.Address != "" {
			address, port.Address = netip.MustParseAddr(port.Address), "" // ParsePort wrote it
		}
		if address.IsValid() {
			changePool(r.ports, port, address, delta)
		}
	}
	if !host.IsValid() {
		return
	}
	if host.Is4() {
		r.ipv4.change(host, delta)
	} else {
		r.ipv6.change(host, delta)
	}
	for service, number := range of.autoPorts {
		changePool(r.autoPorts, service, netip.AddrPortFrom(host, uint16(number)), delta)
	}
}

// endpoints yields the addresses and ports of a service, each once and in random order.
func (r *records) endpoints(n name) iter.Seq[netip.AddrPort] {
	if named := r.autoPorts[n.service]; named != nil && n.protocol == spec.TCP {
		return shuffled(named.items)
	}
	return func(yield func(netip.AddrPort) bool) {
		number, ok := parsePortNumber(n.service)
		if !ok {
			return
		}
		// During a rollout, two versions may have the port in different ranges.
		var lists [][]netip.Addr
		for port, addresses := range r.ports {
			if n.coversPort(port) {
				lists = append(lists, addresses.items)
			}
		}
		seen := map[netip.Addr]bool{}
		for address := range shuffled(lists...) {
			if !seen[address] && !yield(netip.AddrPortFrom(address, number)) {
				return
			}
			seen[address] = true
		}
	}
}

// has reports whether a replica is reached under the name of a service or a protocol.
func (r *records) has(n name) bool {
	for port := range r.ports {
		if n.coversPort(port) {
			return true
		}
	}
	for service := range r.autoPorts {
		if n.coversAutoPort(service) {
			return true
		}
	}
	return false
}

// has reports whether the workload asks for a port under the name of a service or a protocol.
func (d declaration) has(n name) bool {
	return slices.ContainsFunc(d.ports, n.coversPort) || slices.ContainsFunc(d.autoPorts, n.coversAutoPort)
}

func (n name) coversPort(port spec.Port) bool {
	number, numeric := parsePortNumber(n.service)
	return n.protocol == port.Protocol && (n.service == "" || numeric && port.First <= number && number <= port.Last)
}

func (n name) coversAutoPort(service string) bool {
	return n.protocol == spec.TCP && (n.service == "" || n.service == service)
}
