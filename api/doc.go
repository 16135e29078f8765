// Package api holds the types and constants of Berth's HTTP contract.
//
// A nil map or slice is a field left out. An empty one is sent, and means "none".
package api

// DefaultAddress is where a server listens, and a client looks, unless told otherwise.
const DefaultAddress = "127.0.0.1:7420"

// The kinds of object that can be declared.
const (
	KindHost     = "Host"
	KindWorkload = "Workload"
)
