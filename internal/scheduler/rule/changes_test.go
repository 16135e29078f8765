package rule_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/internal/scheduler/rule"
	"github.com/berth/berth/internal/scheduler/schedulertest"
	"github.com/berth/berth/internal/state"
)

func TestWakeReachesOnlyTheWorkloadsThatAChangeMayHelp(t *testing.T) {
	x := zones(t)
	db := []*state.Workload{x.PutWorkload("db", "labels: {app: db}, rules: [{apart: app=batch, by: zone}]", "a1")}
	x.PutWorkload("near", "rules: [{near: app=db}]")
	x.PutWorkload("near-other", "rules: [{near: app=other}]")
	x.PutWorkload("near-placed", "rules: [{near: app=db}]", "a1")
	x.PutWorkload("near-soft", "rules: [{near: app=db, soft: true}]")
	x.PutWorkload("apart-by-zone", "rules: [{apart: app=db, by: zone}]")
	x.PutWorkload("apart-by-host", "rules: [{apart: app=db}]") // the freed host wakes it
	x.PutWorkload("batch", "labels: {app: batch}")
	woken := func(arrived, departed []*state.Workload) string {
		names := map[string]bool{}
		rule.Wake(x.State, arrived, departed, func(w *state.Workload) { names[w.Name] = true })
		return strings.Join(slices.Sorted(maps.Keys(names)), " ")
	}
	schedulertest.Expect(t, "db arrives", woken(db, nil), "near")
	schedulertest.Expect(t, "db departs", woken(nil, db), "apart-by-zone batch")

	for i := range 20 {
		x.PutWorkload(fmt.Sprint("placed", i), "labels: {app: batch}", "b1")
	}
	x.PutWorkload("younger", "labels: {app: batch}")
	schedulertest.Expect(t, "db departs, and its rule picks more than wait", woken(nil, db), "apart-by-zone batch younger")
}

func TestRecheckFindsThoseWhoseLastNeighbourLeft(t *testing.T) {
	x := zones(t)
	x.PutWorkload("app", "replicas: 2, rules: [{near: app=db, by: zone}]", "a1", "b1")
	db := x.PutWorkload("db", "replicas: 3, labels: {app: db}", "a1")
	first, last := x.Place("db", "b1"), x.Place("db", "b2")
	leave := func(p *state.Placement) string {
		x.Fleet.RemovePlacement(p)
		return fmt.Sprint(rule.Recheck(x.Fleet, []rule.Departure{{Workload: db, Host: x.State.Host(p.Host)}}))
	}
	schedulertest.Expect(t, "one of two leaves zone b", leave(first), "[]")
	schedulertest.Expect(t, "the last leaves", leave(last), "[2]")
}

func TestQuickTestsNeverRuleOutAHostThatFits(t *testing.T) {
	fitted, ruledOut := 0, 0
	for seed := range uint64(30) {
		r, x := rand.New(rand.NewPCG(seed, 0)), schedulertest.New(t)
		x.Populate(r, 8, 8)
		freed := rule.NewFreedHosts(x.Fleet, 2)
		for range 5 {
			p := schedulertest.Pick(r, slices.Collect(x.State.Placements())...)
			x.Fleet.RemovePlacement(p)
			freed.Add(x.Fleet.Slot(p.Host))
			for w := range x.State.Workloads() {
				c, mayFit := x.Rules.For(w), freed.MayFit(w)
				if !mayFit {
					ruledOut++
				}
				for _, at := range freed.Hosts {
					if !c.Fits(at) {
						continue
					}
					fitted++
					if !mayFit || !c.Candidates(nil).Has(at) {
						t.Fatalf("seed %d: %s fits %s, and MayFit or Candidates says no", seed, w.Name, x.Fleet.Host(at).Name)
					}
				}
			}
		}
	}
	if fitted == 0 || ruledOut == 0 {
		t.Errorf("%d fitted and %d were ruled out, want some of each", fitted, ruledOut)
	}
}

func TestRefreshSeesThatFreedRoomWasUsed(t *testing.T) {
	x := zones(t)
	w := x.PutWorkload("w", "replicas: 2, resources: {cpu: 1}")
	freed := rule.NewFreedHosts(x.Fleet, 2)
	freed.Add(x.Fleet.Slot("a1"))
	schedulertest.Expect(t, "with room", freed.MayFit(w), true)
	x.Place("w", "a1")
	freed.Refresh()
	schedulertest.Expect(t, "without", freed.MayFit(w), false)
}
