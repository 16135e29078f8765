package cluster

import (
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/raft"
)

// Member is a server of the cluster.
type Member struct {
	// ID is the name, a slash, and a random part that is lost with the data directory, so that a
	// wiped server is a stranger and never votes as its old self.
	ID      raft.ServerID `json:"id"`
	Address string        `json:"address"`
	Voter   bool          `json:"voter"`
}

// Name returns the name that the operator gave the server.
func (m Member) Name() string { return nameOf(m.ID) }

func nameOf(id raft.ServerID) string {
	name, _, _ := strings.Cut(string(id), "/")
	return name
}

func configurationOf(members []Member) (configuration raft.Configuration) {
	for _, m := range members {
		configuration.Servers = append(configuration.Servers, raft.Server{ID: m.ID, Address: raft.ServerAddress(m.Address)})
	}
	return configuration
}

func membersOf(configuration raft.Configuration) (members []Member) {
	for _, s := range configuration.Servers {
		members = append(members, Member{s.ID, string(s.Address), s.Suffrage == raft.Voter})
	}
	return members
}

// members lists the servers by name, each at the address where this server reaches it.
func (c *Cluster) members() (members []Member) {
	if r := c.raft.Load(); r != nil {
		members = membersOf(r.GetConfiguration().Configuration())
	}
	if id := c.identity.Load(); len(members) == 0 {
		members = slices.Concat(id.Founders, id.Joined)
	}
	if len(members) == 0 {
		return c.listedPeers()
	}
	for i, m := range members {
		members[i].Address = c.locate(m.Name(), m.Address)
	}
	slices.SortFunc(members, func(a, b Member) int { return strings.Compare(a.Name(), b.Name()) })
	return members
}

// listedPeers are the servers named at start, whose ids are not known yet.
func (c *Cluster) listedPeers() (members []Member) {
	if len(c.config.Peers) == 0 {
		return []Member{{raft.ServerID(c.config.Name), c.config.Address, true}}
	}
	for _, name := range slices.Sorted(maps.Keys(c.config.Peers)) {
		members = append(members, Member{raft.ServerID(name), c.config.Peers[name], true})
	}
	return members
}

// contacts are the listed peers, and then the servers to join, whose names are not known either.
func (c *Cluster) contacts() []Member {
	contacts := c.listedPeers()
	for _, address := range c.config.Join {
		contacts = append(contacts, Member{Address: address})
	}
	return contacts
}

func (c *Cluster) member(id raft.ServerID) (Member, bool) {
	for _, m := range c.members() {
		if m.ID == id {
			return m, true
		}
	}
	return Member{}, false
}

func majorityOf(members []Member) int {
	voters := 0
	for _, m := range members {
		if m.Voter {
			voters++
		}
	}
	return voters/2 + 1
}

func named(members []Member, name string) (Member, bool) {
	i := slices.IndexFunc(members, func(m Member) bool { return m.Name() == name })
	if i < 0 {
		return Member{}, false
	}
	return members[i], true
}

func includes(members []Member, id raft.ServerID) bool {
	return slices.ContainsFunc(members, func(m Member) bool { return m.ID == id })
}

func namesOf(members []Member) string {
	names := make([]string, len(members))
	for i, m := range members {
		names[i] = m.Name()
	}
	return strings.Join(names, nameSeparator)
}
