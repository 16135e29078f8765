package rank_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/berth/berth/internal/scheduler/rank"
	"github.com/berth/berth/internal/scheduler/schedulertest"
	"github.com/berth/berth/internal/scheduler/txn"
	"github.com/berth/berth/internal/spec"
	"github.com/berth/berth/internal/state"
)

// plainHost is what a host has free.
type plainHost struct {
	*state.Host
	cpu   float64
	cards []float64
}

func plainHosts(st *state.State) (hosts []plainHost) {
	for h := range st.Hosts() {
		usage := st.Usage(h.Name)
		plain := plainHost{Host: h, cpu: float64(h.InForce.Resources.Get("cpu") - usage.Resources.Get("cpu"))}
		for _, id := range h.InForce.Devices.Of("gpu") {
			plain.cards = append(plain.cards, float64(1000-usage.OfCard("gpu", id)))
		}
		hosts = append(hosts, plain)
	}
	return hosts
}

func (h plainHost) allows(w *state.Workload) bool {
	return !slices.ContainsFunc(w.Spec.Rules, func(r spec.Rule) bool { return !r.Matches(h.Visible) })
}

// worth is as the manual says it, in floating point.
func (h plainHost) worth(w *state.Workload) float64 {
	gpu, cpu, usable, count := float64(w.Spec.Resources.Get("gpu")), float64(w.Spec.Resources.Get("cpu")), 0.0, 0.0
	for _, free := range h.cards {
		if free >= min(gpu, 1000) {
			usable, count = usable+free, count+1
		}
	}
	if !h.allows(w) || h.cpu < cpu || count < math.Ceil(gpu/1000) {
		return 0
	}
	return min(usable, math.Floor(h.cpu/cpu*gpu))
}

// naiveLoss takes some cards' shares and some cpu from a host.
func naiveLoss(st *state.State, h plainHost, w *state.Workload, cards []int) (loss float64) {
	after := plainHost{h.Host, h.cpu - float64(w.Spec.Resources.Get("cpu")), slices.Clone(h.cards)}
	for _, i := range cards {
		after.cards[i] -= float64(min(1000, w.Spec.Resources.Get("gpu")))
	}
	hosts := plainHosts(st)
	for shape := range st.Workloads() {
		supply := 0.0
		for _, other := range hosts {
			for _, free := range other.cards {
				if other.allows(shape) {
					supply += free
				}
			}
		}
		loss += float64(shape.Spec.Replicas) / max(supply, 1000) * (h.worth(shape) - after.worth(shape))
	}
	return loss
}

// choices returns each set of a host's cards that a replica could take.
func choices(h plainHost, need int64) (sets [][]int) {
	var empty []int
	for i, free := range h.cards {
		if need > 0 && need < 1000 && free >= float64(need) {
			sets = append(sets, []int{i})
		} else if free == 1000 {
			empty = append(empty, i)
		}
	}
	if need%1000 == 0 {
		sets = append(sets, empty[:need/1000])
	}
	return sets
}

func TestTightTakesTheHostAndCardThatLoseLeast(t *testing.T) {
	for seed := range uint64(20) {
		r, x := rand.New(rand.NewPCG(seed, 0)), schedulertest.New(t)
		for i := range 8 {
			x.PutHost(fmt.Sprint("h", i), fmt.Sprintf("labels: {model: %s}, resources: {cpu: %d}, devices: {gpu: %s}",
				schedulertest.Pick(r, "a", "a", "b"), 4<<r.IntN(3), schedulertest.Pick(r, "[x]", "[x, y]", "[w, x, y, z]")))
		}
		for i := range 30 {
			w := x.PutWorkload(fmt.Sprint("w", i), fmt.Sprintf("strategy: tight, replicas: %d, resources: {cpu: %d, gpu: %s}, rules: [%s]", 1+r.IntN(3), 1+r.IntN(3),
				schedulertest.Pick(r, "0", "200m", "300m", "500m", "700m", "1", "2"), schedulertest.Pick(r, "", "", "{host: model=b}")))
			c, least := x.Rules.For(w), math.Inf(1)
			hosts := plainHosts(x.State)
			for _, h := range hosts {
				for i := 0; c.Fits(x.Fleet.Slot(h.Name)) && i < len(choices(h, w.Spec.Resources.Get("gpu"))); i++ {
					least = min(least, naiveLoss(x.State, h, w, choices(h, w.Spec.Resources.Get("gpu"))[i]))
				}
			}
			sc := rank.NewScorer(c)
			at, found := sc.BestAmong(c.Candidates(nil))
			if !found {
				schedulertest.Expect(t, "the least loss where nothing fits", least, math.Inf(1))
				continue
			}
			tx := x.Begin()
			p := tx.NewPlacement(w, 0, at)
			schedulertest.Expect(t, "the first verdict", sc.Verdicts()[0].Host, p.Host)
			h, cards := hosts[slices.IndexFunc(hosts, func(h plainHost) bool { return h.Name == p.Host })], []int{}
			for _, id := range p.Cards().Of("gpu") {
				cards = append(cards, slices.Index(h.InForce.Devices.Of("gpu"), id))
			}
			if got := naiveLoss(x.State, h, w, cards); got > least*1.001 {
				t.Fatalf("seed %d: %s loses %g on %s%v, and could lose %g", seed, w.Name, got, p.Host, cards, least)
			}
			tx.Add(p, new(txn.Reason))
		}
	}
}
