package bridge

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth/berth/api"
	"github.com/berth/berth/kube/internal/podspec"
)

// stamp is the data of a pod's workload. Berth rewrites rules and amounts in its own form, so workloads are compared by
// the digests of what was sent.
type stamp struct {
	// Asks is the digest of an unbound pod's workload.
	Asks string `json:"asks,omitzero"`
	// Holds is the digest of the part that bears on other pods. While it is right, binding the pod needs no second write.
	Holds string `json:"holds"`
	// Detour is the digest of a rule that Asks leaves out, since a promise stays good when that rule changes.
	Detour string `json:"detour,omitzero"`
	// Amended says that the workload was changed after it was created, and so perhaps after it was placed.
	Amended bool `json:"amended,omitzero"`
	// By is the replica that wrote it, which is the first to bind the pod.
	By string `json:"by"`
}

// parked stands for Asks in the workload of a pod that could be placed once, and no longer can.
const parked = "parked"

// needs is what is kept of a pod's translation.
type needs struct {
	// asks and holds are as in stamp. Pods with the same asks get the same reasons from Berth.
	asks, holds  string
	requests     amounts
	dependencies podspec.Dependencies
	// problem says why an unbound pod can have no workload.
	problem error
	// bare says that Berth refused a bound pod's workload, so only its resources are recorded.
	bare bool
}

func (s *session) needsOf(p *podState) *needs {
	if p.needs != nil {
		return p.needs
	}
	held := s.heldBy(p.pod)
	n := &needs{holds: digest(held), requests: amountsOf(held.Resources), dependencies: podspec.DependsOn(p.pod, s.env)}
	if !p.bound() {
		asked, err := podspec.Workload(p.pod, s.env)
		n.asks, n.problem = digest(asked), err
	}
	p.needs = n
	s.dependents.put(p, n.dependencies.Namespaces || len(n.dependencies.Claims) > 0)
	return n
}

func (s *session) forgetNeeds(p *podState) {
	p.needs = nil
	delete(s.dependents, p)
}

// heldBy returns the workload that a pod has once it is bound, without its host.
func (s *session) heldBy(pod *v1.Pod) api.Workload {
	bound := *pod
	bound.Spec.NodeName = "any"
	w, _ := podspec.Workload(&bound, s.env) // A bound pod never fails.
	w.FoundOn = ""
	return w
}

// workloadOf returns what to write for a pod.
func (s *session) workloadOf(p *podState) *api.Workload {
	// The digests are taken afresh, since the informers' stores may have moved on.
	n := s.needsOf(p)
	mark := stamp{Holds: n.holds, Amended: p.record.exists(), By: s.replica}
	var w api.Workload
	if !p.bound() && n.problem == nil {
		w, n.problem = podspec.Workload(p.pod, s.env)
		mark.Asks = digest(w)
	}
	switch {
	case p.bound():
		w = s.heldBy(p.pod)
		mark.Holds = digest(w)
		w.FoundOn = p.pod.Spec.NodeName
		if n.bare {
			w.Labels, w.Ports, w.Rules = map[string]string{podspec.ClusterLabel: s.cluster}, nil, nil
		}
	case n.problem != nil:
		// Deleting the workload could free room that Berth has just promised. So it stays, with a rule that no host meets.
		w, mark.Asks = s.heldBy(p.pod), parked
		w.Rules = append(w.Rules, api.Rule{Host: podspec.ClusterLabel + "=none"})
	case p.detour != detour{}:
		w, mark.Detour = podspec.WithRule(w, p.detour.rule), p.detour.digest()
	}
	w.Data = encode(mark)
	return &w
}

// digest leaves out the names, so pods that are alike share one.
func digest(w api.Workload) string {
	w.Name, w.DisplayName = "", ""
	sum := sha256.Sum256(encode(w))
	return hex.EncodeToString(sum[:10])
}

// amounts are resources in thousandths, by name, without those that are zero.
type amounts []amount

type amount struct {
	name   string
	millis int64
}

func amountsOf(resources api.Resources) amounts {
	list := make(amounts, 0, len(resources))
	for name, text := range resources {
		if quantity, err := resource.ParseQuantity(string(text)); err == nil && !quantity.IsZero() {
			list = append(list, amount{name, quantity.MilliValue()})
		}
	}
	slices.SortFunc(list, func(a, b amount) int { return cmp.Compare(a.name, b.name) })
	return list
}

func (list amounts) of(name string) int64 {
	for _, a := range list {
		if a.name == name {
			return a.millis
		}
	}
	return 0
}
