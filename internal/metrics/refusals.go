package metrics

import (
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/berth/berth/api"
)

// codes are those that a server can answer with.
var codes = []api.Code{
	api.CodeInvalid, api.CodeUnauthorized, api.CodeForbidden, api.CodeNotFound, api.CodeMethodNotAllowed, api.CodeNoFit,
	api.CodeWouldStrand, api.CodeExists, api.CodeMoved, api.CodeBlocked, api.CodeOverQuota, api.CodeNameTaken, api.CodeCloned, api.CodeClusterFull,
	api.CodeWouldLoseQuorum, api.CodePeerUnfit, api.CodeOldServers, api.CodeLastAdmin, api.CodeGone, api.CodePreconditionFailed, api.CodeTooLarge,
	api.CodeKeyReused, api.CodeBusy, api.CodeInternal, api.CodeNoQuorum, api.CodeUnknown,
}

// noObstacle is for a refusal that comes with no reasons.
const noObstacle api.Obstacle = "none"

// obstacles are in the order they are checked.
var obstacles = []api.Obstacle{
	noObstacle, api.ObstacleQuota, api.ObstacleGroup, api.ObstacleNotReady, api.ObstacleCordoned, api.ObstacleRequireAny, api.ObstacleTaint, api.ObstacleHostRule,
	api.ObstacleSelfStop, api.ObstacleBackedOff, api.ObstacleHeld, api.ObstacleNear, api.ObstacleApart, api.ObstacleMaxPer, api.ObstacleSkew,
	api.ObstaclePort, api.ObstacleResources,
}

type refusals struct{ byCode, byObstacle *prometheus.CounterVec }

func newRefusals(factory promauto.Factory) *refusals {
	return &refusals{
		byCode:     countersFor(factory, "berth_refusals_total", "Requests answered with a problem."+shared, "code", codes),
		byObstacle: countersFor(factory, "berth_no_fit_refusals_total", "No-fit refusals, by what stopped the hosts that came nearest."+shared, "obstacle", obstacles),
	}
}

func countersFor[T ~string](factory promauto.Factory, name, help, label string, values []T) *prometheus.CounterVec {
	vector := factory.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{label})
	for _, value := range values {
		vector.WithLabelValues(string(value))
	}
	return vector
}

// Refused counts a problem that a caller was answered with.
func (r *refusals) Refused(p *api.Problem) {
	r.byCode.WithLabelValues(string(p.Code)).Inc()
	if p.Code == api.CodeNoFit {
		r.byObstacle.WithLabelValues(string(lastObstacle(p.Reasons))).Inc()
	}
}

// lastObstacle is what stopped the hosts that passed the most checks. The commonest would say less:
// a workload for a small pool that is full is kept off most hosts by its own host rule.
func lastObstacle(reasons []api.Reason) api.Obstacle {
	last := 0
	for _, reason := range reasons {
		last = max(last, slices.Index(obstacles, reason.Code))
	}
	return obstacles[last]
}
