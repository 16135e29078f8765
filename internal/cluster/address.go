package cluster

import (
	"fmt"
	"maps"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/raft"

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

// Raft dials by id, so the address in its configuration is ours to use. A member that was added away
// from where --peers lists its name records both, so that the outdated flag does not hide it.
const insteadOf = " instead of "

func (c *Cluster) recordOf(m Member) raft.ServerAddress {
	if listed := c.config.Peers[m.Name()]; listed != "" && listed != m.Address {
		return raft.ServerAddress(m.Address + insteadOf + listed)
	}
	return raft.ServerAddress(m.Address)
}

// locate returns where this server reaches a member. An address given at start wins over the
// recorded one, so all the servers can change address together.
func (c *Cluster) locate(name, record string) string {
	recorded, outdated, _ := strings.Cut(record, insteadOf)
	if name == c.config.Name {
		return c.config.Address
	}
	if listed := c.config.Peers[name]; listed != "" && listed != outdated {
		return listed
	}
	return recorded
}

// CheckPeers says why some names and addresses cannot be the servers of one cluster.
func CheckPeers(peers map[string]string) error {
	if len(peers) > MaxMembers {
		return fmt.Errorf("a cluster has at most %d servers", MaxMembers)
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
