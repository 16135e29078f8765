package txn

import (
	"iter"
	"maps"
	"slices"

	"github.com/berth/berth/internal/state"
)

// Displaced is a replica that lost its host in this revision and has not found another yet.
type Displaced struct {
	Placement *state.Placement
	// Why is shared with the journal, so changing it changes the event.
	Why *Reason
	// MayReturn lets it keep its id if its host turns out to be legal after all.
	MayReturn bool
}

type displacedReplicas struct {
	byWorkload map[string][]Displaced
	undo       []formerList
}

type formerList struct {
	workload string
	list     []Displaced
}

func (d *displacedReplicas) set(workload string, list []Displaced) {
	if d.byWorkload == nil {
		d.byWorkload = map[string][]Displaced{}
	}
	d.undo = append(d.undo, formerList{workload, d.byWorkload[workload]})
	d.byWorkload[workload] = list
}

func (d *displacedReplicas) rewind(to int) {
	for _, former := range slices.Backward(d.undo[to:]) {
		d.byWorkload[former.workload] = former.list
	}
	d.undo = d.undo[:to]
}

// Displace ends a placement whose replica is still wanted, and wakes its workload to find it a host.
func (t *Txn) Displace(p *state.Placement, why Reason, mayReturn bool) {
	why.Evicted = !p.Starting()
	t.End(p, &why)
	t.ReviewHandover(p, &why)
	if !p.Starting() {
		t.displaced.set(p.Workload, append(t.Displaced(p.Workload), Displaced{new(WithoutHandover(p)), &why, mayReturn}))
	}
	t.Wake(t.State().Workload(p.Workload))
}

// Displaced returns a workload's displaced replicas, oldest first. The caller must not change the list.
func (t *Txn) Displaced(workload string) []Displaced { return t.displaced.byWorkload[workload] }

// SetDisplaced replaces a workload's list of displaced replicas.
func (t *Txn) SetDisplaced(workload string, list []Displaced) {
	t.displaced.set(workload, slices.Clip(list)) // so that a later append cannot overwrite what a savepoint needs
}

// AllDisplaced yields each workload that has had displaced replicas, with those it has now, in no order.
func (t *Txn) AllDisplaced() iter.Seq2[string, []Displaced] { return maps.All(t.displaced.byWorkload) }
