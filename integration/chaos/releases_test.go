package main

import (
	"testing"
	"time"

	"github.com/berth/berth/api"
)

// story is a made-up record of two hosts with two slots each. Every revision but the first is a caller's.
func story(first []api.Event, later ...[]api.Event) *record {
	for _, name := range []string{"h1", "h2"} {
		first = append([]api.Event{hostEvent(api.Host{Name: name, Resources: slotsOf(2)}, api.HostReady, api.CauseRequested)}, first...)
	}
	revisions := []api.Revision{{Revision: 1, Events: first}}
	for i, events := range later {
		revisions = append(revisions, api.Revision{Revision: uint64(i + 2), Events: events})
	}
	return watching(revisions...)
}

func events(all ...api.Event) []api.Event { return all }

func declared(w api.Workload) api.Event {
	return api.Event{Type: api.EventWorkloadChanged, Workload: &w, Reason: api.CauseRequested}
}

// declaredVersion declares a version of web, whose rollout has begun.
func declaredVersion(version uint64, w api.Workload) api.Event {
	w.Name, w.Update = "web", new(api.Update)
	w.Status = &api.WorkloadStatus{Rollout: &api.Rollout{State: api.RolloutRolling, Target: version, Declared: version}}
	return declared(w)
}

func about(kind api.EventType, reason api.Cause, p api.Placement) api.Event {
	return api.Event{Type: kind, Reason: reason, Placement: &p}
}

func placed(p api.Placement) api.Event { return about(api.EventPlaced, api.CauseRequested, p) }

func moved(reason api.Cause, from, to api.Placement) api.Event {
	return api.Event{Type: api.EventMoved, Reason: reason, Placement: &to, From: &from}
}

func webOn(host string, id uint64, replica int, health api.Health) api.Placement {
	return api.Placement{ID: id, Workload: "web", Replica: replica, Host: host, State: api.PlacementActive, Health: health, Serving: health == api.HealthReady}
}

func TestOnlyAnExemptStopMayPassMaxUnavailable(t *testing.T) {
	// The first replica is moved while the second does not serve.
	moving := func(reason api.Cause, health api.Health, more ...api.Event) *record {
		first := webOn("h1", 1, 0, health)
		return story(events(declared(api.Workload{Name: "web", Replicas: new(2), MaxUnavailable: new(1)}), placed(first), placed(webOn("h1", 2, 1, ""))),
			append(more, moved(reason, first, webOn("h2", 3, 0, ""))))
	}
	drainBy := func(deadline time.Duration) api.Event {
		e := hostEvent(api.Host{Name: "h1"}, api.HostReady, api.CauseRequested)
		e.Host.Status.DrainDeadline = time.Time{}.Add(deadline)
		return e
	}
	for _, reason := range []api.Cause{api.CauseDrained, api.CauseRebalanced, api.CauseRollout, api.CauseRequested} {
		wantBreach(t, checkPlannedStops(moving(reason, api.HealthReady)), "leaves 2 of web not serving")
		wantBreach(t, checkPlannedStops(moving(reason, "")), "leaves 2 of web not serving")
		wantBreach(t, checkPlannedStops(moving(reason, api.HealthUnready)), "")
	}
	wantBreach(t, checkPlannedStops(moving(api.CauseRuleBroken, api.HealthReady)), "")
	wantBreach(t, checkPlannedStops(moving(api.CauseDrained, api.HealthReady, drainBy(time.Millisecond))), "")
	wantBreach(t, checkPlannedStops(moving(api.CauseDrained, api.HealthReady, drainBy(time.Hour))), "maxUnavailable")

	forced := moving(api.CauseRequested, api.HealthReady)
	forced.operations = []*operation{{verb: steer, forced: true, revision: 2, events: forced.stream()[1].Events}}
	wantBreach(t, checkPlannedStops(forced), "")
}

func TestARestartInPlaceIsAPlannedStop(t *testing.T) {
	web := api.Workload{Replicas: new(2), MaxUnavailable: new(1)}
	at := func(version, id uint64, health api.Health) api.Event {
		p := webOn("h1", id, int(id), health)
		p.Version, p.SpecRevision = version, version
		return about(map[bool]api.EventType{true: api.EventPlaced, false: api.EventPlacementChanged}[version == 1], api.CauseRollout, p)
	}
	first, second := events(declaredVersion(1, web), at(1, 1, api.HealthReady), at(1, 2, api.HealthReady)), events(declaredVersion(2, web), at(2, 1, ""))
	wantBreach(t, checkPlannedStops(story(first, second)), "")
	wantBreach(t, checkPlannedStops(story(first, second, events(at(2, 2, "")))), "stopping placement 2")
}

