package scheduler

import (
	"reflect"

	"github.com/berth/berth/internal/spec"
	"github.com/berth/berth/internal/state"
)

// PutTeam stores a team, unless that would change nothing. Settle places what a raised quota allows, and a lowered
// one evicts nothing.
func (p *Plan) PutTeam(name, stack string, wanted *spec.Team) {
	if old := p.tx.State().Team(name); old == nil || old.Stack != stack || !reflect.DeepEqual(old.Spec, *wanted) {
		p.tx.SetTeam(name, &state.Team{Name: name, Revision: p.tx.Number, Stack: stack, Spec: *wanted})
		p.queue.WakeHoldersOverQuota(name)
	}
}

// DeleteTeam forgets a team that exists.
func (p *Plan) DeleteTeam(name string) { p.tx.SetTeam(name, nil) }
