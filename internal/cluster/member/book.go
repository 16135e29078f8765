package member

import (
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/raft"
)

// AddressBook is what a server was told at start about itself and the others.
type AddressBook struct {
	// Name and Address are this server's.
	Name, Address string
	// Peers and Join are the values of --peers and --join.
	Peers map[string]string
	Join  []string
}

// Raft dials by id, so the address in its configuration can hold any text. A member that was added at
// another address than --peers gives for its name is recorded as "NEW instead of OLD". That tells each
// server that the flag is out of date, for as long as the flag says OLD.
const insteadOf = " instead of "

// Record returns the address to store for a member in Raft's configuration.
func (b AddressBook) Record(m Member) raft.ServerAddress {
	if listed := b.Peers[m.Name()]; listed != "" && listed != m.Address {
		return raft.ServerAddress(m.Address + insteadOf + listed)
	}
	return raft.ServerAddress(m.Address)
}

// RecordedAddress returns the member's address in a result of Record.
func RecordedAddress(record raft.ServerAddress) string {
	address, _, _ := strings.Cut(string(record), insteadOf)
	return address
}

// Locate returns where this server reaches a member. An address given at start wins over the
// recorded one, so all the servers can change address together.
func (b AddressBook) Locate(name, record string) string {
	recorded, outdated, _ := strings.Cut(record, insteadOf)
	if name == b.Name {
		return b.Address
	}
	if listed := b.Peers[name]; listed != "" && listed != outdated {
		return listed
	}
	return recorded
}

// Listed returns the servers in --peers, or else this one alone. Their ids are only their names.
func (b AddressBook) Listed() (members List) {
	if len(b.Peers) == 0 {
		return List{{raft.ServerID(b.Name), b.Address, true}}
	}
	for _, name := range slices.Sorted(maps.Keys(b.Peers)) {
		members = append(members, Member{raft.ServerID(name), b.Peers[name], true})
	}
	return members
}

// Contacts returns the listed servers, and then those in --join, which have no ids at all.
func (b AddressBook) Contacts() List {
	contacts := b.Listed()
	for _, address := range b.Join {
		contacts = append(contacts, Member{Address: address})
	}
	return contacts
}
