package scheduler

import (
	"slices"

	"github.com/berth/berth/internal/scheduler/rule"
	"github.com/berth/berth/internal/state"
)

// fixedChange is a change to a workload that is fixed afterwards, and has no foundOn. Repair cannot move its replicas
// if the change breaks a rule, so the change must be refused instead.
type fixedChange struct {
	workload string
	before   map[int]replicaBefore
}

// replicaBefore is the version that a placed replica ran, and the messages of the rules that it failed already.
type replicaBefore struct {
	version *state.Workload
	broken  []string
}

// noteFixedChange is called while the old record is still stored.
func (p *Plan) noteFixedChange(workload string) {
	change := fixedChange{workload, map[int]replicaBefore{}}
	for placement := range p.tx.State().PlacementsOf(workload) {
		c, at := p.tx.Rules.Of(placement)
		before := replicaBefore{version: c.Workload}
		for _, f := range c.Check(at, rule.Placed(placement)) {
			before.broken = append(before.broken, f.Messages()...)
		}
		change.before[placement.Replica] = before
	}
	p.fixedChanges = append(p.fixedChanges, change)
}

// Breach returns a fixed placement whose workload's change has made it break a hard rule, or break one further, and
// what is wrong. It returns nil if there is none. Call it after Settle.
func (p *Plan) Breach() (*state.Placement, string) {
	for _, change := range p.fixedChanges {
		for placement := range p.tx.State().PlacementsOf(change.workload) {
			if before, wasPlaced := change.before[placement.Replica]; wasPlaced {
				if message := p.newlyBroken(placement, before); message != "" {
					return placement, message
				}
			}
		}
	}
	return nil, ""
}

func (p *Plan) newlyBroken(placement *state.Placement, before replicaBefore) string {
	c, at := p.tx.Rules.Of(placement)
	if f, grows := c.GrowsOntoHold(at, before.version); grows {
		return f.Messages()[0]
	}
	for _, f := range c.Check(at, rule.Placed(placement)) {
		for _, message := range f.Messages() {
			if f.CausedByChange(before.version) || !f.IsClaim() && !slices.Contains(before.broken, message) {
				return message
			}
		}
	}
	return ""
}
