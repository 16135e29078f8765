package main

import (
	"errors"
	"fmt"

	"github.com/berth/berth/api"
)

var errOverQuota = errors.New("a team went past its quota")

// replicaCount stands for maxReplicas among a team's resources.
const replicaCount = "replicas"

// charge is what counts against a quota, in thousandths of each resource.
type charge map[string]int

// replicaID names a replica, which keeps its share of a quota when it moves.
type replicaID struct {
	workload string
	number   int
}

// checkQuotas lets a team be over its quota, since lowering one evicts nothing. It must then gain no replica that
// needs what it is short of, and its use of that must not rise.
func checkQuotas(r *record) error {
	return r.replay(func(s step) error {
		for name, team := range s.after.teams {
			before, after := s.before.charges(name), s.after.charges(name)
			for resource, limit := range limitsOf(team) {
				used := sumOf(after, resource)
				if used <= limit {
					continue
				}
				grew := used > sumOf(before, resource)
				for _, e := range s.Events {
					if e.Type == api.EventPlaced {
						id := replicaID{e.Placement.Workload, e.Placement.Replica}
						grew = grew || before[id] == nil && after[id][resource] > 0
					}
				}
				if grew {
					return fmt.Errorf("%w: %s now uses %dm of %s, and may use %dm", errOverQuota, name, used, resource, limit)
				}
			}
		}
		return nil
	})
}

func limitsOf(team *api.Team) charge {
	limits := charge{}
	for resource, q := range team.Quota {
		limits[resource] = millis(q)
	}
	if team.MaxReplicas != nil {
		limits[replicaCount] = 1000 * *team.MaxReplicas
	}
	return limits
}

func chargeOf(w *api.Workload) charge {
	return charge{slots: millis(w.Resources[slots]), gpu: millis(w.Resources[gpu]), replicaCount: 1000}
}

// charges returns what each of a team's replicas counts for. One in a handover counts once, at the larger size.
func (w *world) charges(team string) map[replicaID]charge {
	all := map[replicaID]charge{}
	for _, p := range w.residents {
		if p.workload.Team != team {
			continue
		}
		id, own := replicaID{p.Workload, p.Replica}, chargeOf(p.workload)
		for resource, partners := range all[id] {
			own[resource] = max(own[resource], partners)
		}
		all[id] = own
	}
	return all
}

func sumOf(charges map[replicaID]charge, resource string) (sum int) {
	for _, c := range charges {
		sum += c[resource]
	}
	return sum
}

// lacksQuota reports whether one more replica of a workload would take its team past the quota.
func (w *world) lacksQuota(workload *api.Workload) bool {
	team := w.teams[workload.Team]
	if team == nil {
		return false
	}
	charges, need := w.charges(team.Name), chargeOf(workload)
	for resource, limit := range limitsOf(team) {
		if need[resource] > 0 && sumOf(charges, resource)+need[resource] > limit {
			return true
		}
	}
	return false
}
