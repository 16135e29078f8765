package state

import "github.com/berth/berth/internal/spec"

// Event stores or deletes the one record that it carries. A Moved event also deletes From. When a move
// ends a handover, its Placement exists already and is replaced.
type Event struct {
	Type      EventType  `cbor:"1,keyasint"`
	Cause     Cause      `cbor:"2,keyasint,omitempty"`
	Message   string     `cbor:"3,keyasint,omitempty"`
	Placement *Placement `cbor:"4,keyasint,omitempty"`
	From      *Placement `cbor:"5,keyasint,omitempty"`
	Host      *Host      `cbor:"6,keyasint,omitempty"`
	Workload  *Workload  `cbor:"7,keyasint,omitempty"`
	Totals    *Totals    `cbor:"8,keyasint,omitempty"`
	Token     *Token     `cbor:"9,keyasint,omitempty"`
}

// Totals are a host's or workload's figures at the end of a revision.
type Totals struct {
	Placed      int            `cbor:"1,keyasint,omitempty"`
	Pending     int            `cbor:"2,keyasint,omitempty"`
	Unreachable int            `cbor:"3,keyasint,omitempty"`
	Used        spec.Resources `cbor:"4,keyasint,omitempty"`
}

// EventType says what an Event does.
type EventType uint8

// The types of event.
const (
	Placed EventType = iota + 1
	Moved
	Removed
	PlacementChanged
	HostChanged
	HostDeleted
	WorkloadChanged
	WorkloadDeleted
	TokenCreated
	TokenRevoked
	// FormatRaised and Restored carry only a message, and need format 2.
	FormatRaised
	Restored
)

// Cause says why an Event happened.
type Cause uint8

// The causes.
const (
	Requested Cause = iota
	RoomAppeared
	ScaledDown
	Released
	RuleBroken
	HostWentSilent
	HostWasLost
	HostReturned
	HostWasDeleted
	Expired
	Drained
	Rebalanced
	Failed
)
