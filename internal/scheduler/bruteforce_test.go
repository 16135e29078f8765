package scheduler_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/internal/audit"
	"github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/state"
)

// These tests compare Berth, on small fleets, with a search of every host for every replica.

// smallFleet has five hosts in two zones, and some work of low priority on them.
func smallFleet(t *testing.T, g generator, residents int) *enginetest.Leader {
	l := enginetest.New(t)
	do := func(command string) {
		l.Do(command)
		l.Commit()
	}
	for i := range 5 {
		do(fmt.Sprintf("register h%d {labels: {zone: %s, disk: %s}, resources: {cpu: %d, memory: %dGi}}", i, g.one("a", "b"), g.one("ssd", "hdd"), 2+g.IntN(7), 4+g.IntN(9)))
	}
	for i := range residents {
		do(fmt.Sprintf("put low%d %s", i, join("{", fmt.Sprint("priority: ", g.IntN(3)), fmt.Sprint("replicas: ", 1+g.IntN(2)), g.needs(), g.maybe(15, "ports: [80]"),
			g.maybe(10, "moveAfter: never"), g.maybe(20, "labels: {noisy: 'yes'}"), g.maybe(50, "strategy: pack"))))
	}
	return l
}

func (g generator) needs() string {
	return fmt.Sprintf("resources: {cpu: %d, memory: %dGi}", 1+g.IntN(3), 1+g.IntN(4))
}

// request declares two to four new workloads. Those of a group may be near each other both ways.
func (g generator) request(isGroup bool, policy string) string {
	var workloads []string
	for i, size := 0, 2+g.IntN(3); i < size; i++ {
		other, group := g.IntN(size), ""
		near := g.maybe(25, fmt.Sprintf("{near: berth/workload=new%d, by: %s}", other, g.one("zone", "zone", "host")))
		if isGroup {
			group = fmt.Sprintf("group: {name: g, size: %d}", size)
		} else if other > i {
			near = ""
		}
		workloads = append(workloads, join("{", fmt.Sprint("name: new", i), fmt.Sprint("replicas: ", 1+g.IntN(2)), group, policy, g.needs(),
			g.maybe(15, "ports: [80]"), g.maybe(15, "maxPer: {host: 1}", "maxPer: {zone: 1}"), g.maybe(30, "strategy: pack"),
			"rules: "+join("[", near, g.maybe(25, "{host: disk=ssd}", "{host: zone=a}"), g.maybe(10, "{apart: noisy}", fmt.Sprintf("{apart: berth/workload=new%d}", g.IntN(size))))))
	}
	return "apply {workloads: " + join("[", workloads...) + "}"
}

func newWorkloads(st *state.State) (workloads []*state.Workload) {
	for w := range st.Workloads() {
		if strings.HasPrefix(w.Name, "new") {
			workloads = append(workloads, w)
		}
	}
	return workloads
}

// canPlace reports whether there is any way to add all the replicas of some workloads.
func (r reference) canPlace(workloads []*state.Workload) bool {
	var replicas []*state.Workload
	for _, w := range workloads {
		replicas = append(replicas, slices.Repeat([]*state.Workload{w}, w.Spec.Replicas)...)
	}
	hosts := slices.Collect(r.st.Hosts())
	var search func(r reference, next, from int) bool
	search = func(r reference, next, from int) bool {
		if next == len(replicas) {
			return !slices.ContainsFunc(r.placed, func(p *state.Placement) bool { return !r.hasNeighbours(r.workloadOf(p), r.st.Host(p.Host)) })
		}
		w := replicas[next]
		if next == 0 || replicas[next-1] != w {
			from = 0
		}
		for i := from; i < len(hosts); i++ {
			if r.hasRoom(w, hosts[i]) && search(reference{r.st, append(slices.Clip(r.placed), &state.Placement{Workload: w.Name, Replica: next, Host: hosts[i].Name})}, next+1, i) {
				return true
			}
		}
		return false
	}
	return search(r, 0, 0)
}

