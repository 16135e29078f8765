// Package api holds the types and constants of Berth's HTTP contract.
//
// A nil map or slice is a field left out. An empty one is sent, and means "none". A time span is
// a string in the form of time.ParseDuration.
//
// Later releases may add fields, and values of the string types that have constants. So name the
// fields in a struct literal, and allow for a value that is not listed here.
package api

// DefaultAddress is where a server listens, and a client looks, unless told otherwise.
const DefaultAddress = "127.0.0.1:7420"

// The kinds of object that can be declared.
const (
	KindHost     = "Host"
	KindWorkload = "Workload"
	KindTeam     = "Team"
)
