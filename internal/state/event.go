package state

import "github.com/berth/berth/internal/spec"

// Revision is one atomic change. Its events are the change itself, not a report of it: a server
// alters its records only by applying them, so nothing can move without a recorded reason.
type Revision struct {
	Number uint64  `cbor:"1,keyasint"`
	Time   int64   `cbor:"2,keyasint"`
	Actor  string  `cbor:"3,keyasint"`
	Events []Event `cbor:"4,keyasint"`
	// Owners describes the workloads that have placement events here and no event of their own.
	Owners []Owner `cbor:"5,keyasint,omitempty"`
}

// Owner is what a watcher needs to know of a placement's workload, as it was at the time.
type Owner struct {
	Name    string      `cbor:"1,keyasint"`
	Visible spec.Labels `cbor:"2,keyasint"`
	Ports   []spec.Port `cbor:"3,keyasint,omitempty"`
}

// Event puts or deletes the one record it carries. A move also deletes From; the placement that it
// puts exists already if it ends a handover.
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

// Move is an event in a workload's history.
type Move struct {
	Revision uint64 `cbor:"1,keyasint"`
	Time     int64  `cbor:"2,keyasint"`
	Actor    string `cbor:"3,keyasint"`
	Event    Event  `cbor:"4,keyasint"`
}

// isMove picks what a workload's owner did not ask for. Scaling is left out, or it would push the
// events that need explaining out of the history.
func (e *Event) isMove() bool {
	return e.Type == Moved || e.Type == Removed && e.Cause != ScaledDown && e.Cause != Released && e.Cause != Expired
}
