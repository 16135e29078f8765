package rule_test

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"strings"
	"testing"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/scheduler/rule"
	"github.com/berth/berth/internal/scheduler/schedulertest"
	"github.com/berth/berth/internal/spec"
	"github.com/berth/berth/internal/state"
)

// refusals each give the workload w one reason not to go to the host bad. It may go to good and nowhere else.
var refusals = []struct {
	name      string
	bad, good string // the hosts' fields
	workload  string
	setUp     func(*schedulertest.Fixture)

	code    api.Obstacle
	message string
	rivals  string
	// admitted says that the host would take w if nothing placed were in the way.
	admitted bool
	// mayStay says that the rule bars only new placements.
	mayStay bool
}{
	{
		name: "suspect", setUp: func(x *schedulertest.Fixture) { x.SetLiveness("bad", state.Suspect) },
		code: api.ObstacleNotReady, message: "bad is suspect", mayStay: true,
	},
	{
		name: "no agent", setUp: func(x *schedulertest.Fixture) { x.SetLiveness("bad", state.NoAgent) },
		code: api.ObstacleNotReady, message: "bad has no agent yet", mayStay: true,
	},
	{name: "cordoned", bad: "availability: cordoned", code: api.ObstacleCordoned, message: "bad is cordoned", mayStay: true},
	{name: "draining", bad: "availability: draining", code: api.ObstacleCordoned, message: "bad is draining", mayStay: true},
	{
		name: "gate", bad: "requireAny: [app=db, tier]", good: "requireAny: [app=WEB]", workload: "labels: {app: web}",
		code: api.ObstacleRequireAny, message: "bad admits only app=db or tier",
	},
	{
		name: "NoSchedule", bad: "taints: ['t=1:NoSchedule']", good: "taints: ['t=2:NoSchedule', 'p:PreferNoSchedule']", workload: "tolerations: [t=2]",
		code: api.ObstacleTaint, message: "bad has the taint t=1:NoSchedule, which is not tolerated", mayStay: true,
	},
	{
		name: "NoExecute", bad: "taints: ['t:NoExecute']",
		code: api.ObstacleTaint, message: "bad has the taint t:NoExecute, which is not tolerated",
	},
	{
		name: "host rule", good: "labels: {disk: ssd}", workload: "rules: [{host: disk=ssd}]",
		code: api.ObstacleHostRule, message: `bad fails the rule host "disk=ssd"`,
	},
	{
		name: "self-stop", workload: "stopTimeout: 1s, stopIfCutOff: 1s", setUp: func(x *schedulertest.Fixture) {
			h := *x.State.Host("good")
			h.Reported = &spec.Report{Facts: spec.Labels{{Key: spec.SelfStopFact, Value: "true"}}}
			h.Derive()
			x.Fleet.SetHost("good", &h)
		},
		code: api.ObstacleSelfStop, message: "bad lacks the fact berth/self-stop, which stopIfCutOff needs (an agent with --exec reports it)",
	},
	{
		name: "held", setUp: func(x *schedulertest.Fixture) {
			hold(x, "bad", "big", 1)
			hold(x, "good", "peer", 0)
		},
		code: api.ObstacleHeld, message: "bad is held for big, which has priority 1", admitted: true, mayStay: true,
	},
	{
		name: "spread", bad: "labels: {zone: a}", good: "labels: {zone: b}", workload: "labels: {app: web}, rules: [{spread: app=web, by: zone}]",
		setUp: func(x *schedulertest.Fixture) { x.PutWorkload("other", "labels: {app: web}", "bad") },
		code:  api.ObstacleSkew, message: `bad has reached the rule spread "app=web" by zone with maxSkew 1 (a has 1, and b has 0)`, admitted: true, mayStay: true,
	},
	{
		name: "reserved port", bad: "reservedPorts: [1-1024]", good: "reservedPorts: [80/udp]", workload: "ports: [80]",
		code: api.ObstaclePort, message: "bad has port 80/tcp taken (it is among the host's reservedPorts)", admitted: true,
	},
	{
		name: "back-off", setUp: func(x *schedulertest.Fixture) {
			w := *x.State.Workload("w")
			w.Backoffs = []state.Backoff{{Host: "good"}, {Host: "deleted", Until: 1}, {Host: "bad", Until: 60_000}}
			x.Fleet.SetWorkload("w", &w)
		},
		code: api.ObstacleBackedOff, message: "bad is backed off, since a placement of this workload failed there (until 1970-01-01T00:01:00Z)",
		admitted: true, mayStay: true,
	},
	{
		name: "near", workload: "rules: [{near: app=db}]", setUp: func(x *schedulertest.Fixture) { x.PutWorkload("db", "labels: {app: db}", "good") },
		code: api.ObstacleNear, message: `bad has no neighbour for the rule near "app=db"`, admitted: true,
	},
	{
		name: "near a handover", workload: "rules: [{near: app=db}]", setUp: func(x *schedulertest.Fixture) {
			x.PutWorkload("db", "labels: {app: db}, replicas: 2", "good")
			x.HandOver(x.Place("db", "bad"), "good")
		},
		code: api.ObstacleNear, message: `bad has no neighbour for the rule near "app=db" (its neighbour is in a handover)`, admitted: true, mayStay: true,
	},
	{
		name: "together", workload: "labels: {app: w}, rules: [{near: app=w}]", setUp: func(x *schedulertest.Fixture) { x.Place("w", "good") },
		code: api.ObstacleNear, message: `bad is away from the other replicas, against the rule near "app=w"`, rivals: "w/0@good", admitted: true,
	},
	{
		name: "apart", workload: "rules: [{apart: app=db}]", setUp: func(x *schedulertest.Fixture) {
			x.PutWorkload("bystander", "", "bad")
			x.PutWorkload("db", "labels: {app: db}", "bad")
		},
		code: api.ObstacleApart, message: `bad is barred by the rule apart "app=db" (db is on bad)`, rivals: "db/0@bad", admitted: true,
	},
	{
		name: "apart without the label", good: "labels: {zone: a}", workload: "rules: [{apart: app=db, by: zone}]",
		code: api.ObstacleApart, message: `bad lacks the label zone, which the rule apart "app=db" by zone names`, admitted: true,
	},
	{
		name: "another's apart", workload: "labels: {app: w}", setUp: func(x *schedulertest.Fixture) { x.PutWorkload("db", "rules: [{apart: app=w}]", "bad") },
		code: api.ObstacleApart, message: `bad is barred by another workload's rule apart "app=w" (db is on bad)`, rivals: "db/0@bad", admitted: true,
	},
	{
		name: "maxPer", workload: "maxPer: {host: 1}", setUp: func(x *schedulertest.Fixture) { x.Place("w", "bad") },
		code: api.ObstacleMaxPer, message: "bad has reached maxPer host: 1", rivals: "w/0@bad", admitted: true,
	},
	{
		name: "maxPer without the label", good: "labels: {zone: a}", workload: "maxPer: {zone: 1}",
		code: api.ObstacleMaxPer, message: "bad lacks the label zone, which maxPer names", admitted: true,
	},
	{
		name: "per host", workload: "perHost: true", setUp: func(x *schedulertest.Fixture) { x.Place("w", "bad") },
		code: api.ObstacleMaxPer, message: "bad has a replica already", rivals: "w/0@bad", admitted: true,
	},
	{
		name: "port", workload: "ports: [80]", setUp: func(x *schedulertest.Fixture) {
			x.PutWorkload("proxy", "ports: [79-81]", "bad")
			x.PutWorkload("dns", "ports: [80/udp]", "good")
		},
		code: api.ObstaclePort, message: "bad has port 80/tcp taken (proxy holds it with placement 1)", rivals: "proxy/0@bad", admitted: true,
	},
	{
		name: "resources", bad: "resources: {cpu: 4}", good: "resources: {cpu: 2}", workload: "resources: {cpu: 2}",
		setUp: func(x *schedulertest.Fixture) { x.PutWorkload("db", "resources: {cpu: 2001m}", "bad") },
		code:  api.ObstacleResources, message: "bad is short of cpu (needs 2, 1999m free)", rivals: "db/0@bad", admitted: true,
	},
}

