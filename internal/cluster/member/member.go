// Package member describes the servers of a cluster: who they are, and where to reach them. It does no I/O.
package member

import (
	"slices"
	"strings"

	"github.com/hashicorp/raft"
)

// Max is the most servers that a cluster has.
const Max = 9

// NameSeparator stands between the names in List.Names.
const NameSeparator = ", "

// Member is a server of the cluster.
type Member struct {
	// ID is the name, a slash, and a random part. The random part is lost with the data directory, so a
	// wiped server is a new member and cannot cast a second vote in a term.
	ID      raft.ServerID `json:"id"`
	Address string        `json:"address"`
	Voter   bool          `json:"voter"`
}

// Name returns the name that the operator gave the server.
func (m Member) Name() string { return NameOf(m.ID) }

// NameOf returns the name in a member's id.
func NameOf(id raft.ServerID) string {
	name, _, _ := strings.Cut(string(id), "/")
	return name
}

// List is some members.
type List []Member

// FromConfiguration lists the servers of a Raft configuration, with their addresses as recorded.
func FromConfiguration(configuration raft.Configuration) (members List) {
	for _, s := range configuration.Servers {
		members = append(members, Member{s.ID, string(s.Address), s.Suffrage == raft.Voter})
	}
	return members
}

// AsVoters returns a Raft configuration in which every member votes.
func (l List) AsVoters() (configuration raft.Configuration) {
	for _, m := range l {
		configuration.Servers = append(configuration.Servers, raft.Server{ID: m.ID, Address: raft.ServerAddress(m.Address)})
	}
	return configuration
}

// Where returns a new list of the members that pass a test.
func (l List) Where(keep func(Member) bool) List {
	return slices.DeleteFunc(slices.Clone(l), func(m Member) bool { return !keep(m) })
}

// Get returns the member with an id.
func (l List) Get(id raft.ServerID) (Member, bool) {
	return l.find(func(m Member) bool { return m.ID == id })
}

// Named returns the member with a name.
func (l List) Named(name string) (Member, bool) {
	return l.find(func(m Member) bool { return m.Name() == name })
}

func (l List) find(matches func(Member) bool) (Member, bool) {
	if i := slices.IndexFunc(l, matches); i >= 0 {
		return l[i], true
	}
	return Member{}, false
}

// Includes reports whether a member has an id.
func (l List) Includes(id raft.ServerID) bool {
	_, found := l.Get(id)
	return found
}

// Majority returns how many of the voters make a quorum.
func (l List) Majority() int { return len(l.Where(func(m Member) bool { return m.Voter }))/2 + 1 }

// Names returns the members' names as one text.
func (l List) Names() string {
	names := make([]string, len(l))
	for i, m := range l {
		names[i] = m.Name()
	}
	return strings.Join(names, NameSeparator)
}
