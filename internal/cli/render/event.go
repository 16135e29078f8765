package render

import (
	"fmt"

	"github.com/berth/berth/api"
)

// EventText says what happened and why, leaving out the reason that is usual for its type.
func EventText(e *api.Event) string {
	text := whatHappened(e)
	usual := e.Reason == api.CauseRequested || e.Reason == ""
	switch {
	case e.Type == api.EventWorkloadChanged && Known(e) && e.Message != "":
		return "workload " + e.Workload.Name + ": " + e.Message
	case usual && e.Message == "":
		return text
	case usual:
		return text + ": " + e.Message
	case e.Message == "":
		return text + ": " + string(e.Reason)
	}
	return fmt.Sprintf("%s: %s, %s", text, e.Reason, e.Message)
}

func whatHappened(e *api.Event) string {
	if !Known(e) {
		return string(e.Type) + subjectOf(e)
	}
	p := e.Placement
	switch e.Type {
	case api.EventPlaced:
		if p.State == api.PlacementStarting {
			return fmt.Sprintf("%s is starting on %s (id %d)", ReplicaName(p), p.Host, p.ID)
		}
		return fmt.Sprintf("%s placed on %s (id %d)", ReplicaName(p), p.Host, p.ID)
	case api.EventMoved:
		return fmt.Sprintf("%s moved from %s to %s (id %d, was %d)", ReplicaName(p), e.From.Host, p.Host, p.ID, e.From.ID)
	case api.EventRemoved:
		return fmt.Sprintf("%s removed from %s (id %d)", ReplicaName(p), p.Host, p.ID)
	case api.EventPlacementChanged:
		return fmt.Sprintf("%s on %s is %s (id %d)", ReplicaName(p), p.Host, p.State, p.ID)
	case api.EventHostChanged:
		return fmt.Sprintf("host %s is %s", e.Host.Name, HostState(e.Host))
	case api.EventHostDeleted:
		return fmt.Sprintf("host %s deleted", e.Host.Name)
	case api.EventWorkloadChanged:
		return fmt.Sprintf("workload %s set, with replicas: %s", e.Workload.Name, Replicas(e.Workload))
	case api.EventWorkloadDeleted:
		return fmt.Sprintf("workload %s deleted", e.Workload.Name)
	case api.EventTokenCreated:
		return fmt.Sprintf("token %s created, with the role %s", e.Token.Name, e.Token.Role)
	case api.EventTokenRevoked:
		return fmt.Sprintf("token %s revoked", e.Token.Name)
	}
	return string(e.Type)
}

// Known reports whether an event has a type that this release knows, and the objects that go with that type.
// A newer server may send others, so check it before following an event's pointers.
func Known(e *api.Event) bool {
	switch e.Type {
	case api.EventPlaced, api.EventRemoved, api.EventPlacementChanged:
		return e.Placement != nil
	case api.EventMoved:
		return e.Placement != nil && e.From != nil
	case api.EventHostChanged:
		return e.Host != nil && e.Host.Status != nil
	case api.EventHostDeleted:
		return e.Host != nil
	case api.EventWorkloadChanged, api.EventWorkloadDeleted:
		return e.Workload != nil
	case api.EventTokenCreated, api.EventTokenRevoked:
		return e.Token != nil
	}
	return false
}

// subjectOf names the object that an event carries, after a space, or returns "".
func subjectOf(e *api.Event) string {
	switch {
	case e.Placement != nil:
		return fmt.Sprintf(" %s on %s (id %d)", ReplicaName(e.Placement), e.Placement.Host, e.Placement.ID)
	case e.Host != nil:
		return " " + e.Host.Name
	case e.Workload != nil:
		return " " + e.Workload.Name
	case e.Token != nil:
		return " " + e.Token.Name
	}
	return ""
}
