package view

import (
	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/spec"
	"github.com/berth/berth/internal/state"
)

var healths = [...]api.Health{state.Healthy: api.HealthReady, state.Unhealthy: api.HealthUnready}

// Placement renders what a placement's own record says.
func Placement(p *state.Placement, ports []api.Port) api.Placement {
	out := api.Placement{
		ID: p.ID, Workload: p.Workload, Replica: p.Replica, Host: p.Host, State: stateOf(p), Since: instant(p.Since), Ports: ports,
		SpecRevision: p.SpecRevision, Version: p.Version, Message: p.Message, Serving: p.Serving(),
	}
	if p.Health != state.Unreported {
		out.Health = nameOf(healths[:], p.Health)
	}
	if p.Grant == nil {
		return out
	}
	out.StopIfCutOff, out.StopTimeout = spec.FormatSpan(p.Grant.StopIfCutOff), spec.FormatSpan(p.Grant.StopTimeout)
	out.Devices = p.Grant.Cards.API()
	if len(p.Grant.AutoPorts) > 0 {
		out.AutoPorts = make(map[string]int, len(p.Grant.AutoPorts))
	}
	for _, port := range p.Grant.AutoPorts {
		out.AutoPorts[port.Name] = int(port.Number)
	}
	return out
}

func stateOf(p *state.Placement) api.PlacementState {
	switch {
	case p.Waiting:
		return api.PlacementWaiting
	case p.Starting():
		return api.PlacementStarting
	case p.Handover != nil:
		return api.PlacementLeaving
	case p.Unreachable:
		return api.PlacementUnreachable
	case p.Unproven:
		return api.PlacementStarting
	}
	return api.PlacementActive
}

// Listed renders a stored placement with what its workload and its host add, less its data.
func Listed(st *state.State, p *state.Placement) api.Placement {
	r := renderer{st: st, workload: st.Workload(p.Workload)}
	return r.render(p)
}

// renderer renders one workload's placements, and shares what those of one version have in common.
type renderer struct {
	st       *state.State
	workload *state.Workload
	withData bool
	reader   Reader

	at    *state.Workload // the workload at the last version that was rendered
	ports []api.Port
}

func (r *renderer) render(p *state.Placement) api.Placement {
	if r.at == nil || r.at.Version != p.Version {
		r.at = r.workload.At(p.Version)
		r.ports = spec.PortsAPI(r.at.Spec.Ports)
	}
	out := Placement(p, r.ports)
	out.Address, out.Job, out.DisplayName = addressOf(r.st, p.Host), r.at.Spec.Job != nil, r.workload.Spec.DisplayName
	if r.withData && r.reader.seesVersion(r.workload, p.Version) {
		out.Data = r.at.Spec.Data
	}
	return out
}

func addressOf(st *state.State, host string) string {
	if h := st.Host(host); h != nil {
		return h.InForce.Address
	}
	return ""
}

func (v *View) stopping(s *state.Stopping) api.Placement {
	out := Placement(s.Placement, spec.PortsAPI(s.Stop.Ports))
	out.State, out.Serving, out.StopBy, out.Address = api.PlacementStopping, false, instant(s.Stop.Until), addressOf(v.st, out.Host)
	out.DisplayName = v.displayName(out.Workload)
	return out
}
