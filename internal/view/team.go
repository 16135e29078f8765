package view

import (
	"maps"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/state"
)

// Team renders a team with what it has taken.
func (v *View) Team(t *state.Team) api.Team {
	out, account := team(t), v.st.Account(t.Name)
	out.Status = &api.TeamStatus{Used: api.Resources{}, Replicas: account.Replicas, Workloads: account.Workloads}
	maps.Copy(out.Status.Used, account.Used.API())
	return out
}

func team(t *state.Team) api.Team {
	out := t.Spec.API(t.Name)
	out.Stack, out.Revision = t.Stack, t.Revision
	return out
}
