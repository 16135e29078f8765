package state

import "github.com/berth/berth/internal/spec"

const (
	recordOverhead = 128
	itemOverhead   = 32
)

// Size estimates the bytes that a revision takes up, encoded or in memory.
func (r *Revision) Size() int {
	size := recordOverhead
	for _, o := range r.Owners {
		size += recordOverhead + labelsSize(o.Visible) + len(o.Ports)*itemOverhead + len(o.DisplayName)
	}
	for i := range r.Events {
		e := &r.Events[i]
		size += recordOverhead + len(e.Message)
		switch {
		case e.Placement != nil:
			size += len(e.Placement.Workload) + len(e.Placement.Host) + e.Placement.extraSize() + e.From.extraSize() + e.Stop.size()
		case e.Host != nil:
			size += e.Host.size()
		case e.Workload != nil:
			size += e.Workload.size()
		case e.Token != nil:
			size += len(e.Token.Name) + len(e.Token.Host) + len(e.Token.Team)
		case e.Team != nil:
			size += len(e.Team.Name) + len(e.Team.Spec.Quota)*itemOverhead
		}
	}
	return size
}

// extraSize is that of the parts that most placements lack.
func (p *Placement) extraSize() int {
	if p == nil {
		return 0
	}
	return len(p.Message) + len(p.AutoPorts())*itemOverhead + devicesSize(p.Cards())
}

func (s *Stop) size() int {
	if s == nil {
		return 0
	}
	return (2 + len(s.Resources) + len(s.Ports)) * itemOverhead
}

func (h *Host) size() int {
	size := 2*recordOverhead + labelsSize(h.Visible) + labelsSize(h.SetLabels) + sideSize(h.Declared) + len(h.Contenders)*recordOverhead
	if h.Reported != nil {
		size += sideSize(&h.Reported.Side)
	}
	return size
}

func sideSize(s *spec.Side) int {
	if s == nil {
		return 0
	}
	size := labelsSize(s.Labels) + (len(s.Resources)+len(s.Reserved()))*itemOverhead + devicesSize(s.Devices)
	for _, key := range s.RemoveLabels {
		size += itemOverhead + len(key)
	}
	for _, g := range s.RequireAny {
		size += itemOverhead + len(g.Key) + len(g.Value)
	}
	for _, t := range s.Taints {
		size += itemOverhead + len(t.Key) + len(t.Value)
	}
	return size
}

func (w *Workload) size() int {
	size := 2*recordOverhead + labelsSize(w.Visible) + len(w.Spec.Data) + 8*len(w.Gaps) + len(w.Backoffs)*recordOverhead +
		(len(w.Spec.Ports)+len(w.Spec.AutoPorts)+len(w.Spec.Resources))*itemOverhead
	if r := w.Rollout; r != nil {
		size += recordOverhead + len(r.Versions)*itemOverhead + len(r.Failure) + len(r.Obstacle)
	}
	for _, r := range w.Spec.Rules {
		size += recordOverhead + len(r.Selector.String())
		if r.Among != nil {
			size += len(r.Among.String())
		}
	}
	size += len(w.Spec.DisplayName) + len(w.Spec.FoundOn)
	for _, t := range w.Spec.Tolerations {
		size += itemOverhead + len(t.Key) + len(t.Value)
	}
	return size
}

func labelsSize(labels spec.Labels) (size int) {
	for _, l := range labels {
		size += itemOverhead + len(l.Key) + len(l.Value)
	}
	return size
}

func devicesSize(devices spec.Devices) (size int) {
	for _, set := range devices {
		for _, id := range set.IDs {
			size += itemOverhead + len(id)
		}
	}
	return size
}