func TestFewGroupsAndRequestsThatCouldBePlacedAreLeftPending(t *testing.T) {
	for _, kind := range []struct {
		name      string
		isGroup   bool
		policy    string
		residents int
	}{{"groups", true, "", 2}, {"requests", false, "", 2}, {"groups that preempt", true, "priority: 2, whenFull: preempt", 7}} {
		t.Run(kind.name, func(t *testing.T) {
			t.Parallel()
			possible, missed := 0, 0
			for seed := range 5 * seedCount() {
				g := generator{Rand: rand.New(rand.NewPCG(uint64(seed), 1))}
				l := smallFleet(t, g, kind.residents)
				before, command := l.State(), g.request(kind.isGroup, kind.policy)
				l.Do(command)
				l.Commit()
				st, workloads := l.State(), newWorkloads(l.State())
				if violations := audit.Check(st); len(violations) > 0 {
					t.Fatalf("seed %d: %+v", seed, violations)
				}
				staying := reference{st, slices.Collect(before.Placements())}.only(func(p *state.Placement) bool {
					return kind.policy == "" || !mayBeVictim(st.Workload(p.Workload), workloads[0])
				})
				whole := !slices.ContainsFunc(workloads, func(w *state.Workload) bool { return st.Progress(w.Name).Placed < w.Spec.Replicas })
				switch {
				case whole:
					possible++
				case staying.canPlace(workloads):
					possible, missed = possible+1, missed+1
					t.Logf("seed %d could be placed: %s", seed, command)
				}
				checkVictims(t, seed, before, st, workloads)
			}
			t.Logf("of %d that can be placed, Berth left %d pending", possible, missed)
			if 100*missed >= possible {
				t.Error("that is 1% or more")
			}
		})
	}
}

// checkVictims wants no victim unless the takers were placed and needed one, and none that could have stayed beside them.
func checkVictims(t *testing.T, seed int, before, after *state.State, takers []*state.Workload) (victims []*state.Placement) {
	was := reference{after, slices.Collect(before.Placements())}
	victims = was.only(func(p *state.Placement) bool { return after.Placement(p.ID) == nil }).placed
	if len(victims) == 0 {
		return nil
	}
	if after.Progress(takers[0].Name).Placed == 0 || was.canPlace(takers) {
		t.Errorf("seed %d: %d were preempted for nothing", seed, len(victims))
	}
	kept := referenceFor(after).only(func(p *state.Placement) bool {
		return before.Placement(p.ID) != nil || slices.Contains(takers, after.Workload(p.Workload))
	})
	for _, p := range victims {
		if w := after.Workload(p.Workload); !mayBeVictim(w, takers[0]) || kept.hasRoom(w, after.Host(p.Host)) {
			t.Errorf("seed %d: placement %d could have been spared", seed, p.ID)
		}
	}
	return victims
}

// TestATakerTakesTheLeastThatItCan tries every set of victims on every host.
func TestATakerTakesTheLeastThatItCan(t *testing.T) {
	preemptions := 0
	for seed := range 5 * seedCount() {
		g := generator{Rand: rand.New(rand.NewPCG(uint64(seed), 2))}
		l := smallFleet(t, g, 14)
		before := l.State()
		l.Do("put new0 " + join("{", "priority: 2, whenFull: preempt", fmt.Sprintf("resources: {cpu: %d, memory: %dGi}", 1+g.IntN(5), 1+g.IntN(6)),
			g.maybe(25, "ports: [80]"), g.maybe(25, "rules: [{apart: noisy}]", "rules: [{host: disk=ssd}]")))
		l.Commit()
		st, taker := l.State(), l.State().Workload("new0")
		victims := checkVictims(t, seed, before, st, []*state.Workload{taker})
		was := reference{st, slices.Collect(before.Placements())}
		least := -1 // the lowest that the victims' highest priority can be
		for h := range st.Hosts() {
			here := was.only(func(p *state.Placement) bool { return p.Host == h.Name && mayBeVictim(st.Workload(p.Workload), taker) }).placed
			for set := range 1 << len(here) {
				gone := func(p *state.Placement) bool { i := slices.Index(here, p); return i >= 0 && set>>i&1 == 1 }
				if !was.only(func(p *state.Placement) bool { return !gone(p) }).fits(taker, h) {
					continue
				}
				goners := was.only(gone).placed
				if highest := highestPriority(st, goners); least < 0 || highest < least {
					least = highest
				}
				if len(goners) < len(victims) && !slices.ContainsFunc(goners, func(p *state.Placement) bool { return !slices.Contains(victims, p) }) {
					t.Errorf("seed %d: %d of the %d victims would have done", seed, len(goners), len(victims))
				}
			}
		}
		if placed := st.Progress(taker.Name).Placed == 1; placed != (least >= 0) || len(victims) > 0 && highestPriority(st, victims) != least {
			t.Errorf("seed %d: placed is %t with victims up to priority %d, and the search needs up to %d", seed, placed, highestPriority(st, victims), least)
		}
		preemptions += min(1, len(victims))
	}
	if t.Logf("%d preemptions", preemptions); preemptions < seedCount() {
		t.Error("too few fleets were full")
	}
}

func highestPriority(st *state.State, placements []*state.Placement) (highest int) {
	for _, p := range placements {
		highest = max(highest, st.Workload(p.Workload).Spec.Priority)
	}
	return highest
}
