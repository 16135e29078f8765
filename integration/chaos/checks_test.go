package main

import (
	"strings"
	"testing"
	"time"

	"github.com/berth/berth/api"
)

func wantBreach(t *testing.T, err error, want string) {
	t.Helper()
	if want == "" && err != nil || want != "" && (err == nil || !strings.Contains(err.Error(), want)) {
		t.Errorf("got %v, want %q", err, want)
	}
}

// inTurn returns a record of operations that do not overlap.
func inTurn(operations ...*operation) *record {
	for i, o := range operations {
		o.began, o.ended = time.Duration(2*i), time.Duration(2*i+1)
	}
	return &record{operations: operations}
}

func TestLinearizableJudgesRefusalsAndReads(t *testing.T) {
	written := func() *operation { return &operation{verb: put, name: "r1", value: "a", revision: 5} }
	claimed := func(name string, revision uint64) *operation {
		return &operation{verb: claim, name: name, revision: revision}
	}
	for name, c := range map[string]struct {
		*record
		want string
	}{
		"a fresh read":            {inTurn(written(), &operation{verb: get, name: "r1", value: "a", version: 5}), ""},
		"a stale 404":             {inTurn(written(), &operation{verb: get, name: "r1", err: api.CodeNotFound}), "no order"},
		"a stale 412":             {inTurn(written(), &operation{verb: swap, name: "r1", ifMatch: 5, err: api.CodePreconditionFailed}), "no order"},
		"a swap that should fail": {inTurn(written(), &operation{verb: swap, name: "r1", ifMatch: 4, revision: 6}), "no order"},
		"a stale dry run":         {inTurn(written(), &operation{verb: trySwap, name: "r1", revision: 5}), "no order"},
		"a full pool":             {inTurn(claimed("a", 1), claimed("b", 2), &operation{verb: claim, err: api.CodeNoFit}), ""},
		"no-fit with room":        {inTurn(claimed("a", 1), &operation{verb: claim, err: api.CodeNoFit}), "no order"},
		"an overfull pool":        {inTurn(claimed("a", 1), claimed("b", 2), claimed("c", 3)), "no order"},
		"a list behind a put":     {inTurn(written(), &operation{verb: listPool, revision: 4}), "began after"},
	} {
		t.Run(name, func(t *testing.T) { wantBreach(t, checkLinearizable(c.record), c.want) })
	}
}

func hostEvent(h api.Host, state api.HostState, cause api.Cause) api.Event {
	h.Availability, h.Status = api.AvailabilityActive, &api.HostStatus{State: state}
	return api.Event{Type: api.EventHostChanged, Host: &h, Reason: cause}
}

func watching(revisions ...api.Revision) *record {
	return &record{watchers: []*watcher{{revisions: revisions}}}
}

// Each case puts two replicas of one workload on one host.
func TestReplayFindsEachBrokenRule(t *testing.T) {
	for want, c := range map[string]struct {
		host     api.Host
		workload api.Workload
	}{
		"":           {api.Host{Resources: slotsOf(2)}, api.Workload{Resources: slotsOf(1), Rules: []api.Rule{{Host: "zone=a"}, {Near: "app=web"}}}},
		"requireAny": {host: api.Host{RequireAny: []string{"ci=true"}}},
		"a taint":    {host: api.Host{Taints: []string{"k=v:NoExecute"}}},
		"resources":  {api.Host{Resources: slotsOf(1)}, api.Workload{Resources: slotsOf(1)}},
		"a port":     {workload: api.Workload{Ports: []api.Port{"80/tcp"}}},
		"replicas":   {workload: api.Workload{Replicas: new(1)}},
		"perHost":    {workload: api.Workload{PerHost: true}},
		"maxPer":     {workload: api.Workload{MaxPer: map[string]int{"zone": 1}}},
		"Host:zone":  {workload: api.Workload{Rules: []api.Rule{{Host: "zone=b"}}}},
		"Apart:app":  {workload: api.Workload{Rules: []api.Rule{{Apart: "app=web", By: "zone"}}}},
		"Near:app":   {workload: api.Workload{Rules: []api.Rule{{Near: "app=db"}}}},
	} {
		t.Run(want, func(t *testing.T) {
			c.host.Name, c.host.Labels = "h1", map[string]string{"zone": "a"}
			c.workload.Name, c.workload.Labels = "web", map[string]string{"app": "web"}
			wantBreach(t, checkStream(watching(api.Revision{Revision: 1, Events: []api.Event{
				hostEvent(c.host, api.HostReady, api.CauseRequested),
				{Type: api.EventWorkloadChanged, Workload: &c.workload},
				{Type: api.EventPlaced, Placement: &api.Placement{ID: 1, Workload: "web", Host: "h1"}},
				{Type: api.EventPlaced, Placement: &api.Placement{ID: 2, Workload: "web", Host: "h1", Replica: 1}},
			}})), want)
		})
	}
}

