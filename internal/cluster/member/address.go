package member

import (
	"fmt"
	"maps"
	"net"
	"net/url"
	"slices"
	"strconv"

	"github.com/berth/berth/internal/spec"
)

// CheckAddress says why an address cannot be one at which other servers reach a server.
func CheckAddress(address string) error {
	u, err := url.Parse("//" + address)
	if err != nil || u.Host != address || u.Hostname() == "" {
		return fmt.Errorf("%.256q must be HOST:PORT", address)
	}
	if port, err := strconv.ParseUint(u.Port(), 10, 16); err != nil || port == 0 {
		return fmt.Errorf("%.256q must be HOST:PORT", address)
	}
	return nil
}

// IsWildcard reports whether an address is one to listen on, which names no machine.
func IsWildcard(address string) bool {
	host, _, _ := net.SplitHostPort(address)
	return host == "" || net.ParseIP(host).IsUnspecified()
}

// CheckPeers says why some names and addresses cannot be the servers of one cluster.
func CheckPeers(peers map[string]string) error {
	if len(peers) > Max {
		return fmt.Errorf("a cluster has at most %d servers", Max)
	}
	owners := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(peers)) {
		address := peers[name]
		if err := spec.CheckName(name); err != nil {
			return err
		}
		if CheckAddress(address) != nil {
			return fmt.Errorf("the address of %s, %q, must be HOST:PORT", name, address)
		}
		if other, taken := owners[address]; taken {
			return fmt.Errorf("%s and %s have the same address", other, name)
		}
		owners[address] = name
	}
	return nil
}
