package state

import (
	"cmp"
	"iter"
	"slices"
)

// hostEntry is a host and what is placed on it. Only the fork that made it may change it.
type hostEntry struct {
	fork       *forkMark
	host       *Host
	usage      Usage
	placements placementTree
}

var noHost hostEntry

func (s *State) hostEntry(name string) *hostEntry {
	e, _ := s.hosts.Get(name)
	return cmp.Or(e, &noHost)
}

// editHost returns this fork's own entry for a host, which it makes if there is none.
func (s *State) editHost(name string) *hostEntry {
	e := s.hostEntry(name)
	if e.fork != s.fork {
		e = new(*e)
		e.fork, e.usage.Ports = s.fork, slices.Clip(e.usage.Ports) // so that this fork may append to them
		e.placements.detach()
		s.hosts.Set(name, e)
	}
	return e
}

// Host returns the named host, or nil.
func (s *State) Host(name string) *Host { return s.hostEntry(name).host }

// Hosts yields the hosts by name.
func (s *State) Hosts() iter.Seq[*Host] { return s.HostsFrom("") }

// HostsFrom yields the hosts by name, from the first that is not before name.
func (s *State) HostsFrom(name string) iter.Seq[*Host] {
	return func(yield func(*Host) bool) {
		s.hosts.Ascend(name, func(_ string, e *hostEntry) bool { return yield(e.host) })
	}
}

// HostCount returns the number of hosts.
func (s *State) HostCount() int { return s.hosts.Len() }

// PutHost stores a host in place of any of its name.
func (s *State) PutHost(h *Host) {
	e := s.editHost(h.Name)
	old := e.host
	if old != nil && ((old.Availability == Draining) != (h.Availability == Draining) || old.DrainOverdue != h.DrainOverdue) {
		for p := range e.placements.all() {
			w := s.editWorkload(p.Workload)
			s.list(p, w.workload, old, -1)
			s.list(p, w.workload, h, 1)
			s.count(w, p, old, -1)
			s.count(w, p, h, 1)
		}
	}
	s.agents.count(e.host, -1)
	s.agents.count(h, 1)
	s.timeDrain(old, -1)
	s.timeDrain(h, 1)
	s.indexHold(old, -1)
	s.indexHold(h, 1)
	e.host = h
}

// DeleteHost forgets a host that has no placements.
func (s *State) DeleteHost(name string) {
	if e, ok := s.hosts.Delete(name); ok {
		s.agents.count(e.host, -1)
		s.timeDrain(e.host, -1)
		s.indexHold(e.host, -1)
	}
}

// agents counts the ready and suspect hosts, for Braked.
type agents struct{ ready, suspect int }

func (a *agents) count(h *Host, sign int) {
	switch {
	case h == nil, h.Agentless, h.BrakeReleased:
	case h.Agent == Ready:
		a.ready += sign
	case h.Agent == Suspect:
		a.suspect += sign
	}
}

// Braked reports whether so many hosts are silent that the fault is probably on Berth's side of the
// network: at least three, and more than half of those that are ready or suspect.
func (s *State) Braked() bool { return s.agents.suspect >= 3 && s.agents.suspect > s.agents.ready }

// Staying counts a host's placements that a drain leaves there.
func (s *State) Staying(host string) (n int) {
	for p := range s.PlacementsOn(host) {
		if s.Workload(p.Workload).Spec.StayOnDrain {
			n++
		}
	}
	return n
}

// FixedOn counts a host's placements that are fixed.
func (s *State) FixedOn(host string) (n int) {
	for p := range s.PlacementsOn(host) {
		if s.Workload(p.Workload).Spec.Fixed {
			n++
		}
	}
	return n
}
