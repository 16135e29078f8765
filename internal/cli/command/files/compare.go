package files

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/cli/kind"
	"github.com/berth/berth/internal/cli/render"
)

// objectChange is what a revision does to one host or workload.
type objectChange struct {
	Kind    kind.Kind `json:"kind"`
	Name    string    `json:"name"`
	Action  action    `json:"action"`
	Removed []field   `json:"removed,omitempty"`
	Added   []field   `json:"added,omitempty"`
	// Notes tell of changes that the fields in force do not show.
	Notes []string `json:"notes,omitempty"`
}

type action string

const (
	created action = "created"
	changed action = "changed"
	deleted action = "deleted"
)

// field is a single value, or one item of a list or map.
type field struct {
	Name  string `json:"field"`
	Value string `json:"value"`
}

// changesBy compares the objects with what some events make of them.
func (before objects) changesBy(events []api.Event) []objectChange {
	changes := []objectChange{}
	for _, e := range events {
		switch {
		case !render.Known(&e):
		case e.Type == api.EventHostDeleted:
			changes = append(changes, objectChange{Kind: kind.Host, Name: e.Host.Name, Action: deleted})
		case e.Type == api.EventHostChanged && e.Reason == api.CauseHostDeleted:
			changes = append(changes, objectChange{Kind: kind.Host, Name: e.Host.Name, Action: deleted, Notes: []string{"kept, cordoned, while its agent is alive"}})
		case e.Type == api.EventHostChanged:
			old := before.hosts[e.Host.Name]
			changes = append(changes, compare(kind.Host, e.Host.Name, hostFields(old), hostFields(e.Host), sourceNotes(old, e.Host)))
		case e.Type == api.EventWorkloadDeleted:
			changes = append(changes, objectChange{Kind: kind.Workload, Name: e.Workload.Name, Action: deleted})
		case e.Type == api.EventWorkloadChanged:
			changes = append(changes, compare(kind.Workload, e.Workload.Name, workloadFields(before.workloads[e.Workload.Name]), workloadFields(e.Workload), nil))
		}
	}
	return changes
}

// compare lists the fields that differ. Every object has some fields, so a nil before means that it is new.
func compare(k kind.Kind, name string, before, after []field, notes []string) objectChange {
	c := objectChange{Kind: k, Name: name, Action: changed, Removed: missingFrom(after, before), Added: missingFrom(before, after), Notes: notes}
	if before == nil {
		c.Action = created
	} else if len(c.Removed)+len(c.Added)+len(c.Notes) == 0 {
		c.Notes = []string{"the same values are in force, but they are declared in another way or order"}
	}
	return c
}

func missingFrom(these, candidates []field) []field {
	return slices.DeleteFunc(slices.Clone(candidates), func(f field) bool { return slices.Contains(these, f) })
}

type fieldList []field

// add leaves out a value that is empty.
func (l *fieldList) add(name string, values ...string) {
	for _, value := range values {
		if value != "" {
			*l = append(*l, field{name, value})
		}
	}
}

func hostFields(h *api.Host) (l fieldList) {
	if h == nil {
		return nil
	}
	l.add("labels", render.Pairs(h.Labels)...)
	l.add("requireAny", h.RequireAny...)
	l.add("taints", h.Taints...)
	l.add("resources", render.Pairs(h.Resources)...)
	l.add("availability", string(h.Availability))
	if h.Agentless {
		l.add("agentless", "true")
	}
	l.add("stack", h.Stack)
	return l
}

func workloadFields(w *api.Workload) (l fieldList) {
	if w == nil {
		return nil
	}
	l.add("labels", render.Pairs(w.Labels)...)
	l.add("replicas", render.Replicas(w))
	l.add("resources", render.Pairs(w.Resources)...)
	for _, port := range w.Ports {
		l.add("ports", string(port))
	}
	l.add("maxPer", render.Pairs(w.MaxPer)...)
	l.add("rules", render.RuleTexts(w)...)
	l.add("tolerations", w.Tolerations...)
	l.add("spreadBy", strings.Join(w.SpreadBy, ", "))
	l.add("strategy", string(w.Strategy))
	if w.Priority != 0 {
		l.add("priority", strconv.Itoa(w.Priority))
	}
	l.add("moveAfter", w.MoveAfter)
	l.add("handover", w.Handover)
	l.add("ttl", w.TTL)
	l.add("data", string(w.Data))
	l.add("stack", w.Stack)
	return l
}

// sourceNotes says which of a host's fields change from reported to declared, or back. That matters even if the
// values are the same, since only a declared one outlasts a change in the agent's report.
func sourceNotes(before, after *api.Host) (notes []string) {
	if before == nil || before.Status == nil || after.Status == nil {
		return nil
	}
	was, is := declaredFields(&before.Status.Declared), declaredFields(&after.Status.Declared)
	note := func(in, notIn []string, text string) {
		if names := slices.DeleteFunc(slices.Clone(in), func(name string) bool { return slices.Contains(notIn, name) }); len(names) > 0 {
			notes = append(notes, text+": "+strings.Join(names, ", "))
		}
	}
	note(is, was, "now declared, whatever the agent reports")
	note(was, is, "now left to the agent")
	note(slices.Sorted(maps.Keys(before.Status.Edits)), slices.Collect(maps.Keys(after.Status.Edits)), "label edits discarded")
	return notes
}

func declaredFields(side *api.HostSide) (names []string) {
	if side.Labels != nil {
		names = append(names, "labels")
	}
	if side.RequireAny != nil {
		names = append(names, "requireAny")
	}
	if side.Taints != nil {
		names = append(names, "taints")
	}
	return append(names, slices.Sorted(maps.Keys(side.Resources))...)
}

// printChange prints a line such as "host h1 would be created", where the tense is "would be ".
func printChange(p render.Printer, c *objectChange, tense string) {
	p.Spans(render.Plain.Span(string(c.Kind)+" "+c.Name+" "+tense), c.Action.color().Span(string(c.Action)))
}

// printChangedFields prints each field's removals next to its additions.
func printChangedFields(p render.Printer, c *objectChange) {
	var names []string
	for _, f := range slices.Concat(c.Added, c.Removed) {
		if !slices.Contains(names, f.Name) {
			names = append(names, f.Name)
		}
	}
	list := func(t render.Color, sign, name string, fields []field) {
		for _, f := range fields {
			if f.Name == name {
				p.Colored(t, "  %s %s: %s", sign, f.Name, f.Value)
			}
		}
	}
	for _, name := range names {
		list(render.Bad, "-", name, c.Removed)
		list(render.Good, "+", name, c.Added)
	}
	for _, note := range c.Notes {
		p.Line("  (%s)", note)
	}
}

// countChanges counts changes, as in "2 created, 1 deleted".
func countChanges(changes []objectChange) string {
	counts := map[action]int{}
	for _, c := range changes {
		counts[c.Action]++
	}
	var parts []string
	for _, v := range []action{created, changed, deleted} {
		if counts[v] > 0 {
			parts = append(parts, strconv.Itoa(counts[v])+" "+string(v))
		}
	}
	return strings.Join(parts, ", ")
}

func (v action) color() render.Color {
	switch v {
	case created:
		return render.Good
	case deleted:
		return render.Bad
	}
	return render.Caution
}
