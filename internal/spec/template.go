package spec

import (
	"bytes"
	"slices"
)

// Template is the part of a workload that a replica runs or reserves. With an Update, a change to it makes a
// new version.
type Template struct {
	Resources   Resources    `cbor:"1,keyasint,omitempty"`
	Ports       []Port       `cbor:"2,keyasint,omitempty"`
	AutoPorts   []string     `cbor:"3,keyasint,omitempty"`
	HostRules   []Rule       `cbor:"4,keyasint,omitempty"`
	Tolerations []Toleration `cbor:"5,keyasint,omitempty"`
	Data        []byte       `cbor:"6,keyasint,omitempty"`
}

func isHostRule(r Rule) bool { return r.Kind == HostRule }

// Template returns what the workload's replicas run and reserve.
func (w *Workload) Template() *Template {
	hostRules := slices.DeleteFunc(slices.Clone(w.Rules), func(r Rule) bool { return !isHostRule(r) })
	return &Template{w.Resources, w.Ports, w.AutoPorts, OrNil(hostRules), w.Tolerations, w.Data}
}

// With returns the workload with another template.
func (w Workload) With(t *Template) Workload {
	w.Resources, w.Ports, w.AutoPorts, w.Tolerations, w.Data = t.Resources, t.Ports, t.AutoPorts, t.Tolerations, t.Data
	w.Rules = OrNil(slices.Concat(t.HostRules, slices.DeleteFunc(slices.Clone(w.Rules), isHostRule)))
	return w
}

// Equal reports whether two templates are the same.
func (t *Template) Equal(other *Template) bool {
	return slices.Equal(t.Resources, other.Resources) && slices.Equal(t.Ports, other.Ports) && slices.Equal(t.AutoPorts, other.AutoPorts) &&
		slices.EqualFunc(t.HostRules, other.HostRules, Rule.Equal) && slices.Equal(t.Tolerations, other.Tolerations) && bytes.Equal(t.Data, other.Data)
}

// Reservation is the part of a template that takes room on a host.
type Reservation struct {
	Resources Resources
	Ports     []Port
	AutoPorts []string
}

// Equal reports whether two reservations are the same.
func (r Reservation) Equal(other Reservation) bool {
	return slices.Equal(r.Resources, other.Resources) && slices.Equal(r.Ports, other.Ports) && slices.Equal(r.AutoPorts, other.AutoPorts)
}
