package view

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/spec"
	"github.com/berth/berth/internal/state"
)

// The name of each state.Liveness and state.Availability.
var (
	HostStates     = [...]api.HostState{state.NoAgent: api.HostDeclared, state.Ready: api.HostReady, state.Suspect: api.HostSuspect, state.Lost: api.HostLost}
	Availabilities = [...]api.Availability{state.Active: api.AvailabilityActive, state.Cordoned: api.AvailabilityCordoned, state.Draining: api.AvailabilityDraining}
)

func host(h *state.Host, totals *state.Totals) api.Host {
	inForce := h.InForce.API()
	out := api.Host{
		Kind: api.KindHost, Name: h.Name, Labels: inForce.Labels, RequireAny: inForce.RequireAny, Taints: inForce.Taints,
		Resources: inForce.Resources, Availability: nameOf(Availabilities[:], h.Availability), Agentless: h.Agentless || h.ReportedAgentless(),
		Merge: inForce.Merge, RemoveLabels: inForce.RemoveLabels,
		Devices: inForce.Devices, Address: inForce.Address, ReservedPorts: inForce.ReservedPorts, Stack: h.Stack, Revision: h.Revision,
	}
	if out.Labels == nil {
		out.Labels = map[string]string{}
	}
	if totals == nil {
		return out
	}
	out.Status = &api.HostStatus{
		State: nameOf(HostStates[:], h.Liveness()), Since: instant(h.Since), Availability: out.Availability, Facts: h.Facts().Map(),
		Used: h.InForce.Resources.Named(totals.Used).API(), Placements: totals.Placed, Edits: edits(h), Overridden: Overridden(h),
	}
	if h.Availability != state.Draining || totals.Placed == 0 {
		out.Status.Blockers = []api.Blocker{}
	}
	if h.Hold != nil {
		out.Status.HeldFor = h.Hold.Workload
	}
	if h.DrainBy != 0 {
		out.Status.DrainDeadline = instant(h.DrainBy)
	}
	if h.Reported != nil {
		out.Status.Reported = h.Reported.Side.API()
		out.Status.Reported.Agentless, out.Status.Boot = h.Reported.Agentless, h.Reported.Boot
	}
	for _, c := range h.Contenders {
		if c.Clone {
			out.Status.Clones = append(out.Status.Clones, api.Clone{Boot: c.Boot, Address: c.Address, Seen: instant(c.Seen)})
		}
	}
	if h.Declared != nil {
		out.Status.Declared = h.Declared.API()
	}
	return out
}

func cardsUsed(usage state.Usage) (used map[string]api.Resources) {
	for _, use := range usage.Cards {
		if used == nil {
			used = map[string]api.Resources{}
		}
		if used[use.Resource] == nil {
			used[use.Resource] = api.Resources{}
		}
		used[use.Resource][use.ID] = spec.FormatQuantity(use.Resource, use.Millis)
	}
	return used
}

func edits(h *state.Host) map[string]*string {
	if len(h.SetLabels)+len(h.UnsetLabels) == 0 {
		return nil
	}
	edits := map[string]*string{}
	for _, l := range h.SetLabels {
		edits[l.Key] = &l.Value
	}
	for _, key := range h.UnsetLabels {
		edits[key] = nil
	}
	return edits
}

// Overridden describes each part of a host's report that is not in force.
func Overridden(h *state.Host) []string {
	overridden := []string{}
	if h.Reported == nil {
		return overridden
	}
	add := func(field, reported, inForce string) {
		overridden = append(overridden, fmt.Sprintf("%s: reported %s, in force %s", field, reported, inForce))
	}
	reported := &h.Reported.Side
	for _, l := range reported.Labels {
		if value, ok := h.InForce.Labels.Get(l.Key); !ok {
			add("labels."+l.Key, fmt.Sprintf("%q", l.Value), "none")
		} else if value != l.Value {
			add("labels."+l.Key, fmt.Sprintf("%q", l.Value), fmt.Sprintf("%q", value))
		}
	}
	if len(reported.RequireAny) > 0 && !slices.Equal(reported.RequireAny, h.InForce.RequireAny) {
		add("requireAny", list(reported.RequireAny), list(h.InForce.RequireAny))
	}
	if h.InForce.Merge {
		for _, taint := range reported.Taints {
			if at := slices.IndexFunc(h.InForce.Taints, taint.Replaces); !slices.Contains(h.InForce.Taints, taint) {
				add("taints", taint.String(), h.InForce.Taints[at].String())
			}
		}
	} else if len(reported.Taints) > 0 && !slices.Equal(reported.Taints, h.InForce.Taints) {
		add("taints", list(reported.Taints), list(h.InForce.Taints))
	}
	if reported.Address != "" && reported.Address != h.InForce.Address {
		add("address", reported.Address, h.InForce.Address)
	}
	if len(reported.Reserved()) > 0 && !slices.Equal(reported.Reserved(), h.InForce.Reserved()) {
		add("reservedPorts", list(reported.Reserved()), list(h.InForce.Reserved()))
	}
	for _, set := range reported.Devices {
		if ids := h.InForce.Devices.Of(set.Resource); !slices.Equal(set.IDs, ids) {
			add("devices."+set.Resource, fmt.Sprintf("%q", set.IDs), fmt.Sprintf("%q", ids))
		}
	}
	for _, r := range reported.Resources {
		if millis := h.InForce.Resources.Get(r.Name); millis != r.Millis {
			add("resources."+r.Name, string(spec.FormatQuantity(r.Name, r.Millis)), string(spec.FormatQuantity(r.Name, millis)))
		}
	}
	return overridden
}

func list[T fmt.Stringer](items []T) string {
	if len(items) == 0 {
		return "none"
	}
	return "[" + strings.Join(spec.Strings(items), ", ") + "]"
}
