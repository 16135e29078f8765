package api

import "time"

// Revision is one atomic change, and one line of the event stream. A line with no events says
// only that the stream has reached its number.
type Revision struct {
	Revision uint64    `json:"revision"`
	Time     time.Time `json:"time,omitzero"`
	// Actor is who asked for the change, or "scheduler" if nobody did.
	Actor  string  `json:"actor,omitzero"`
	Events []Event `json:"events,omitzero"`
}

// Event is a change to one placement, host, workload, team or token, or to the cluster. It carries the object as the revision
// left it, or as it was when removed.
type Event struct {
	Type      EventType  `json:"type"`
	Placement *Placement `json:"placement,omitzero"`
	// From is the placement that a move replaced.
	From     *Placement `json:"from,omitzero"`
	Host     *Host      `json:"host,omitzero"`
	Workload *Workload  `json:"workload,omitzero"`
	Token    *Token     `json:"token,omitzero"`
	Team     *Team      `json:"team,omitzero"`
	Reason   Cause      `json:"reason"`
	Message  string     `json:"message,omitzero"`
}

// EventType says what happened.
type EventType string

// The types of event.
const (
	EventPlaced           EventType = "placed"
	EventMoved            EventType = "moved"
	EventRemoved          EventType = "removed"
	EventPlacementChanged EventType = "placement-changed"
	EventHostChanged      EventType = "host-changed"
	EventHostDeleted      EventType = "host-deleted"
	EventWorkloadChanged  EventType = "workload-changed"
	EventWorkloadDeleted  EventType = "workload-deleted"
	EventTokenCreated     EventType = "token-created"
	EventTokenRevoked     EventType = "token-revoked"
	EventTeamChanged      EventType = "team-changed"
	EventTeamDeleted      EventType = "team-deleted"
	// EventTokenChanged says that a token was rotated, or that a join token was used.
	EventTokenChanged EventType = "token-changed"
	// EventStopped says that a placement which was stopping no longer holds anything.
	EventStopped EventType = "stopped"
	// EventRunEnded says that a placement of a job is done, or has failed. Another event removes or replaces it.
	EventRunEnded EventType = "run-ended"
	// These are about the whole cluster, and carry only a message.
	EventFormatRaised EventType = "format-raised"
	EventRestored     EventType = "restored"
)

// Cause says why an event happened.
type Cause string

// The causes of events.
const (
	CauseRequested    Cause = "requested"
	CauseRoomAppeared Cause = "room-appeared"
	CauseScaledDown   Cause = "scaled-down"
	CauseReleased     Cause = "released"
	CauseRuleBroken   Cause = "rule-broken"
	CauseHostSilent   Cause = "host-silent"
	CauseHostLost     Cause = "host-lost"
	CauseHostReturned Cause = "host-returned"
	CauseHostDeleted  Cause = "host-deleted"
	CauseExpired      Cause = "expired"
	CauseDrained      Cause = "drained"
	CauseRebalanced   Cause = "rebalanced"
	CauseFailed       Cause = "failed"
	CauseReported     Cause = "reported"
	CauseRollout      Cause = "rollout"
	CauseDone         Cause = "done"
	CausePreempted    Cause = "preempted"
	CauseHeld         Cause = "held"
)

// Move is an item of a workload's history: a replica that changed host, or lost the one it had.
type Move struct {
	Revision uint64    `json:"revision"`
	Time     time.Time `json:"time"`
	Actor    string    `json:"actor"`
	Event
}
