package watch

import (
	"iter"
	"math/bits"
	"slices"

	"github.com/berth/berth/internal/spec"
	"github.com/berth/berth/internal/view"
)

// index finds the events of one revision that a filter matches, without a pass over the others. It
// never changes once it is built.
type index struct {
	events   *view.Events
	postings map[key]posting
	groups   []group
}

// posting lists what has a key: events for a host or a workload, and groups for a label.
type posting struct {
	ids    []int32
	events int
}

// group is the events that share a set of labels, such as those of one workload's placements. A
// selector is matched once for them all.
type group struct {
	labels spec.Labels
	events []int32
}

func newIndex(events *view.Events) *index {
	x := &index{events: events, postings: map[key]posting{}}
	// Records never change, so two sets of labels that share their memory are equal.
	type identity struct {
		first *spec.Label
		count int
	}
	groupOf := map[identity]int{}
	addToGroup := func(labels spec.Labels, event int32) {
		id := identity{count: len(labels)}
		if len(labels) > 0 {
			id.first = &labels[0]
		}
		g, exists := groupOf[id]
		if !exists {
			g = len(x.groups)
			groupOf[id], x.groups = g, append(x.groups, group{labels: labels})
		}
		x.groups[g].events = append(x.groups[g].events, event)
	}
	for i := range int32(events.Len()) {
		s := events.Subject(int(i))
		if !s.Filterable() {
			continue
		}
		x.post(key{kind: hostKey, name: s.Host}, i, 1)
		x.post(key{kind: hostKey, name: s.FormerHost}, i, 1)
		x.post(key{kind: workloadKey, name: s.Workload}, i, 1)
		addToGroup(s.Labels, i)
		if s.FormerLabels != nil {
			addToGroup(s.FormerLabels, i)
		}
	}
	for i, g := range x.groups {
		for _, l := range g.labels {
			x.post(key{labelKey, l.Key, l.Value}, int32(i), len(g.events))
			x.post(key{kind: hasLabelKey, name: l.Key}, int32(i), len(g.events))
		}
	}
	return x
}

func (x *index) post(k key, id int32, events int) {
	if k.name != "" {
		p := x.postings[k]
		x.postings[k] = posting{append(p.ids, id), p.events + events}
	}
}

// candidates yields lists of events that between them hold all that a filter matches, and perhaps more.
// The filter must not be zero.
func (x *index) candidates(f view.Filter) iter.Seq[[]int32] {
	return func(yield func([]int32) bool) {
		keys := anchors(f, func(k key) int { return x.postings[k].events })
		if keys == nil {
			for _, g := range x.groups {
				if f.Selector.Matches(g.labels, false) && !yield(g.events) {
					return
				}
			}
		}
		for _, k := range keys {
			ids := x.postings[k].ids
			if k.kind == hostKey || k.kind == workloadKey {
				yield(ids) // such a key is the only one
				return
			}
			for _, id := range ids {
				if g := x.groups[id]; f.Selector.Matches(g.labels, false) && !yield(g.events) {
					return
				}
			}
		}
	}
}

// matches yields the events that a filter matches, in no order and perhaps more than once.
func (x *index) matches(f view.Filter) iter.Seq[int32] {
	selectorOnly := f.Host == "" && f.Workload == "" && f.Team == "" // then the candidates are exact
	return func(yield func(int32) bool) {
		for events := range x.candidates(f) {
			for _, i := range events {
				if (selectorOnly || f.Matches(x.events.Subject(int(i)))) && !yield(i) {
					return
				}
			}
		}
	}
}

// concerns reports whether a filter matches any event.
func (x *index) concerns(f view.Filter) bool {
	if f.IsZero() {
		return x.events.Len() > 0
	}
	for range x.matches(f) {
		return true
	}
	return false
}

// find returns the events that a filter matches, in order. A watcher holds the result for as long as
// it takes to send them, so the result is a list or a bitmap, whichever is smaller.
func (x *index) find(f view.Filter) iter.Seq[int32] {
	var list []int32
	for i := range x.matches(f) {
		if len(list) > x.events.Len()/32 {
			return x.findMany(f)
		}
		list = append(list, i)
	}
	slices.Sort(list)
	return slices.Values(slices.Compact(list))
}

func (x *index) findMany(f view.Filter) iter.Seq[int32] {
	bitmap := make([]uint64, (x.events.Len()+63)/64)
	for i := range x.matches(f) {
		bitmap[i/64] |= 1 << (i % 64)
	}
	return func(yield func(int32) bool) {
		for at, word := range bitmap {
			for ; word != 0; word &= word - 1 {
				if !yield(int32(at*64 + bits.TrailingZeros64(word))) {
					return
				}
			}
		}
	}
}
