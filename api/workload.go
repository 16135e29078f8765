package api

import (
	"encoding/json"
	"time"
)

// Workload is what should run: a replica count, its needs and its rules.
type Workload struct {
	Kind   string            `json:"kind,omitzero"`
	Name   string            `json:"name,omitzero"`
	Labels map[string]string `json:"labels,omitzero"`
	// Replicas is 1 when left out. It cannot be given with PerHost.
	Replicas *int `json:"replicas,omitzero"`
	// PerHost asks for one replica on each host that admits the workload.
	PerHost bool `json:"perHost,omitzero"`
	// Resources and Ports are reserved for each replica.
	Resources Resources `json:"resources,omitzero"`
	Ports     []Port    `json:"ports,omitzero"`
	// MaxPer caps the replicas in each domain. Its keys are host labels, or "host".
	MaxPer map[string]int `json:"maxPer,omitzero"`
	Rules  []Rule         `json:"rules,omitzero"`
	// Tolerations are "k=v", "k" or "*", each with an optional ":Effect".
	Tolerations []string `json:"tolerations,omitzero"`
	// SpreadBy lists the domains to spread over, outermost first.
	SpreadBy []string `json:"spreadBy,omitzero"`
	Strategy Strategy `json:"strategy,omitzero"`
	// Priority decides which workload is placed first, and which stays in a conflict: the higher. Nothing is evicted
	// to make room for it.
	Priority int `json:"priority,omitzero"`
	// MoveAfter is how long to wait for a lost host, such as "5m", or "never".
	MoveAfter string `json:"moveAfter,omitzero"`
	// Handover, such as "2m", has a planned move start the successor first, and wait that long for it.
	Handover string `json:"handover,omitzero"`
	// TTL, such as "30s", releases the workload unless it is renewed or written again in that time.
	TTL string `json:"ttl,omitzero"`
	// Data is handed, unread, to whoever runs the placements.
	Data json.RawMessage `json:"data,omitzero"`
	// Stack names the set of files that owns the workload.
	Stack string `json:"stack,omitzero"`

	// Revision is that of the last change. It and Status are ignored on input.
	Revision uint64          `json:"revision,omitzero"`
	Status   *WorkloadStatus `json:"status,omitzero"`
}

// Rule constrains where replicas go. Exactly one of Host, Near and Apart holds a selector.
type Rule struct {
	// Host selects the hosts to be on.
	Host string `json:"host,omitzero"`
	// Near selects the workloads to share a domain with. If it selects the workload itself, all
	// the replicas share one domain.
	Near string `json:"near,omitzero"`
	// Apart selects the workloads never to share a domain with. They are kept away from this one too.
	Apart string `json:"apart,omitzero"`
	// By is the domain of Near or Apart: a host label, or "host" (the default).
	By string `json:"by,omitzero"`
	// Soft rules are met if possible, by Weight (default 1).
	Soft   bool `json:"soft,omitzero"`
	Weight int  `json:"weight,omitzero"`
	// IgnoreCase applies to keys and values alike.
	IgnoreCase bool `json:"ignoreCase,omitzero"`
}

// Strategy chooses among hosts that the rules rank alike.
type Strategy string

// The strategies.
const (
	StrategySpread Strategy = "spread" // the default: the host with fewest of the workload, then the least loaded
	StrategyPack   Strategy = "pack"   // the most loaded host
)

// WorkloadStatus says how much of a workload is placed. Lists and events leave out Placements and Reasons.
type WorkloadStatus struct {
	Placed  int `json:"placed"`
	Pending int `json:"pending"`
	// Unreachable counts the placed replicas that are on lost hosts.
	Unreachable int         `json:"unreachable,omitzero"`
	Placements  []Placement `json:"placements,omitzero"`
	// Reasons say why the pending replicas fit nowhere, largest count first.
	Reasons []Reason `json:"reasons,omitzero"`
	// Backoffs are the hosts that the workload is kept off for now, because a placement failed there.
	Backoffs []Backoff `json:"backoffs,omitzero"`
}

// Placement is a replica on a host.
type Placement struct {
	// ID only rises and is never reused, so it serves as a fencing number.
	ID       uint64         `json:"id"`
	Workload string         `json:"workload"`
	Replica  int            `json:"replica"`
	Host     string         `json:"host"`
	State    PlacementState `json:"state"`
	Since    time.Time      `json:"since"`
	Ports    []Port         `json:"ports,omitzero"`
	// Data is sent only when one placement, or one host's, are asked for.
	Data json.RawMessage `json:"data,omitzero"`
	// SpecRevision is when the workload last changed in more than its replica count.
	SpecRevision uint64 `json:"specRevision"`
}

// PlacementState says whether a placement's host can be reached, and its part in a handover.
type PlacementState string

// The states of a placement.
const (
	PlacementActive      PlacementState = "active"
	PlacementStarting    PlacementState = "starting"    // the successor, until it is reported ready
	PlacementLeaving     PlacementState = "leaving"     // it keeps running until then
	PlacementUnreachable PlacementState = "unreachable" // its host is lost, and it has not moved
)
