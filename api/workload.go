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
	// AutoPorts names TCP ports that Berth chooses for each placement, from 20000 to 29999.
	AutoPorts []string `json:"autoPorts,omitzero"`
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
	// Update has a change to what the replicas run or reserve reach them a few at a time.
	Update *Update `json:"update,omitzero"`
	// MaxUnavailable is the most replicas that a planned stop may leave not serving.
	MaxUnavailable *int `json:"maxUnavailable,omitzero"`
	// StopTimeout, such as "30s", keeps others from starting on an ended placement's room until it is reported
	// stopped, or for that long.
	StopTimeout string `json:"stopTimeout,omitzero"`
	// StopIfCutOff, such as "20s", has an agent stop the work once it has been out of touch for that long.
	StopIfCutOff string `json:"stopIfCutOff,omitzero"`
	// Job marks a workload whose replicas finish.
	Job *Job `json:"job,omitzero"`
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
	StrategyTight  Strategy = "tight"  // the host and card where it leaves the most that other work could use
)

// WorkloadStatus says how much of a workload is placed. Lists and events leave out Placements, Stopping,
// Failures and Reasons.
type WorkloadStatus struct {
	Placed  int `json:"placed"`
	Pending int `json:"pending"`
	// Unreachable counts the placed replicas that are on lost hosts.
	Unreachable int `json:"unreachable,omitzero"`
	// Serving counts the placed replicas that are ready and can be reached.
	Serving int `json:"serving"`
	// Done and Failed count a job's replicas that have ended. Failures has the last message of 20 replicas that
	// have failed at least once, starting with those that have no retry left.
	Done     int          `json:"done,omitzero"`
	Failed   int          `json:"failed,omitzero"`
	Failures []JobFailure `json:"failures,omitzero"`
	// Ended is when a job's last replica ended.
	Ended time.Time `json:"ended,omitzero"`
	// Rollout is there for a workload with an Update.
	Rollout    *Rollout    `json:"rollout,omitzero"`
	Placements []Placement `json:"placements,omitzero"`
	// Stopping has the placements that have ended and may still run.
	Stopping []Placement `json:"stopping,omitzero"`
	// Reasons say why the pending replicas fit nowhere, largest count first.
	Reasons []Reason `json:"reasons,omitzero"`
	// Backoffs are the hosts that the workload is kept off for now, because a placement failed there.
	Backoffs []Backoff `json:"backoffs,omitzero"`
}
