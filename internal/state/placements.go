package state

import "iter"

// Placement is a replica on a host.
type Placement struct {
	ID           uint64 `cbor:"1,keyasint"`
	Workload     string `cbor:"2,keyasint"`
	Replica      int    `cbor:"3,keyasint,omitempty"`
	Host         string `cbor:"4,keyasint"`
	Since        int64  `cbor:"5,keyasint"`
	SpecRevision uint64 `cbor:"6,keyasint"`
	Unreachable  bool   `cbor:"7,keyasint,omitempty"`
	// Former has the last ids that the replica had before it moved, oldest first. It is a pointer so that
	// placements can be compared with ==.
	Former *[]uint64 `cbor:"8,keyasint,omitempty"`
	// Handover is set on both placements of a replica that is being handed over.
	Handover *Handover `cbor:"9,keyasint,omitempty"`
}

// Handover is a placement's part in the one handover that its workload may have in flight.
type Handover struct {
	Starting bool  `cbor:"1,keyasint,omitempty"` // or else it is leaving
	Cause    Cause `cbor:"2,keyasint,omitempty"`
	// Retries is how many more hosts may be tried, if it is not a drain that asks for the move. That is
	// on the starting placement. The leaving one keeps its Joint here, where the first release ignores it.
	Retries int `cbor:"3,keyasint,omitempty"`
}

// Joint ties together the handovers of replicas that near rules make move as one.
type Joint struct {
	// ID is that of its first starting placement. The others have the ids that follow. It is zero for a
	// handover that stands alone.
	ID uint64
	// Reported says that this replica's successor has been reported ready, and waits for the others.
	Reported bool
}

// Leaving returns the Handover of a leaving placement.
func Leaving(cause Cause, joint Joint) *Handover {
	h := &Handover{Cause: cause, Retries: int(joint.ID)}
	if joint.Reported {
		h.Retries = -h.Retries
	}
	return h
}

// Joint returns the joint handover of a leaving placement. It is zero for any other placement.
func (p *Placement) Joint() Joint {
	if p.Handover == nil || p.Handover.Starting {
		return Joint{}
	}
	stored := p.Handover.Retries
	return Joint{ID: uint64(max(stored, -stored)), Reported: stored < 0}
}

// maxFormerIDs is how many moves back an id still leads to its replica.
const maxFormerIDs = 8

// Starting reports whether the placement is the successor in a handover.
func (p *Placement) Starting() bool { return p.Handover != nil && p.Handover.Starting }

// IDsSoFar returns the Former for the placement that replaces this one: this one's former ids and its own.
func (p *Placement) IDsSoFar() *[]uint64 {
	ids := p.formerIDs()
	ids = ids[max(0, len(ids)+1-maxFormerIDs):]
	return new(append(ids[:len(ids):len(ids)], p.ID))
}

func (p *Placement) formerIDs() []uint64 {
	if p.Former == nil {
		return nil
	}
	return *p.Former
}

// Placement returns the placement with an id, or nil.
func (s *State) Placement(id uint64) *Placement {
	if p := s.Successor(id); p != nil && p.ID == id {
		return p
	}
	return nil
}

// Successor returns the placement that has an id, or that had it before it moved, or else nil.
func (s *State) Successor(id uint64) *Placement {
	p, _ := s.placements.Get(id)
	return p
}

// Placements yields all placements by id.
func (s *State) Placements() iter.Seq[*Placement] {
	return func(yield func(*Placement) bool) {
		s.placements.Scan(func(id uint64, p *Placement) bool { return id != p.ID || yield(p) })
	}
}

// PlacementCount returns the number of placements.
func (s *State) PlacementCount() int { return s.placementCount }

// PlacementsOf yields a workload's placements by id.
func (s *State) PlacementsOf(workload string) iter.Seq[*Placement] {
	return s.workloadEntry(workload).placements.all()
}

// PlacementsOn yields a host's placements by id.
func (s *State) PlacementsOn(host string) iter.Seq[*Placement] {
	return s.hostEntry(host).placements.all()
}

// AddPlacement stores a placement whose id is free, and whose workload and host exist.
func (s *State) AddPlacement(p *Placement) {
	w, h := s.editWorkload(p.Workload), s.editHost(p.Host)
	s.LastPlacement = max(s.LastPlacement, p.ID)
	s.placementCount++
	s.indexPlacement(p, w, h)
	w.count(p, h.host, 1)
	h.usage.reserve(p, w.workload)
}

// ReplacePlacement stores p in place of old. They must have the same id, workload and host, and p must
// have all of old's former ids.
func (s *State) ReplacePlacement(old, p *Placement) {
	w, h := s.editWorkload(p.Workload), s.editHost(p.Host)
	s.indexPlacement(p, w, h)
	w.count(old, h.host, -1)
	w.count(p, h.host, 1)
}

// indexPlacement stores a placement in each tree. Load is faster than Set when the id is the highest, as
// a new one is.
func (s *State) indexPlacement(p *Placement, w *workloadEntry, h *hostEntry) {
	s.placements.Load(p.ID, p)
	w.placements.Load(p.ID, p)
	h.placements.Load(p.ID, p)
	for _, id := range p.formerIDs() {
		s.placements.Set(id, p)
	}
}

// RemovePlacement forgets a stored placement.
func (s *State) RemovePlacement(p *Placement) {
	w, h := s.editWorkload(p.Workload), s.editHost(p.Host)
	s.placementCount--
	s.placements.Delete(p.ID)
	w.placements.Delete(p.ID)
	h.placements.Delete(p.ID)
	for _, id := range p.formerIDs() {
		s.placements.Delete(id)
	}
	w.count(p, h.host, -1)
	h.usage.release(p, w.workload)
}
