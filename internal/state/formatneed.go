package state

import (
	"fmt"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/spec"
)

// This file is the one place that decides which format a record needs. Whoever adds a stored field
// or an enum value adds a line here, and the schema tests of package fsm fail until it is there.

// UnknownError says that a record has something that only a newer build can have written.
type UnknownError struct {
	What string // such as "the event type 99"
}

func (e *UnknownError) Error() string {
	return "it has " + e.What + ", which this build does not know"
}

// Format returns the lowest format that can store the revision. That is above MaxFormat if none can.
func (r *Revision) Format() int {
	var n need
	n.revision(r)
	return max(1, n.format)
}

// CheckFormat says why the batch cannot be stored at a format. If no format that this build knows
// can store it, the error is an *UnknownError.
func (b *Batch) CheckFormat(format int) error {
	var n need
	n.formatField(b.Format)
	for _, r := range b.Revisions {
		n.revision(r)
	}
	for _, r := range b.Receipts {
		n.receipt(r)
	}
	return n.check(format)
}

// CheckFormat is Batch.CheckFormat for a record of a snapshot.
func (r *Record) CheckFormat(format int) error {
	var n need
	n.host(r.Host)
	n.workload(r.Workload)
	n.placement(r.Placement)
	n.token(r.Token)
	for _, m := range r.History {
		n.move(m)
	}
	if r.Revision != nil {
		n.revision(r.Revision)
	}
	if r.Receipt != nil {
		n.receipt(r.Receipt)
	}
	return n.check(format)
}

// CheckFormat is Batch.CheckFormat for the counters.
func (c Counters) CheckFormat(format int) error {
	var n need
	n.formatField(c.RaisedFormat)
	return n.check(format)
}

// need is the highest format that the records shown to it need, and the first thing that needs it.
// It allocates nothing for a record that this build knows, since the writer asks for every revision.
type need struct {
	format int
	what   string
}

const unknownFormat = MaxFormat + 1

func (n *need) check(format int) error {
	switch {
	case n.format == unknownFormat:
		return &UnknownError{n.what}
	case n.format > format:
		return fmt.Errorf("it has %s, which needs format %d and cannot be stored at format %d", n.what, n.format, format)
	}
	return nil
}

func (n *need) raise(format int, what string) {
	if format > n.format {
		n.format, n.what = format, what
	}
}

// format2If notes something that was added after the first release, if the record has it.
func (n *need) format2If(present bool, what string) {
	if present {
		n.raise(2, what)
	}
}

func (n *need) unknownNumber(enum string, value int) {
	n.raise(unknownFormat, fmt.Sprintf("the %s %d", enum, value))
}

func (n *need) unknownName(enum, value string) {
	n.raise(unknownFormat, fmt.Sprintf("the %s %.64q", enum, value))
}

func (n *need) formatField(format int) {
	if format < 0 || format > MaxFormat {
		n.unknownNumber("format", format)
	}
	n.format2If(format != 0, "a format number")
}

func (n *need) revision(r *Revision) {
	if r == nil {
		n.raise(unknownFormat, "an empty revision")
		return
	}
	for i := range r.Events {
		n.event(&r.Events[i])
	}
	for i := range r.Owners {
		n.ports(r.Owners[i].Ports)
	}
}

func (n *need) receipt(r *Receipt) {
	if r == nil {
		n.raise(unknownFormat, "an empty receipt")
	}
}

func (n *need) move(m *Move) {
	if m == nil || m.Event.Placement == nil {
		n.raise(unknownFormat, "a move without a placement")
		return
	}
	n.event(&m.Event)
}

func (n *need) event(e *Event) {
	complete := true
	switch e.Type {
	case Placed, Removed, PlacementChanged:
		complete = e.Placement != nil
	case Moved:
		complete = e.Placement != nil && e.From != nil
	case HostChanged, HostDeleted:
		complete = e.Host != nil
	case WorkloadChanged:
		complete = e.Workload != nil && e.Totals != nil
	case WorkloadDeleted:
		complete = e.Workload != nil
	case TokenCreated, TokenRevoked:
		complete = e.Token != nil
	case FormatRaised, Restored:
		n.raise(2, "an event about the cluster")
	default:
		n.unknownNumber("event type", int(e.Type))
	}
	if !complete {
		n.raise(unknownFormat, fmt.Sprintf("an event of type %d without its record", e.Type))
	}
	n.cause(e.Cause)
	n.placement(e.Placement)
	n.placement(e.From)
	n.host(e.Host)
	n.workload(e.Workload)
	n.token(e.Token)
	if e.Totals != nil {
		n.resources(e.Totals.Used)
	}
}

func (n *need) cause(c Cause) {
	if c > Failed {
		n.unknownNumber("cause", int(c))
	}
}

func (n *need) placement(p *Placement) {
	if p != nil && p.Handover != nil {
		n.cause(p.Handover.Cause)
	}
}

func (n *need) token(t *Token) {
	if t == nil {
		return
	}
	switch t.Role {
	case api.TokenViewer, api.TokenAgent, api.TokenOrchestrator, api.TokenAdmin:
	default:
		n.unknownName("token role", string(t.Role))
	}
}

func (n *need) host(h *Host) {
	if h == nil {
		return
	}
	if h.Availability > Draining {
		n.unknownNumber("availability", int(h.Availability))
	}
	if h.Agent > Lost {
		n.unknownNumber("liveness", int(h.Agent))
	}
	if h.Reported != nil {
		n.side(&h.Reported.Side)
	}
	if h.Declared != nil {
		n.side(h.Declared)
	}
}

func (n *need) side(s *spec.Side) {
	n.resources(s.Resources)
	for i := range s.Taints {
		n.effect(s.Taints[i].Effect)
	}
}

func (n *need) effect(e spec.Effect) {
	switch e {
	case spec.NoSchedule, spec.PreferNoSchedule, spec.NoExecute:
	default:
		n.unknownName("taint effect", string(e))
	}
}

func (n *need) workload(w *Workload) {
	if w == nil {
		return
	}
	n.resources(w.Spec.Resources)
	n.ports(w.Spec.Ports)
	for _, c := range w.Spec.MaxPer {
		n.format2If(c.Grown(), "a new field of a cap")
	}
	for i := range w.Spec.Rules {
		n.rule(&w.Spec.Rules[i])
	}
	for _, t := range w.Spec.Tolerations {
		if t.Effect != "" { // which tolerates every effect
			n.effect(t.Effect)
		}
	}
}

func (n *need) rule(r *spec.Rule) {
	switch r.Kind {
	case spec.HostRule, spec.NearRule, spec.ApartRule:
	default:
		n.unknownName("kind of rule", string(r.Kind))
	}
	if r.Selector == nil {
		n.raise(unknownFormat, "a rule without a selector")
	}
}

func (n *need) resources(resources spec.Resources) {
	for _, r := range resources {
		n.format2If(r.Grown(), "a new field of a resource")
	}
}

func (n *need) ports(ports []spec.Port) {
	for _, p := range ports {
		n.format2If(p.Grown(), "a new field of a port")
		switch p.Protocol {
		case spec.TCP, spec.UDP, spec.SCTP:
		default:
			n.unknownName("protocol", string(p.Protocol))
		}
	}
}