func TestNothingStartsOnRoomThatIsHeld(t *testing.T) {
	old := webOn("h1", 1, 0, "")
	ended := old
	ended.StopBy = time.Time{}.Add(time.Second)
	first := events(declared(api.Workload{Name: "web", StopTimeout: "1s", Resources: slotsOf(1), Ports: []api.Port{"80/tcp"}}), placed(old))
	starting := func(w api.Workload, host string, state api.PlacementState) error {
		return checkStopping(story(first, events(about(api.EventRemoved, api.CauseReleased, ended)),
			events(declared(w), placed(api.Placement{ID: 2, Workload: w.Name, Host: host, State: state}))))
	}
	for want, w := range map[string]api.Workload{
		"":            {Name: "db", Resources: slotsOf(1)},
		"slots":       {Name: "db", Resources: slotsOf(2)},
		"a port":      {Name: "db", Ports: []api.Port{"80/tcp"}},
		"its replica": {Name: "web"},
	} {
		wantBreach(t, starting(w, "h1", api.PlacementActive), want)
		wantBreach(t, starting(w, "h1", api.PlacementWaiting), "")
	}
	wantBreach(t, starting(api.Workload{Name: "web"}, "h2", api.PlacementActive), "its replica")
	wantBreach(t, checkStopping(story(first, events(about(api.EventRemoved, api.CauseReleased, old)))), "does not hold its room")
	wantBreach(t, checkStopping(story(first, events(about(api.EventRemoved, api.CauseReleased, ended)), events(about(api.EventStopped, api.CauseExpired, ended)))), "had until")
}

func TestTheOnlyReplicaWaitsUnderAnyNumberIfItMustNeverRunTwice(t *testing.T) {
	starting := func(replicas int, stopIfCutOff string, state api.PlacementState) error {
		old, next := webOn("h1", 1, 1, ""), webOn("h2", 2, 0, "")
		old.StopIfCutOff, next.State = stopIfCutOff, state
		ended := old
		ended.StopBy = time.Time{}.Add(time.Minute)
		web := api.Workload{Name: "web", Replicas: &replicas, StopTimeout: "1s", StopIfCutOff: stopIfCutOff}
		return checkStopping(story(events(declared(web), placed(old)), events(about(api.EventRemoved, api.CauseScaledDown, ended)), events(placed(next))))
	}
	wantBreach(t, starting(1, "5s", api.PlacementActive), "the only copy")
	wantBreach(t, starting(1, "5s", api.PlacementWaiting), "")
	wantBreach(t, starting(2, "5s", api.PlacementActive), "")
	wantBreach(t, starting(1, "", api.PlacementActive), "")
}

func TestAJobsReplicaRunsAgainOnlyForARetry(t *testing.T) {
	first, second := webOn("h1", 1, 0, ""), webOn("h2", 2, 0, "")
	after := func(retries int, outcome api.Cause) *record {
		return story(events(declared(api.Workload{Name: "web", Job: &api.Job{Retries: retries}}), placed(first)),
			events(about(api.EventRunEnded, outcome, first), moved(outcome, first, second)))
	}
	wantBreach(t, checkJobs(after(1, api.CauseFailed)), "")
	wantBreach(t, checkJobs(after(0, api.CauseFailed)), "after it had finished")
	wantBreach(t, checkJobs(after(1, api.CauseDone)), "after it had finished")
	wantBreach(t, checkPlannedStops(after(1, api.CauseDrained)), "a job's replica")
}

func TestAPlacementIsHeldToItsOwnVersion(t *testing.T) {
	p := webOn("h1", 1, 0, "")
	p.Version = 1
	first, tooLarge := events(declaredVersion(1, api.Workload{Resources: slotsOf(1)}), placed(p)), declaredVersion(2, api.Workload{Resources: slotsOf(3)})
	wantBreach(t, checkStream(story(first, events(tooLarge))), "")
	declaredAgain := declaredVersion(1, api.Workload{Resources: slotsOf(1)})
	wantBreach(t, checkStream(story(first, events(tooLarge), events(declaredAgain))), "")
	p.Version = 2
	upgraded := about(api.EventPlacementChanged, api.CauseRollout, p)
	wantBreach(t, checkStream(story(first, events(tooLarge, upgraded))), "resources")
	wantBreach(t, checkStream(story(first, events(tooLarge), events(declaredAgain, upgraded))), "resources")
}

func TestAtRestARolloutHasEndedOrSaysWhyNot(t *testing.T) {
	for _, c := range []struct {
		rollout   api.Rollout
		placement api.Placement
		want      string
	}{
		{rollout: api.Rollout{State: api.RolloutComplete}},
		{rollout: api.Rollout{State: api.RolloutBlocked, Message: "no room"}},
		{rollout: api.Rollout{State: api.RolloutPaused}, want: "names no obstacle"},
		{rollout: api.Rollout{State: api.RolloutRolling, Message: "version 2 failed"}, want: "names no obstacle"},
		{api.Rollout{State: api.RolloutComplete, Target: 2}, api.Placement{Version: 1}, "has 1"},
		{api.Rollout{State: api.RolloutComplete, Target: 2}, api.Placement{Version: 1, State: api.PlacementUnreachable}, ""},
		{api.Rollout{State: api.RolloutComplete}, api.Placement{State: api.PlacementWaiting}, "still waits"},
	} {
		wantBreach(t, wantSettled(&api.Workload{Status: &api.WorkloadStatus{Rollout: &c.rollout, Placements: []api.Placement{c.placement}}}), c.want)
	}
}
