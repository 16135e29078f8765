package api

// NewPeer names a server to add to the cluster, or the new address of one that has moved.
type NewPeer struct {
	Name    string `json:"name"`
	Address string `json:"address"`
}

// Transfer asks the leader to pass the leadership to another server.
type Transfer struct {
	// To is the next leader. Left out, it is the healthy voter with the longest log.
	To string `json:"to,omitzero"`
	// From makes a transfer with no To safe to repeat: nothing is done unless this server leads.
	From string `json:"from,omitzero"`
}

// Servers says where a cluster's voting members are.
type Servers struct {
	Cluster string `json:"cluster"`
	// Addresses are those that the members advertise, each HOST:PORT.
	Addresses []string `json:"addresses"`
	// Tag changes when the rest does.
	Tag string `json:"tag"`
}
