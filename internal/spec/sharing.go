package spec

import (
	"cmp"
	"slices"

	"github.com/berth/berth/api"
)

// WhenFull is what a replica with nowhere to go may do about work of lower priority.
type WhenFull uint8

// The values of WhenFull.
const (
	Wait WhenFull = iota
	Hold
	Preempt
)

var whenFullNames = []api.WhenFull{Wait: api.WhenFullWait, Hold: api.WhenFullHold, Preempt: api.WhenFullPreempt}

func (f WhenFull) String() string { return string(whenFullNames[f]) }

// Group names the workloads of one team that start together, and says how many they are.
type Group struct {
	Name string `cbor:"1,keyasint"`
	Size int    `cbor:"2,keyasint"`
}

// InTeam returns the workload as it is when a team owns it.
func (w Workload) InTeam(team string) *Workload {
	w.Team, w.Rules = team, slices.Clone(w.Rules)
	for i := range w.Rules {
		if w.Rules[i].Kind != HostRule {
			w.Rules[i].Team = team
		}
	}
	return &w
}

// parseSharing reads the fields that say how a workload shares the fleet with others.
func (w *Workload) parseSharing(in *api.Workload) error {
	whenFull := slices.Index(whenFullNames, cmp.Or(in.WhenFull, api.WhenFullWait))
	switch {
	case whenFull < 0:
		return Invalid("whenFull", "must be wait, hold or preempt, not %.64q", in.WhenFull)
	case in.StayOnDrain && !in.PerHost:
		return Invalid("stayOnDrain", "goes with perHost; to keep other replicas where they are, use moveAfter: never")
	}
	w.WhenFull, w.StayOnDrain = WhenFull(whenFull), in.StayOnDrain
	if g := in.Group; g != nil {
		if err := CheckName(g.Name); err != nil {
			return Within("group.name", err)
		}
		if g.Size < 1 || g.Size > maxGroupSize {
			return Invalid("group.size", "must be the number of workloads in the group, from 1 to %d, not %d", maxGroupSize, g.Size)
		}
		w.Group = &Group{g.Name, g.Size}
	}
	if in.Team == "" {
		return nil
	}
	*w = *w.InTeam(in.Team)
	return Within("team", CheckTeamName(in.Team))
}

func (w *Workload) writeSharing(out *api.Workload) {
	out.Team, out.StayOnDrain = w.Team, w.StayOnDrain
	if w.WhenFull != Wait {
		out.WhenFull = whenFullNames[w.WhenFull]
	}
	if g := w.Group; g != nil {
		out.Group = &api.Group{Name: g.Name, Size: g.Size}
	}
}
