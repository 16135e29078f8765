package cli

import (
	"github.com/fatih/color"

	"github.com/berth/berth/api"
)

// tone is a colour, by what it means. The words say the same, so nothing is lost without it.
type tone color.Attribute

const (
	plain   = tone(color.Reset)
	good    = tone(color.FgGreen)
	caution = tone(color.FgYellow)
	bad     = tone(color.FgRed)
	faint   = tone(color.Faint)
)

func (t tone) paint(text string) string {
	c := color.New(color.Attribute(t))
	c.EnableColor() // its own guess looks only at stdout
	return c.Sprint(text)
}

// when is plain unless a condition holds.
func (t tone) when(condition bool) tone {
	if condition {
		return t
	}
	return plain
}

func hostTone(h *api.Host) tone {
	switch {
	case h.Status.State == api.HostLost:
		return bad
	case h.Status.State == api.HostReady && h.Availability == api.AvailabilityActive:
		return good
	}
	return caution
}

func placementTone(p *api.Placement) tone {
	switch p.State {
	case api.PlacementActive:
		return good
	case api.PlacementUnreachable:
		return bad
	}
	return caution
}

func peerTone(peer *api.Peer) tone {
	if peer.Healthy {
		return good
	}
	return bad
}

// eventTone marks only trouble, so that it stands out in a long stream.
func eventTone(e *api.Event) tone {
	switch {
	case e.Type == api.EventHostChanged && e.Host.Status.State == api.HostLost,
		e.Placement != nil && e.Placement.State == api.PlacementUnreachable:
		return bad
	case e.Type == api.EventHostChanged:
		return caution.when(e.Host.Status.State == api.HostSuspect)
	}
	return caution.when(e.Reason == api.CauseHostLost || e.Reason == api.CauseRuleBroken || e.Reason == api.CauseFailed)
}

func (v verb) tone() tone {
	switch v {
	case created:
		return good
	case deleted:
		return bad
	}
	return caution
}
