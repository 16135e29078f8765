package api

// Team owns workloads, and bounds what they may take together.
type Team struct {
	Kind string `json:"kind,omitzero"`
	// Name is in lower case.
	Name string `json:"name,omitzero"`
	// Quota is the most that the team's placements may reserve. A resource that is left out has no limit.
	Quota Resources `json:"quota,omitzero"`
	// MaxReplicas is the most replicas that may be placed.
	MaxReplicas *int `json:"maxReplicas,omitzero"`
	// MaxPriority is the highest priority that the team's tokens may give a workload.
	MaxPriority *int `json:"maxPriority,omitzero"`
	// Trusted lets the team's tokens write workloads that cannot be preempted.
	Trusted bool `json:"trusted,omitzero"`
	// Stack names the set of files that owns the team.
	Stack string `json:"stack,omitzero"`
	// Revision is that of the last change. It and Status are ignored on input.
	Revision uint64      `json:"revision,omitzero"`
	Status   *TeamStatus `json:"status,omitzero"`
}

// TeamStatus says how much a team has taken. Events leave it out.
type TeamStatus struct {
	// Used is what the team's placements reserve, and Replicas is how many are placed. One that is being handed
	// over counts once.
	Used      Resources `json:"used"`
	Replicas  int       `json:"replicas"`
	Workloads int       `json:"workloads"`
}
