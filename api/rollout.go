package api

import (
	"encoding/json"
	"time"
)

// Update says how a new version of a workload replaces the old one.
type Update struct {
	// Parallel is how many replicas are replaced at once: 1 when left out.
	Parallel *int  `json:"parallel,omitzero"`
	Order    Order `json:"order,omitzero"`
	// Timeout is how long each has to become ready and settle: "5m" when left out.
	Timeout string `json:"timeout,omitzero"`
	// Settle is how long each must stay ready before it counts.
	Settle    string    `json:"settle,omitzero"`
	OnFailure OnFailure `json:"onFailure,omitzero"`
}

// Order says whether a replica's old version stops before its new one starts.
type Order string

// The orders.
const (
	OrderStopFirst  Order = "stop-first" // the default
	OrderStartFirst Order = "start-first"
)

// OnFailure says what a rollout does when a replica fails it.
type OnFailure string

// The answers to a failure.
const (
	OnFailureRollback OnFailure = "rollback" // the default
	OnFailurePause    OnFailure = "pause"
)

// Rollout says how far a workload's replicas are on their way to one version.
type Rollout struct {
	State RolloutState `json:"state"`
	// Target is the version that they are to run. During and after a rollback it is not the Declared one.
	Target   uint64 `json:"target"`
	Declared uint64 `json:"declared"`
	// Updated counts the placed replicas that have the target.
	Updated int `json:"updated"`
	// Message says what failed, or what is in the way.
	Message string `json:"message"`
}

// RolloutState is the stage of a Rollout.
type RolloutState string

// The states of a rollout.
const (
	RolloutRolling    RolloutState = "rolling" // forward, or back
	RolloutBlocked    RolloutState = "blocked" // it goes on by itself once it can
	RolloutPaused     RolloutState = "paused"
	RolloutComplete   RolloutState = "complete"
	RolloutRolledBack RolloutState = "rolled-back"
)

// Version is what a workload's replicas run and reserve, as one revision declared it.
type Version struct {
	// Version is the number of that revision.
	Version uint64    `json:"version"`
	Time    time.Time `json:"time"`
	// Completed says that a rollout to it has completed, and Failed that the last one failed.
	Completed bool `json:"completed,omitzero"`
	Failed    bool `json:"failed,omitzero"`
	// Placed counts the replicas that have it now.
	Placed int `json:"placed"`

	Resources Resources `json:"resources,omitzero"`
	Ports     []Port    `json:"ports,omitzero"`
	AutoPorts []string  `json:"autoPorts,omitzero"`
	// Rules has the host rules alone.
	Rules       []Rule          `json:"rules,omitzero"`
	Tolerations []string        `json:"tolerations,omitzero"`
	Data        json.RawMessage `json:"data,omitzero"`
}

// Undo asks for an earlier version to be declared again.
type Undo struct {
	// To is that version. Left out, it is the last one before the declared one that did not fail.
	To uint64 `json:"to,omitzero"`
}
