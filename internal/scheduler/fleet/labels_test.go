package fleet_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/berth/berth/internal/scheduler/fleet"
	"github.com/berth/berth/internal/scheduler/schedulertest"
	"github.com/berth/berth/internal/spec"
)

func TestMatchingAgreesWithTheRuleAsHostsChange(t *testing.T) {
	r, x := rand.New(rand.NewPCG(1, 0)), schedulertest.New(t)
	x.Fleet.Limits.MaxColumns = 5
	x.Populate(r, 60, 0) // the edits take it past one word of a Bitset
	var rules []spec.Rule
	for _, selector := range schedulertest.HostSelectors {
		rules = append(rules, x.Rule(fmt.Sprintf("host: %q", selector)), x.Rule(fmt.Sprintf("host: %q, ignoreCase: true", selector)))
	}
	for step := 0; step < 60 && !t.Failed(); step++ {
		if name := fmt.Sprint("h", r.IntN(100)); x.State.Host(name) != nil && r.IntN(3) == 0 {
			x.Fleet.SetHost(name, nil)
		} else {
			x.PutHost(name, schedulertest.RandomHost(r))
		}
		for _, each := range rules {
			want := x.Where(func(at fleet.Slot) bool { return each.Matches(x.Fleet.Host(at).Visible) })
			schedulertest.Expect(t, fmt.Sprintf("step %d, %s", step, each), x.Names(x.Fleet.Labels.Matching(each)), want)
		}
	}
}

func TestHostWithoutTheLabelIsInNoDomain(t *testing.T) {
	x := schedulertest.New(t, "a1 labels: {zone: a}", "a2 labels: {zone: a}", "b1 labels: {zone: b}", "bare", "bare2")
	same := func(by, host string) string { return x.Names(x.Fleet.Labels.SameDomain(by, x.Fleet.Slot(host))) }
	schedulertest.Expect(t, "zone of a1", same("zone", "a1"), "a1 a2")
	schedulertest.Expect(t, "zone of bare", same("zone", "bare"), "")
	schedulertest.Expect(t, "host of bare", same("host", "bare"), "bare")
	schedulertest.Expect(t, "unknown zone", x.Fleet.Labels.DomainNamed("zone", "c"), fleet.NoDomain)
	schedulertest.Expect(t, "unknown host", x.Fleet.Labels.DomainNamed("host", "c"), fleet.NoDomain)
}

func TestLabelIsUnknownOnceNoHostHasIt(t *testing.T) {
	x := schedulertest.New(t, "h labels: {Disk: SSD}")
	known := func() [4]bool {
		l := &x.Fleet.Labels
		return [...]bool{l.HasKey("disk", false), l.HasKey("disk", true), l.HasValue("Disk", "ssd", false), l.HasValue("disk", "ssd", true)}
	}
	schedulertest.Expect(t, "with the label", known(), [...]bool{false, true, false, true})
	x.PutHost("h", "")
	schedulertest.Expect(t, "without it", known(), [4]bool{})
}

func TestGrouperNumbersHostsThatShareEveryDomain(t *testing.T) {
	x := schedulertest.New(t, "h0 labels: {zone: a, rack: x}", "h1 labels: {zone: b, rack: x}", "h2 labels: {zone: a, rack: z}", "h3 labels: {zone: b, rack: x}")
	groups := fleet.NewGrouper([]*fleet.Column{x.Fleet.Labels.Column("zone"), x.Fleet.Labels.Column("rack")})
	for i, want := range []int{0, 1, 2, 1} {
		host := fmt.Sprint("h", i)
		schedulertest.Expect(t, host, groups.Of(x.Fleet.Slot(host)), want)
	}
}

func TestCompactForgetsOldLabelsAndKeepsTheRest(t *testing.T) {
	x := schedulertest.New(t, "gone", "h labels: {build: first}", "other labels: {zone: a}")
	f, w := x.Fleet, x.PutWorkload("w", "", "other")
	f.SetHost("gone", nil)
	f.Limits.KeptTallySize = 1
	f.Tallies.Own(w, "zone")
	f.Labels.Column("build")
	epoch := f.Epoch()
	f.Compact()
	schedulertest.Expect(t, "epoch after few changes", f.Epoch(), epoch)

	for i := range 1100 {
		h := *x.State.Host("h")
		h.SetLabels = spec.Labels{{Key: "build", Value: fmt.Sprint(i)}}
		h.Derive()
		f.SetHost("h", &h)
	}
	epoch = f.Epoch()
	f.Compact()
	schedulertest.Expect(t, "a new epoch", f.Epoch() > epoch, true)
	schedulertest.Expect(t, "old value", f.Labels.DomainNamed("build", "first"), fleet.NoDomain)
	schedulertest.Expect(t, "present value", x.Names(f.Labels.Matching(x.Rule("host: build=1099"))), "h")
	schedulertest.Expect(t, "tally", f.Tallies.Own(w, "zone").Around(f.Slot("other")), 1)
	schedulertest.Expect(t, "limit", f.Limits.KeptTallySize, 1)
}
