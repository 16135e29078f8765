// Package schedulertest sets up hosts, workloads and placements for the tests of the scheduler's parts.
// Hosts and workloads are written as the fields of a YAML map, such as "replicas: 2, ports: [80]".
package schedulertest

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/scheduler/fleet"
	"github.com/berth/berth/internal/scheduler/rule"
	"github.com/berth/berth/internal/scheduler/txn"
	"github.com/berth/berth/internal/spec"
	"github.com/berth/berth/internal/state"
)

// Fixture is a fleet that a test edits directly. It checks no rule, so it can hold illegal placements.
type Fixture struct {
	Fleet *fleet.Fleet
	Rules *rule.Checkers
	State *state.State
	// Now and Budget are given to each revision that Begin starts.
	Now    int64
	Budget int

	tb    testing.TB
	specs uint64 // how many workload records have been made
}

// New returns a Fixture with some hosts, each written as its name, a space, and its fields.
func New(tb testing.TB, hosts ...string) *Fixture {
	st := state.New()
	f := fleet.New(st)
	x := &Fixture{Fleet: f, Rules: rule.NewCheckers(f), State: st, Budget: 1 << 30, tb: tb}
	for _, host := range hosts {
		name, fields, _ := strings.Cut(host, " ")
		x.PutHost(name, fields)
	}
	return x
}

// Begin starts a revision.
func (x *Fixture) Begin() *txn.Txn { return txn.Begin(x.Fleet, x.Rules, x.Now, x.Budget) }

// NewHost returns a host whose agent is ready. It is not stored yet.
func (x *Fixture) NewHost(name, fields string) *state.Host {
	var written api.Host
	x.decode(fields, &written)
	declared, err := spec.ParseHost(&written)
	x.check(fields, err)
	h := &state.Host{Name: name, Declared: &declared.Side, Agent: state.Ready}
	h.Availability = map[api.Availability]state.Availability{
		api.AvailabilityCordoned: state.Cordoned, api.AvailabilityDraining: state.Draining,
	}[declared.Availability]
	h.Derive()
	return h
}

// PutHost stores a host whose agent is ready.
func (x *Fixture) PutHost(name, fields string) { x.Fleet.SetHost(name, x.NewHost(name, fields)) }

// SetLiveness changes a host's liveness as of Now, and marks its placements unreachable if it is lost.
func (x *Fixture) SetLiveness(host string, liveness state.Liveness) {
	h := *x.State.Host(host)
	h.Agent, h.Since = liveness, x.Now
	x.Fleet.SetHost(host, &h)
	for _, p := range slices.Collect(x.State.PlacementsOn(host)) {
		marked := *p
		marked.Unreachable = liveness == state.Lost
		x.State.ReplacePlacement(p, &marked)
	}
}

// NewWorkload returns a workload, or a new record of one that exists. It is not stored yet.
func (x *Fixture) NewWorkload(name, fields string) *state.Workload {
	var written api.Workload
	x.decode(fields, &written)
	parsed, err := spec.ParseWorkload(&written)
	x.check(fields, err)
	x.specs++
	w := &state.Workload{Name: name, Spec: *parsed, Serial: x.specs, SpecRevision: x.specs}
	if old := x.State.Workload(name); old != nil {
		w.Serial, w.Gaps = old.Serial, old.Gaps
	}
	w.Derive()
	return w
}

// PutWorkload stores a workload, and places one more replica on each host named.
func (x *Fixture) PutWorkload(name, fields string, hosts ...string) *state.Workload {
	w := x.NewWorkload(name, fields)
	x.Fleet.SetWorkload(name, w)
	for _, host := range hosts {
		x.Place(name, host)
	}
	return w
}

// Place stores a placement with the next id and the lowest replica number that is free.
func (x *Fixture) Place(workload, host string) *state.Placement {
	p := &state.Placement{ID: x.State.LastPlacement + 1, Workload: workload, Host: host}
	others := slices.Collect(x.State.PlacementsOf(workload))
	for slices.ContainsFunc(others, func(other *state.Placement) bool { return other.Replica == p.Replica }) {
		p.Replica++
	}
	x.Fleet.AddPlacement(p)
	return p
}

// HandOver begins a handover of a placement to a host, and returns its two placements.
func (x *Fixture) HandOver(p *state.Placement, to string) (leaving, starting *state.Placement) {
	leaving = new(*p)
	leaving.Handover = &state.Handover{}
	starting = &state.Placement{
		ID: x.State.LastPlacement + 1, Workload: p.Workload, Replica: p.Replica, Host: to, Handover: &state.Handover{Starting: true},
	}
	x.Fleet.RemovePlacement(p)
	x.Fleet.AddPlacement(leaving)
	x.Fleet.AddPlacement(starting)
	return leaving, starting
}

// Checker returns the Checker of a stored workload.
func (x *Fixture) Checker(workload string) *rule.Checker {
	return x.Rules.For(x.State.Workload(workload))
}

// Rule parses a rule.
func (x *Fixture) Rule(fields string) spec.Rule {
	var written api.Rule
	x.decode(fields, &written)
	parsed, err := spec.ParseRule(written)
	x.check(fields, err)
	return parsed
}

func (x *Fixture) decode(fields string, target any) {
	var tree any
	x.check(fields, yaml.Unmarshal([]byte("{"+fields+"}"), &tree))
	data, err := json.Marshal(tree)
	x.check(fields, err)
	decoder := json.NewDecoder(strings.NewReader(string(data)))
	decoder.DisallowUnknownFields()
	x.check(fields, decoder.Decode(target))
}

func (x *Fixture) check(fields string, err error) {
	if err != nil {
		x.tb.Fatalf("{%s}: %v", fields, err)
	}
}
