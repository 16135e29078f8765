package view

import (
	"iter"
	"maps"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/state"
)

// Team renders a team with what it has taken.
func (v *View) Team(t *state.Team) api.Team {
	out, account := team(t), v.st.Account(t.Name)
	out.Status = &api.TeamStatus{Used: api.Resources{}, Replicas: account.Replicas, Workloads: account.Workloads}
	maps.Copy(out.Status.Used, t.Spec.Quota.Named(account.Used).API())
	return out
}

// Teams yields the teams by name.
func (v *View) Teams() iter.Seq[api.Team] {
	return func(yield func(api.Team) bool) {
		for t := range untilCancelled(v.ctx, v.st.Teams()) {
			if !yield(v.Team(t)) {
				return
			}
		}
	}
}

func team(t *state.Team) api.Team {
	out := t.Spec.API(t.Name)
	out.Stack, out.Revision = t.Stack, t.Revision
	return out
}
