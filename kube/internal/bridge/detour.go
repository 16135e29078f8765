package bridge

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/berth/berth/api"
	"github.com/berth/berth/kube/internal/nodes"
	"github.com/berth/berth/kube/internal/podspec"
)

// A pod's detour is worked out again after detourPause, or after detourPausePerCheck for each check that all pods may need.
const detourPause, detourPausePerCheck = time.Second, 100 * time.Microsecond

// detour keeps a pod off the Nodes that suit it only in Berth's record, as when a declared label is not written. Berth would
// otherwise choose the same Node after each withdrawal. The zero value keeps it off none.
type detour struct {
	rule api.Rule
	// why names the first of those Nodes, for the pod's condition.
	why string
}

// digest is as in stamp.
func (d detour) digest() string {
	if d.why == "" {
		return ""
	}
	return digest(api.Workload{Rules: []api.Rule{d.rule}})
}

// compareSides notes whether a host promises what its Node lacks.
func (s *session) compareSides(n *nodeState) {
	n.misstatedLabels = nil
	if n.node == nil || n.host == nil {
		delete(s.misstated, n)
		return
	}
	n.misstatedLabels = nodes.MisstatedLabels(n.node, n.host)
	overstated := slices.ContainsFunc(amountsOf(n.host.Resources), func(a amount) bool { return a.millis > s.roomOf(n).of(a.name) })
	s.misstated.put(n, overstated || len(n.misstatedLabels) > 0 || nodes.HidesTaint(n.node, n.host))
}

// planDetour is for a pod that has no placement. Only one whose promise was withdrawn pays for the search. The result
// follows from what both sides say, so all replicas come to the same one.
func (s *session) planDetour(p *podState) (d detour) {
	if len(s.misstated) == 0 || s.withdrawnUpTo(p.pod) == 0 {
		return detour{}
	}
	unfit := map[string]error{}
	for n := range s.misstated {
		if err := s.recheck(p, n, math.MaxUint64); err != nil {
			unfit[n.name] = err
		}
	}
	if len(unfit) == 0 {
		return detour{}
	}
	s.waitUntil(p, time.Now().Add(max(detourPause, time.Duration(len(s.waiting)*len(s.misstated))*detourPausePerCheck)))
	names := slices.Sorted(maps.Keys(unfit))
	d.why = fmt.Sprintf("Berth's host %s differs from its Node, and %v", names[0], unfit[names[0]])
	var fits bool
	if d.rule, fits = podspec.AwayFrom(names); !fits {
		d.rule = podspec.Among(s.suitableNodes(p))
	}
	return d
}

func (s *session) suitableNodes(p *podState) (names []string) {
	for name, n := range s.nodes {
		if s.recheck(p, n, math.MaxUint64) == nil {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