func TestEachRuleFiltersAndSaysWhy(t *testing.T) {
	for _, test := range refusals {
		t.Run(test.name, func(t *testing.T) {
			x := schedulertest.New(t, "bad "+test.bad, "good "+test.good)
			x.PutWorkload("w", test.workload)
			if test.setUp != nil {
				test.setUp(x)
			}
			c, bad := x.Checker("w"), x.Fleet.Slot("bad")
			schedulertest.Expect(t, "hosts that fit", x.Where(c.Fits), "good")
			schedulertest.Expect(t, "admitted", c.Admits(bad), test.admitted)

			failures := c.Check(bad, rule.New)
			if len(failures) != 1 {
				t.Fatalf("%d failures, want 1", len(failures))
			}
			schedulertest.Expect(t, "code", failures[0].Code(), test.code)
			schedulertest.Expect(t, "message", strings.Join(failures[0].Messages(), "; "), test.message)
			rivals := ""
			if _, placements := failures[0].Rivals(); placements != nil {
				rivals = schedulertest.Describe(placements)
			}
			schedulertest.Expect(t, "rivals", rivals, test.rivals)

			onGood := x.Place("w", "good")
			schedulertest.Expect(t, "legal once placed on good", c.Passes(x.Fleet.Slot("good"), rule.Placed(onGood)), true)
			x.Fleet.RemovePlacement(onGood)
			onBad := x.Place("w", "bad")
			schedulertest.Expect(t, "legal once placed on bad", c.Passes(bad, rule.Placed(onBad)), test.mayStay)
			x.Fleet.RemovePlacement(onBad)
			schedulertest.Expect(t, "may return to bad", c.Passes(bad, rule.Returning(onBad)), test.mayStay)
		})
	}
}

