package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/berth/berth/api"
)

var errGroupInPart = errors.New("a group was started in part")

// groupID names a group within its team. The zero groupID is that of a workload in no group.
type groupID struct{ team, name string }

func groupOf(w *api.Workload) groupID {
	if w.Group == nil {
		return groupID{}
	}
	return groupID{w.Team, w.Group.Name}
}

// checkGroups wants a group that had no placement to get all of them in one revision. The load has no job and no
// per-host workload in a group.
func checkGroups(r *record) error {
	return r.replay(func(s step) error {
		for _, g := range s.startedGroups() {
			members := filter(slices.Collect(maps.Values(s.after.workloads)), func(w *api.Workload) bool { return groupOf(w) == g })
			for _, w := range members {
				if len(members) < w.Group.Size {
					return fmt.Errorf("%w: %s has %d of its %d workloads", errGroupInPart, g.name, len(members), w.Group.Size)
				}
				if pending := s.after.pending(w); pending > 0 {
					return fmt.Errorf("%w: %s lacks %d of %s", errGroupInPart, g.name, pending, w.Name)
				}
			}
		}
		return nil
	})
}

// startedGroups returns those that have a placement after the revision, and had none before.
func (s step) startedGroups() (started []groupID) {
	for _, p := range s.after.residents {
		g := groupOf(p.workload)
		if g != (groupID{}) && !slices.Contains(started, g) && len(s.before.inGroup(g)) == 0 {
			started = append(started, g)
		}
	}
	return started
}

func (w *world) inGroup(g groupID) []resident {
	return filter(w.residents, func(p resident) bool { return groupOf(p.workload) == g })
}
