package move_test

import (
	"testing"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/scheduler/move"
	"github.com/berth/berth/internal/scheduler/schedulertest"
	"github.com/berth/berth/internal/state"
)

func edit(x *schedulertest.Fixture, p *state.Placement, change func(*state.Placement)) *state.Placement {
	edited := *p
	change(&edited)
	x.State.ReplacePlacement(p, &edited)
	return &edited
}

func ready(p *state.Placement)   { p.Health = state.Healthy }
func unready(p *state.Placement) { p.Health = state.Unhealthy }
func silent(*state.Placement)    {}

// Each case has two replicas on the host a, and asks for the first to leave it, by a move and by a drain.
func TestEveryPlannedMovePassesTheGate(t *testing.T) {
	for _, test := range []struct {
		name, fields        string
		first, second       func(*state.Placement)
		move, forced, drain api.BlockerCode
	}{
		{"plain", "", silent, silent, "", "", api.BlockerQueued},
		{"pinned", "moveAfter: never", silent, silent, "", "", api.BlockerPinned},
		{"a job", "job: {}", silent, silent, api.BlockerJob, "", api.BlockerJob},
		{"one to spare", "maxUnavailable: 1", ready, ready, "", "", api.BlockerQueued},
		{"none to spare", "maxUnavailable: 1", ready, unready, api.BlockerUnavailable, "", api.BlockerUnavailable},
		{"with no health, it is the one that is spared", "maxUnavailable: 1", silent, ready, "", "", api.BlockerQueued},
		{"with no health, it needs the gate", "maxUnavailable: 1", silent, silent, api.BlockerUnavailable, "", api.BlockerUnavailable},
		{"broken", "maxUnavailable: 0", unready, unready, "", "", api.BlockerQueued},
		{"a handover", "maxUnavailable: 0, handover: 1m", ready, unready, "", "", api.BlockerQueued},
		{"together, so that both would stop", "maxUnavailable: 1, rules: [{near: berth/workload=w}]", ready, ready, api.BlockerUnavailable, "", api.BlockerUnavailable},
	} {
		t.Run(test.name, func(t *testing.T) {
			x := schedulertest.New(t, "a availability: draining", "b ")
			x.PutWorkload("w", "replicas: 2, "+test.fields)
			p := edit(x, x.Place("w", "a"), test.first)
			edit(x, x.Place("w", "a"), test.second)
			for forced, want := range map[bool]api.BlockerCode{false: test.move, true: test.forced} {
				tx := x.Begin()
				var got api.BlockerCode
				if b := move.New(tx, new(move.Memory)).Move(p, "", forced); b != nil {
					got = b.Code
				}
				schedulertest.Expect(t, "the move's blocker", got, want)
				schedulertest.Expect(t, "it has a placement on b", x.State.Usage("b").Placements > 0, want == "")
				tx.Rollback()
			}
			schedulertest.Expect(t, "the drain's blocker", move.New(x.Begin(), new(move.Memory)).Blockers("a")[0].Code, test.drain)
		})
	}
}
