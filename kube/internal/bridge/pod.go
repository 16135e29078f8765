package bridge

import (
	"context"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/api"
	"github.com/berth/berth/kube/internal/podspec"
)

// orphanPatience is how long a workload may have no pod in the cache before the API server is asked. Usually another
// replica has only heard of the pod first.
const orphanPatience = time.Second

// podState is one pod, as Kubernetes and Berth have it.
type podState struct {
	turnState
	uid types.UID

	// pod is the newest version known, or nil. It is ahead if it came from a request and the watch has not reached it.
	pod    *v1.Pod
	ahead  bool
	goneAt time.Time
	needs  *needs // nil until it is needed
	// mustRead asks for a direct read. readAfter is the revision that the workload had before the last one.
	mustRead  bool
	readAfter uint64
	// conflicted is the resourceVersion that a write last conflicted at. A second conflict there is no race, so it pauses.
	conflicted string

	record       record
	recordSeenAt time.Time
	placement    placement

	// doubted is a placement from before this session had recorded the cluster. This replica will not bind it.
	doubted uint64
	// unfitSince is when the placement first failed its check, and tookOver says that it was another replica's to bind.
	unfitSince time.Time
	tookOver   bool
	// detour is as it was when the pod last had no placement.
	detour detour
	// explainAt is when the pod's condition is next compared with Berth's reasons. A change to what the pod asks brings it forward.
	explainAt time.Time
}

func (s *session) podState(uid types.UID) *podState {
	p := s.pods[uid]
	if p == nil {
		p = &podState{uid: uid}
		s.pods[uid] = p
	}
	return p
}

func (p *podState) bound() bool { return p.pod != nil && p.pod.Spec.NodeName != "" }
func (p *podState) gone() bool  { return !p.goneAt.IsZero() }

func (p *podState) reconcile(s *session) (settled bool) {
	_, waiting := s.waiting[p]
	switch {
	case p.mustRead && p.pod != nil:
		s.readPod(p)
		return false
	case p.bound():
		return s.recordBound(p)
	case s.phase != scheduling:
	case waiting:
		s.schedule(p)
	case !p.record.exists():
	case p.gone(), p.pod != nil && p.pod.DeletionTimestamp != nil: // An unbound pod that is being deleted cannot be bound.
		s.enqueue(laneRelease, &write{subject: p, request: deleteWorkload(p.uid, p.record.revision)})
	case p.pod == nil && !s.waitUntil(p, p.recordSeenAt.Add(orphanPatience)):
		// No room is freed on the word of a cache, which may lag.
		s.readPod(p)
	}
	return true
}

// recordBound makes Berth agree with Kubernetes about a bound pod.
func (s *session) recordBound(p *podState) (settled bool) {
	n := s.nodeState(p.pod.Spec.NodeName)
	switch {
	case p.placement.host == n.name && p.record.Holds == s.needsOf(p).holds:
		return true
	case n.host == nil && n.node != nil && !n.refused:
		return false // The host is on its way.
	case n.host == nil || n.takenByOther(s.cluster):
		// The pod names a Node that Berth does not have. It is recorded if that comes, and needs no room elsewhere.
		if p.record.exists() && s.phase == scheduling {
			s.enqueue(laneRelease, &write{subject: p, request: deleteWorkload(p.uid, p.record.revision)})
		}
		return true
	}
	s.put(p, laneBoundPod)
	return false
}

// schedule takes an unbound pod of this scheduler one step on.
func (s *session) schedule(p *podState) {
	if p.placement.id != 0 {
		s.keepOrWithdraw(p)
		return
	}
	n := s.needsOf(p)
	if n.problem != nil {
		if p.record.exists() && p.record.Asks != parked {
			s.put(p, laneUnboundPod)
		}
		return
	}
	p.detour = s.planDetour(p)
	if p.record.Asks != n.asks || p.record.Detour != p.detour.digest() {
		s.put(p, laneUnboundPod)
	}
}

// put creates or changes a pod's workload. A change is made from a version of the pod that is no older than the
// workload, so that a replica whose watch lags cannot undo a newer one.
func (s *session) put(p *podState, in lane) {
	if p.record.exists() && p.readAfter != p.record.revision {
		s.readPod(p)
		return
	}
	if p.record.exists() && !s.mayRewrite(p) {
		return
	}
	n, pod := s.needsOf(p), p.pod
	s.enqueue(in, &write{subject: p, pod: pod, request: putWorkload(s.workloadOf(p), p.record.revision), refused: func(problem *api.Problem) {
		if in == laneBoundPod {
			s.log.Error("Berth refuses a bound pod's workload; recording only its resources", "pod", nameOf(pod), "error", problem)
			n.bare = true
		} else {
			n.problem = &podspec.Refusal{Field: "spec", Message: "Berth refuses the pod's workload: " + problem.Detail}
		}
	}})
}

func nameOf(pod *v1.Pod) string { return pod.Namespace + "/" + pod.Name }

// readPod asks the API server for a pod as it is now.
func (s *session) readPod(p *podState) {
	if !s.mayCall(p) {
		return
	}
	full, revision := p.record.displayName, p.record.revision
	if p.pod != nil {
		full = nameOf(p.pod)
	}
	namespace, name, _ := strings.Cut(full, "/")
	s.call(p, func(ctx context.Context) func() {
		pod, err := s.config.Kube.Pod(ctx, namespace, name)
		return func() {
			if s.noteRead(p, pod, err) {
				p.heard, p.mustRead, p.readAfter = true, false, revision
			}
		}
	})
}
