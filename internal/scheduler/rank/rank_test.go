package rank_test

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/scheduler/fleet"
	"github.com/berth/berth/internal/scheduler/rank"
	"github.com/berth/berth/internal/scheduler/schedulertest"
	"github.com/berth/berth/internal/state"
)

var seeds = flag.Uint64("seeds", 60, "how many fleets Choose is compared with Verdicts on")

// bestByFigures finds the first host by sorting on the figures that Verdicts shows.
func bestByFigures(w *state.Workload, verdicts []api.Verdict) string {
	figures := func(v api.Verdict) []int {
		first := append([]int{v.Score.SoftMissed}, v.Score.Spread...)
		if w.Spec.Pack {
			return append(first, -v.Score.Load, -v.Score.Placements)
		}
		return append(first, v.Score.Replicas, v.Score.Load, v.Score.Placements)
	}
	fitting := slices.DeleteFunc(slices.Clone(verdicts), func(v api.Verdict) bool { return !v.Fits })
	return slices.MinFunc(fitting, func(a, b api.Verdict) int {
		return cmp.Or(slices.Compare(figures(a), figures(b)), cmp.Compare(a.Host, b.Host))
	}).Host
}

func TestChooseTakesTheHostThatVerdictsRankFirst(t *testing.T) {
	var chooser rank.Chooser // shared, since it reuses its memory
	choices := 0
	for seed := range *seeds {
		r, x := rand.New(rand.NewPCG(seed, 0)), schedulertest.New(t)
		x.Fleet.Limits.FewDomains = schedulertest.Pick(r, 0, 3, 64) // which decides the columns that are fine
		x.Populate(r, schedulertest.Pick(r, 4, 15, 40, 150), 2)
		for i := range 8 {
			fields := schedulertest.RandomWorkload(r) + schedulertest.Pick(r, "", "", "", ", maxSkew: {rack: 1}", ", maxSkew: {zone: 2, host: 1}")
			w := x.PutWorkload(fmt.Sprint("new", i), fields)
			c, left := x.Rules.For(w), w.Spec.Replicas
			for at := range chooser.Choose(c, left) {
				scorer, host := rank.NewScorer(c), x.Fleet.Host(at).Name
				verdicts := scorer.Verdicts()
				if !verdicts[0].Fits || verdicts[0].Host != host {
					t.Fatalf("seed %d, {%s}: chose %s, but the first verdict is %+v", seed, fields, host, verdicts[0])
				}
				if want := bestByFigures(w, verdicts); host != want && !scorer.PlacesFirstOfTogether() {
					t.Fatalf("seed %d, {%s}: chose %s, but %s has the best figures", seed, fields, host, want)
				}
				x.Place(w.Name, host)
				left, choices = left-1, choices+1
			}
			if fitting := x.Where(c.Fits); left < 0 || left > 0 && fitting != "" {
				t.Fatalf("seed %d, {%s}: stopped with %d left, and room on %q", seed, fields, left, fitting)
			}
		}
	}
	if choices < 500 {
		t.Errorf("only %d choices were compared", choices)
	}
}

func zones(t *testing.T) *schedulertest.Fixture {
	return schedulertest.New(t, "b1 labels: {zone: b}, resources: {cpu: 4}", "a2 labels: {zone: a}, resources: {cpu: 4}", "a1 labels: {zone: a}, resources: {cpu: 4}")
}

func TestSoftRulesComeBeforeSpreadAndSpreadBeforeTheStrategy(t *testing.T) {
	for fields, want := range map[string]string{
		"":                                 "a2 b1 a1 a2",
		"strategy: pack":                   "a1 a1 a1 a2",
		"strategy: pack, spreadBy: [zone]": "a1 b1 a1 b1",
		"spreadBy: [zone], rules: [{host: zone=a, soft: true}]": "a2 a1 a2 a1",
	} {
		x := zones(t)
		x.PutWorkload("load", "resources: {cpu: 1}", "a1")
		x.PutWorkload("w", "resources: {cpu: 1}, "+fields)
		var chosen []string
		for at := range new(rank.Chooser).Choose(x.Checker("w"), 4) {
			chosen = append(chosen, x.Place("w", x.Fleet.Host(at).Name).Host)
		}
		schedulertest.Expect(t, "{"+fields+"}", strings.Join(chosen, " "), want)
	}
}

func TestBetterSpreadIsAnImprovementAndLessLoadIsNot(t *testing.T) {
	x := zones(t)
	x.PutWorkload("load", "resources: {cpu: 3}", "a2")
	x.PutWorkload("w", "spreadBy: [zone]")
	better := func() string {
		scorer := rank.NewScorer(x.Checker("w"))
		return x.Where(func(to fleet.Slot) bool { return scorer.Improves(x.Fleet.Slot("a2"), to) })
	}
	schedulertest.Expect(t, "with no other replica", better(), "")
	x.Place("w", "a1")
	schedulertest.Expect(t, "with another in its zone", better(), "b1")
}

func TestRemovalOrderKeepsTheSpread(t *testing.T) {
	for _, test := range []struct {
		name, fields string
		setUp        func(*schedulertest.Fixture)
		want         string
	}{
		{"crowded host first", "", nil, "w/1@a1 w/3@b1 w/2@a2 w/0@a1"},
		{"fullest zone first", "spreadBy: [zone]", nil, "w/1@a1 w/2@a2 w/3@b1 w/0@a1"},
		{"pack empties hosts", "strategy: pack", nil, "w/3@b1 w/2@a2 w/1@a1 w/0@a1"},
		{"missed soft rule", "rules: [{host: zone=b, soft: true}]", nil, "w/1@a1 w/2@a2 w/0@a1 w/3@b1"},
		{"unreachable, then draining", "", func(x *schedulertest.Fixture) {
			x.SetLiveness("a2", state.Lost)
			x.PutHost("b1", "availability: draining")
		}, "w/2@a2 w/3@b1 w/1@a1 w/0@a1"},
		{"a handover is one replica", "", func(x *schedulertest.Fixture) { x.HandOver(x.State.Placement(4), "a2") }, "w/1@a1 w/3@b1 w/2@a2 w/0@a1"},
	} {
		x := zones(t)
		x.PutWorkload("w", test.fields, "a1", "a1", "a2", "b1")
		if test.setUp != nil {
			test.setUp(x)
		}
		var removed []*state.Placement
		for p := range rank.NewScorer(x.Checker("w")).RemovalOrder() {
			x.Fleet.RemovePlacement(p)
			removed = append(removed, p)
		}
		schedulertest.Expect(t, test.name, schedulertest.Describe(slices.Values(removed)), test.want)
	}
}

func TestChooseLooksBeyondTheBestHostsWhenAReplicaRulesThemOut(t *testing.T) {
	x := schedulertest.New(t, "b1 labels: {zone: b}")
	for i := range 6 {
		x.PutHost(fmt.Sprint("a", i), "labels: {zone: a}")
	}
	x.PutWorkload("w", "replicas: 2, maxPer: {zone: 1}")
	for at := range new(rank.Chooser).Choose(x.Checker("w"), 2) {
		x.Place("w", x.Fleet.Host(at).Name)
	}
	schedulertest.Expect(t, "placed", x.Placed(), "w/0@a0 w/1@b1")
}