func hold(x *schedulertest.Fixture, host, holder string, priority int) {
	h := *x.State.Host(host)
	h.Hold = &state.Hold{Workload: holder, Priority: priority}
	x.Fleet.SetHost(host, &h)
}

// obstacles returns the constants of api.Obstacle, in the order that they are declared.
func obstacles(t *testing.T) (codes []api.Obstacle) {
	file, err := parser.ParseFile(token.NewFileSet(), "../../../api/explain.go", nil, 0)
	if err != nil {
		t.Fatal(err)
	}
	for node := range ast.Preorder(file) {
		if constant, ok := node.(*ast.ValueSpec); ok && fmt.Sprint(constant.Type) == "Obstacle" {
			codes = append(codes, api.Obstacle(strings.Trim(constant.Values[0].(*ast.BasicLit).Value, `"`)))
		}
	}
	return codes
}

func TestEveryObstacleHasARuleAndIsCheckedInTheOrderDeclared(t *testing.T) {
	x := schedulertest.New(t, "h availability: cordoned, requireAny: [other], taints: ['t:NoSchedule']")
	x.SetLiveness("h", state.Suspect)
	x.PutWorkload("db", "labels: {app: db}, ports: [80]", "h")
	w := x.NewWorkload("w", "rules: [{host: ssd}, {near: app=cache}, {apart: app=db}], maxPer: {zone: 1}, maxSkew: {zone: 1}, ports: [80], resources: {cpu: 1}, stopTimeout: 1s, stopIfCutOff: 1s")
	w.Backoffs = []state.Backoff{{Host: "h", Until: 1}}
	x.Fleet.SetWorkload("w", w)
	hold(x, "h", "db", 1)
	codes := []api.Obstacle{api.ObstacleQuota, api.ObstacleGroup} // these are the same for every host, so they are no filters
	for _, f := range x.Checker("w").Check(x.Fleet.Slot("h"), rule.New) {
		codes = append(codes, f.Code())
	}
	schedulertest.Expect(t, "failures of a host that breaks every rule", fmt.Sprint(codes), fmt.Sprint(obstacles(t)))
}

func TestHandoverCountsAsOneReplica(t *testing.T) {
	for _, fields := range []string{"maxPer: {zone: 1}", "labels: {app: w}, rules: [{apart: app=w, by: zone}]"} {
		x := schedulertest.New(t, "a1 labels: {zone: a}", "a2 labels: {zone: a}", "b1 labels: {zone: b}")
		x.PutWorkload("w", fields)
		leaving, starting := x.HandOver(x.Place("w", "a1"), "a2")
		for _, p := range []*state.Placement{leaving, starting} {
			c, at := x.Rules.Of(p)
			schedulertest.Expect(t, fields+": legal on "+p.Host, c.Passes(at, rule.Placed(p)), true)
		}
		schedulertest.Expect(t, fields+": hosts for another replica", x.Where(x.Checker("w").Fits), "b1")
		x.Fleet.RemovePlacement(leaving)
		c, at := x.Rules.Of(leaving)
		schedulertest.Expect(t, fields+": may return", c.Passes(at, rule.Returning(leaving)), true)
	}
}

func TestAssumingNeighboursLeavesTheCheckerAsItWas(t *testing.T) {
	x := schedulertest.New(t, "h", "closed availability: cordoned")
	x.PutWorkload("w", "rules: [{near: app=db}]")
	c := x.Checker("w")
	schedulertest.Expect(t, "assuming", x.Where(c.AssumingNeighbours(func(spec.Rule) bool { return true }).Fits), "h")
	schedulertest.Expect(t, "not assuming", x.Where(c.Fits), "")
}
