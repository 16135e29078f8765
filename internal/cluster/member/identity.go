package member

import (
	"github.com/hashicorp/raft"
)

// ClusterIDBytes is the size of a cluster's id, which is written in hexadecimal.
const ClusterIDBytes = 8

// Identity says which member a server is, and of which cluster. It is stored, and sent to peers.
type Identity struct {
	// Layout is the version of the data directory's layout.
	Layout int           `json:"format"`
	Member raft.ServerID `json:"member"`
	// Cluster is the id that Raft's connections must name. It is empty until this server belongs to a cluster.
	Cluster string `json:"cluster,omitempty"`
	// Founders are the first members, if this server was one. If it came later, Joined are the members
	// that it found. Either list is used until the log supplies a configuration.
	Founders List `json:"founders,omitempty"`
	Joined   List `json:"joined,omitempty"`
	// FormedFormat is the highest format that all the founders read when they formed the cluster. It is
	// zero on a server that joined later, after a recovery, and if an earlier release formed the cluster.
	FormedFormat int `json:"formedFormat,omitempty"`
	// Supersedes are the ids that the cluster had before each recovery, oldest first.
	Supersedes []string `json:"supersedes,omitempty"`
	// Removed says how this server learned that it is no longer a member.
	Removed string `json:"removed,omitempty"`
}

// FormedAs returns the id that the cluster formed with, before any recovery.
func (id Identity) FormedAs() string {
	if len(id.Supersedes) > 0 {
		return id.Supersedes[0]
	}
	return id.Cluster
}
