package simulate_test

import (
	"slices"
	"testing"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/simulate"
)

const twoZones = `hosts:
  - {name: a1, labels: {zone: a}, resources: {cpu: 2}}
  - {name: b1, labels: {zone: b}, resources: {cpu: 2}}
`

func TestAQuotaBindsASimulation(t *testing.T) {
	result := run(t, twoZones+`teams: [{name: ml, quota: {cpu: 1}}]
workloads: [{name: w, team: ml, replicas: 2, resources: {cpu: 1}}]`, simulate.Options{})
	if w := result.Workloads[0]; result.Fits || summary(w) != "a1 pending=1" || w.Reasons[0].Code != api.ObstacleQuota {
		t.Errorf("got %+v", w)
	}
	if len(result.Teams) != 1 || result.Teams[0].Status.Used["cpu"] != "1" {
		t.Errorf("the teams are %+v", result.Teams)
	}
}

func TestNoneOfAGroupFitsUnlessAllDoes(t *testing.T) {
	result := run(t, twoZones+`workloads:
  - {name: large, group: {name: g, size: 2}, replicas: 2, resources: {cpu: 2}}
  - {name: small, group: {name: g, size: 2}, resources: {cpu: 1}}`, simulate.Options{})
	for _, w := range result.Workloads {
		if w.Fits || len(w.Hosts) > 0 || w.Reasons[0].Code != api.ObstacleGroup {
			t.Errorf("got %+v", w)
		}
	}
}

// loseUrgentsHost fills both hosts, and then loses the one that has the work of higher priority.
func loseUrgentsHost(t *testing.T, whenFull string) (batch, urgent simulate.Workload) {
	t.Helper()
	loss := run(t, twoZones+`workloads:
  - {name: batch, resources: {cpu: 2}}
  - {name: urgent, priority: 1, resources: {cpu: 2}, whenFull: `+whenFull+`}`, simulate.Options{Lose: []string{"zone=a"}}).Loss
	return loss.Workloads[0], loss.Workloads[1]
}

func TestALossShowsWhoIsPreempted(t *testing.T) {
	batch, urgent := loseUrgentsHost(t, "preempt")
	if summary(urgent) != "b1" || summary(batch) != "pending=1" || !slices.Equal(batch.Preempted, []string{"urgent took its room on b1"}) {
		t.Errorf("got %+v and %+v", batch, urgent)
	}
}

func TestALossShowsWhatIsHeld(t *testing.T) {
	batch, urgent := loseUrgentsHost(t, "hold")
	if summary(batch) != "b1" || summary(urgent) != "unreachable=1" || !slices.Equal(urgent.Holds, []string{"b1"}) {
		t.Errorf("got %+v and %+v", batch, urgent)
	}
}