func TestReplayAllowsOneWholeHandover(t *testing.T) {
	placed := func(id uint64, replica int, host string, state api.PlacementState) api.Event {
		return api.Event{Type: api.EventPlaced, Placement: &api.Placement{ID: id, Workload: "web", Replica: replica, Host: host, State: state}}
	}
	replay := func(placements ...api.Event) error {
		web := api.Workload{Name: "web", Labels: map[string]string{"app": "web"}, MaxPer: map[string]int{"zone": 1}, Rules: []api.Rule{{Apart: "app=web", By: "zone"}}}
		events := []api.Event{{Type: api.EventWorkloadChanged, Workload: &web}}
		for _, name := range []string{"a1", "a2", "b1", "b2"} {
			events = append(events, hostEvent(api.Host{Name: name, Labels: map[string]string{"zone": name[:1]}}, api.HostReady, api.CauseRequested))
		}
		return checkStream(watching(api.Revision{Revision: 1, Events: append(events, placements...)}))
	}
	leaving, starting := placed(1, 0, "a1", api.PlacementLeaving), placed(2, 0, "a2", api.PlacementStarting)
	wantBreach(t, replay(leaving, starting), "")
	wantBreach(t, replay(leaving), "handover")
	wantBreach(t, replay(leaving, starting, placed(3, 1, "b1", api.PlacementLeaving), placed(4, 1, "b2", api.PlacementStarting)), "handover")
	wantBreach(t, replay(leaving, placed(2, 0, "b1", api.PlacementStarting), placed(3, 1, "b2", api.PlacementActive)), "maxPer")
}

func TestReplayHoldsTheSchedulerToTheBrake(t *testing.T) {
	silence := api.Revision{Revision: 1}
	for _, name := range healthyHosts {
		silence.Events = append(silence.Events, hostEvent(api.Host{Name: name}, api.HostSuspect, api.CauseHostSilent))
	}
	loss := []api.Event{hostEvent(api.Host{Name: healthyHosts[0]}, api.HostLost, api.CauseHostLost)}
	wantBreach(t, checkStream(watching(silence, api.Revision{Revision: 2, Actor: "token:admin", Events: loss})), "")
	wantBreach(t, checkStream(watching(silence, api.Revision{Revision: 2, Actor: "scheduler", Events: loss})), "brake")
}

func TestOnlyAnAbandonedLeaseMayExpireAndNotEarly(t *testing.T) {
	expiring := func(name string, after time.Duration) *record {
		w := &api.Workload{Name: name}
		return watching(api.Revision{Events: []api.Event{{Type: api.EventWorkloadChanged, Workload: w, Reason: api.CauseRequested}}},
			api.Revision{Time: time.Time{}.Add(after), Events: []api.Event{{Type: api.EventWorkloadDeleted, Workload: w, Reason: api.CauseExpired}}})
	}
	wantBreach(t, checkLeases(expiring(abandonedLeases[0], abandonedTTL)), "")
	wantBreach(t, checkLeases(expiring(abandonedLeases[0], abandonedTTL/2)), "after only")
	wantBreach(t, checkLeases(expiring(renewedLease, time.Hour)), "not abandoned")
}

func TestStreamMustBeWholeAndTheSameForAll(t *testing.T) {
	one, two, three := api.Revision{Revision: 1}, api.Revision{Revision: 2}, api.Revision{Revision: 3}
	wantBreach(t, checkStream(watching(one, two, three)), "")
	wantBreach(t, checkStream(watching(one, three)), "revision 3 came after 1")
	wantBreach(t, checkStream(watching(one, two, two)), "revision 2 came after 2")

	forked := watching(one, two)
	forked.watchers = append(forked.watchers, &watcher{revisions: []api.Revision{one, {Revision: 2, Actor: "other"}}})
	wantBreach(t, checkStream(forked), "not what another watcher saw")

	unexplained := watching(one)
	unexplained.final = listing{revision: 1, hosts: []api.Host{{Name: "h1"}}}
	wantBreach(t, checkStream(unexplained), "but the lists have")
}

func TestDigestsMustAgree(t *testing.T) {
	wantBreach(t, checkDigests(&record{audits: [][]api.Audit{{{Digest: "a"}, {Digest: "a"}}}}), "")
	wantBreach(t, checkDigests(&record{audits: [][]api.Audit{{{Digest: "a"}, {Digest: "b"}}}}), "s2 has")
}

func TestOnlyAnOutageExcusesAnError(t *testing.T) {
	r := watching()
	r.outages = []period{{10, 20}}
	r.failures = []failedCall{{period{15, 25}, true, api.CodeNoQuorum}, {period{30, 40}, false, api.CodeNoQuorum}}
	wantBreach(t, checkAvailable(r), "")
	r.failures[1].roaming = true
	wantBreach(t, checkAvailable(r), "no-quorum")

	losing := func(host string) *record {
		return watching(api.Revision{Actor: "scheduler", Events: []api.Event{hostEvent(api.Host{Name: host}, api.HostLost, api.CauseHostLost)}})
	}
	wantBreach(t, checkAvailable(losing(flakyHost)), "")
	wantBreach(t, checkAvailable(losing(healthyHosts[0])), "marks the healthy host")
}

func TestIdleRunMeansNothing(t *testing.T) {
	r := watching()
	wantBreach(t, checkMeaningful(r), "no fault")
	r.injections = []injection{{name: "kill-leader", hit: true}}
	wantBreach(t, checkMeaningful(r), "only 0 writes")
}
