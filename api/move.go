package api

import "time"

// HostSet picks hosts by name, by selector, or both.
type HostSet struct {
	Hosts    []string `json:"hosts,omitzero"`
	Selector string   `json:"selector,omitzero"`
	// Deadline is for a drain only. After that long, such as "1h", it waits neither for jobs nor for maxUnavailable.
	Deadline string `json:"deadline,omitzero"`
}

// Destination says where to move a placement.
type Destination struct {
	// To is a host. Left out, it is the best other.
	To string `json:"to,omitzero"`
}

// FailureReport says that a placement cannot run on its host.
type FailureReport struct {
	// Message goes into the event.
	Message string `json:"message,omitzero"`
}

// Rebalance asks for replicas to move to where they meet more soft rules, or spread more evenly.
type Rebalance struct {
	// Selector picks the workloads. Left out, it is all of them.
	Selector string `json:"selector,omitzero"`
	// MaxMoves is the most replicas to move: 100 when left out.
	MaxMoves int `json:"maxMoves,omitzero"`
}

// Blocker says why a placement is still on a draining host.
type Blocker struct {
	Placement uint64      `json:"placement"`
	Workload  string      `json:"workload"`
	Replica   int         `json:"replica"`
	Code      BlockerCode `json:"code"`
	Message   string      `json:"message"`
	// Reasons say why the other hosts cannot take it.
	Reasons []Reason `json:"reasons,omitzero"`
	// DisplayName is its workload's.
	DisplayName string `json:"displayName,omitzero"`
	// DisplayMessage is Message with workloads under their display names. It is left out if that makes no difference.
	DisplayMessage string `json:"displayMessage,omitzero"`
}

// BlockerCode is the kind of thing that keeps a placement from moving.
type BlockerCode string

// The kinds of blocker.
const (
	BlockerNoFit       BlockerCode = "no-fit"      // no other host can take it
	BlockerTied        BlockerCode = "tied"        // a replica that a near rule ties to it cannot go along
	BlockerPinned      BlockerCode = "pinned"      // its moveAfter is never
	BlockerHandover    BlockerCode = "handover"    // its workload has a handover in flight
	BlockerUnavailable BlockerCode = "unavailable" // stopping it would pass its maxUnavailable
	BlockerJob         BlockerCode = "job"         // it is a job's replica, which is left to finish
	BlockerFixed       BlockerCode = "fixed"       // it is fixed, so only what runs it can end it
	BlockerQuota       BlockerCode = "quota"       // it would take a larger version, and pass its team's quota
	BlockerPerHost     BlockerCode = "per-host"    // it is removed once the others have gone
	BlockerQueued      BlockerCode = "queued"      // nothing is in its way, and it is about to move
)

// Backoff is a host that takes no new placement of a workload, because one failed there.
type Backoff struct {
	Host     string    `json:"host"`
	Failures int       `json:"failures"`
	Until    time.Time `json:"until"`
}
