package render

import (
	"github.com/fatih/color"

	"github.com/berth/berth/api"
)

// Color is a colour, named for what it means. The text always says the same, so nothing is lost without colour.
type Color color.Attribute

// The colours.
const (
	Plain   = Color(color.Reset)
	Good    = Color(color.FgGreen)
	Caution = Color(color.FgYellow)
	Bad     = Color(color.FgRed)
	Faint   = Color(color.Faint)
)

func (c Color) paint(text string) string {
	painter := color.New(color.Attribute(c))
	painter.EnableColor() // by default the library would decide from stdout alone
	return painter.Sprint(text)
}

// When returns the colour if a condition holds, and otherwise Plain.
func (c Color) When(condition bool) Color {
	if condition {
		return c
	}
	return Plain
}

// HostColor is the colour of a host's state.
func HostColor(h *api.Host) Color {
	switch {
	case h.Status.State == api.HostLost:
		return Bad
	case h.Status.State == api.HostReady && h.Availability == api.AvailabilityActive && len(h.Status.Clones) == 0:
		return Good
	}
	return Caution
}

// PlacementColor is the colour of a placement's state.
func PlacementColor(p *api.Placement) Color {
	switch {
	case p.State == api.PlacementActive && p.Health != api.HealthUnready:
		return Good
	case p.State == api.PlacementUnreachable:
		return Bad
	}
	return Caution
}

func peerColor(peer *api.Peer) Color {
	if peer.Healthy {
		return Good
	}
	return Bad
}

// EventColor marks only trouble, so that it stands out in a long stream.
func EventColor(e *api.Event) Color {
	hostChanged := e.Type == api.EventHostChanged && Known(e)
	switch {
	case hostChanged && e.Host.Status.State == api.HostLost,
		e.Placement != nil && e.Placement.State == api.PlacementUnreachable:
		return Bad
	case hostChanged:
		return Caution.When(e.Host.Status.State == api.HostSuspect)
	case e.Reason == api.CauseReported && e.Type == api.EventPlacementChanged && Known(e):
		return Caution.When(e.Placement.Health == api.HealthUnready)
	case e.Reason == api.CauseRollout && e.Workload != nil && e.Workload.Status != nil:
		return Caution.When(RolloutColor(e.Workload.Status.Rollout) == Caution)
	}
	return Caution.When(e.Reason == api.CauseHostLost || e.Reason == api.CauseRuleBroken || e.Reason == api.CauseFailed || e.Reason == api.CausePreempted)
}
