package state

import (
	"strings"

	"github.com/berth/berth/internal/spec"
)

// Revision is one atomic change. Its events are the change itself, not a report of it: a server
// alters its records only by applying them, so nothing can move without a recorded reason.
type Revision struct {
	Number uint64  `cbor:"1,keyasint"`
	Time   int64   `cbor:"2,keyasint"`
	Actor  string  `cbor:"3,keyasint"`
	Events []Event `cbor:"4,keyasint"`
	// Owners describes the workloads that have placement events here and no event of their own. It
	// also holds the former labels of each host and workload whose labels changed: see FormerLabels.
	Owners []Owner `cbor:"5,keyasint,omitempty"`
}

// Owner is what a watcher needs to know of a placement's workload, as it was at the time.
type Owner struct {
	Name    string      `cbor:"1,keyasint"`
	Visible spec.Labels `cbor:"2,keyasint"`
	Ports   []spec.Port `cbor:"3,keyasint,omitempty"`
}

// The former labels of an object are stored as an Owner under one of these prefixes. No name has a
// slash, so a server of the first release stores such an Owner and never looks it up.
const (
	formerHostPrefix     = "host/"
	formerWorkloadPrefix = "workload/"
)

// FormerHostLabels returns the Owner that records a host's labels before a revision changed them.
func FormerHostLabels(old *Host) Owner {
	return Owner{Name: formerHostPrefix + old.Name, Visible: old.Visible}
}

// FormerWorkloadLabels is FormerHostLabels for a workload.
func FormerWorkloadLabels(old *Workload) Owner {
	return Owner{Name: formerWorkloadPrefix + old.Name, Visible: old.Visible}
}

// FormerLabels returns, by name, the labels that hosts and workloads had before the revision changed
// them. A watcher needs them to learn that an object has left its selector.
func (r *Revision) FormerLabels() (hosts, workloads map[string]spec.Labels) {
	hosts, workloads = map[string]spec.Labels{}, map[string]spec.Labels{}
	for _, o := range r.Owners {
		if name, ok := strings.CutPrefix(o.Name, formerHostPrefix); ok {
			hosts[name] = o.Visible
		} else if name, ok := strings.CutPrefix(o.Name, formerWorkloadPrefix); ok {
			workloads[name] = o.Visible
		}
	}
	return hosts, workloads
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
