package rule

import (
	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/scheduler/fleet"
	"github.com/berth/berth/internal/state"
)

// openRule gives new placements only to hosts that are ready and active. It evicts nothing.
var openRule = rule{
	hostOnly: true,
	bind:     func(c *Checker) { c.filters = append(c.filters, ready{c.Fleet}, active{c.Fleet}) },
}

type ready struct{ fleet *fleet.Fleet }

var notReady = [...]string{state.NoAgent: "has no agent yet", state.Suspect: "is suspect", state.Lost: "is lost"}

func (ready) code() api.Obstacle { return api.ObstacleNotReady }

func (r ready) passes(at fleet.Slot, as Mode) bool {
	return !as.isNew() || r.fleet.Open().Has(at) || r.fleet.Host(at).Liveness() == state.Ready
}

func (r ready) variant(at fleet.Slot) string { return notReady[r.fleet.Host(at).Liveness()] }

func (r ready) describe(at fleet.Slot, _ Mode) []description { return says(r.variant(at), "") }

type active struct{ fleet *fleet.Fleet }

var notActive = [...]string{state.Cordoned: "is cordoned", state.Draining: "is draining"}

func (active) code() api.Obstacle { return api.ObstacleCordoned }

func (a active) passes(at fleet.Slot, as Mode) bool {
	return !as.isNew() || a.fleet.Open().Has(at) || a.fleet.Host(at).Availability == state.Active
}

func (a active) variant(at fleet.Slot) string { return notActive[a.fleet.Host(at).Availability] }

func (a active) describe(at fleet.Slot, _ Mode) []description { return says(a.variant(at), "") }
