package rule_test

import (
	"slices"
	"testing"

	"github.com/berth/berth/internal/scheduler/schedulertest"
)

func zones(t *testing.T) *schedulertest.Fixture {
	return schedulertest.New(t, "a1 labels: {zone: a}, resources: {cpu: 1}", "b1 labels: {zone: b}, resources: {cpu: 1}", "b2 labels: {zone: b}, resources: {cpu: 1}")
}

func TestSoftRulesCostTheirWeightAndBarNothing(t *testing.T) {
	for rules, want := range map[string][3]int{
		"{host: zone=a, soft: true, weight: 3}":                             {0, 3, 3},
		"{near: app=db, soft: true}":                                        {1, 0, 1},
		"{near: app=db, by: zone, soft: true}":                              {1, 0, 0},
		"{apart: app=db, by: zone, soft: true}":                             {0, 1, 1},
		"{near: app=w, by: zone, soft: true}":                               {0, 1, 1},
		"{apart: app=w, by: zone, soft: true}":                              {1, 0, 0},
		"{host: zone=a, soft: true, weight: 3}, {near: app=db, soft: true}": {1, 3, 4},
	} {
		x := zones(t)
		x.PutWorkload("db", "labels: {app: db}", "b1")
		x.PutWorkload("w", "labels: {app: w}, rules: ["+rules+"]", "a1")
		c := x.Checker("w")
		preferences := c.Preferences()
		var got [3]int
		for i, host := range []string{"a1", "b1", "b2"} {
			got[i] = preferences.Steady(x.Fleet.Slot(host)) + preferences.Shifting(x.Fleet.Slot(host))
		}
		schedulertest.Expect(t, rules+": weight missed", got, want)
		schedulertest.Expect(t, rules+": hosts that fit", x.Where(c.Fits), "a1 b1 b2")
	}
}

func TestFirstOfTogetherIsAimedAtTheDomainWithRoomForMost(t *testing.T) {
	x := zones(t)
	x.PutWorkload("w", "replicas: 3, labels: {app: w}, resources: {cpu: 1}, rules: [{near: app=w, by: zone}]")
	c := x.Checker("w")
	schedulertest.Expect(t, "hosts for the first", x.Where(c.Preferences().Within), "b1 b2")
	schedulertest.Expect(t, "split across zones", c.Splits(x.Fleet.Slot("a1"), x.Fleet.Slot("b1")), true)
	schedulertest.Expect(t, "split within a zone", c.Splits(x.Fleet.Slot("b2"), x.Fleet.Slot("b1")), false)
	x.Place("w", "b1")
	schedulertest.Expect(t, "the second is aimed too", c.Preferences().FirstOnly, false)
}

func TestRemovedReplicaIsKeptFromCostingOthersASoftRule(t *testing.T) {
	for _, test := range []struct{ rule, on, want string }{
		{"near: app=w", "b1", "b1 b2"},
		{"near: app=w", "a1", "a1 b1 b2"},
		{"apart: app=w", "a1", "b1 b2"},
		{"apart: app=w", "b1", "a1 b1 b2"},
	} {
		x := zones(t)
		x.PutWorkload("other", "rules: [{"+test.rule+", by: zone, soft: true}]", test.on)
		x.PutWorkload("w", "labels: {app: w}")
		hosts := slices.Clone(x.Fleet.Present())
		x.Checker("w").ProtectOthers(hosts, x.Fleet.Slot("b2"))
		schedulertest.Expect(t, "leaving b2, with "+test.rule+" on "+test.on, x.Names(hosts), test.want)
	}
}
