package watch

import "github.com/berth/berth/internal/view"

type set[T comparable] map[T]struct{}

// multimap keeps no empty sets.
type multimap[K, V comparable] map[K]set[V]

func (m multimap[K, V]) add(k K, v V) {
	if m[k] == nil {
		m[k] = set[V]{}
	}
	m[k][v] = struct{}{}
}

func (m multimap[K, V]) remove(k K, v V) {
	delete(m[k], v)
	if len(m[k]) == 0 {
		delete(m, k)
	}
}

// topic is a filter and the subscribers that share it.
type topic struct {
	filter      view.Filter
	anchors     []key
	subscribers set[*subscriber]
}

type topicID struct{ host, workload, team, selector string }

func idOf(f view.Filter) topicID {
	id := topicID{host: f.Host, workload: f.Workload, team: f.Team}
	if f.Selector != nil {
		id.selector = f.Selector.String()
	}
	return id
}

// registry finds the subscribers that a revision may concern.
type registry struct {
	topics     map[topicID]*topic
	byAnchor   multimap[key, *topic]
	unanchored set[*topic]
	byToken    multimap[string, *subscriber]
}

func newRegistry() registry {
	return registry{map[topicID]*topic{}, multimap[key, *topic]{}, set[*topic]{}, multimap[string, *subscriber]{}}
}

func (r *registry) add(s *subscriber) {
	t := r.topics[idOf(s.filter)]
	if t == nil {
		// The least used keys tell this filter from the others: team, in many of "env=prod,team=N".
		keys := anchors(s.filter, func(k key) int { return len(r.byAnchor[k]) })
		t = &topic{s.filter, keys, set[*subscriber]{}}
		r.topics[idOf(s.filter)] = t
		for _, k := range keys {
			r.byAnchor.add(k, t)
		}
		if keys == nil {
			r.unanchored[t] = struct{}{}
		}
	}
	t.subscribers[s] = struct{}{}
	r.byToken.add(s.token, s)
}

func (r *registry) remove(s *subscriber) {
	r.byToken.remove(s.token, s)
	t := r.topics[idOf(s.filter)]
	delete(t.subscribers, s)
	if len(t.subscribers) > 0 {
		return
	}
	delete(r.topics, idOf(s.filter))
	delete(r.unanchored, t)
	for _, k := range t.anchors {
		r.byAnchor.remove(k, t)
	}
}

// candidates returns the topics that a revision may concern.
func (r *registry) candidates(x *index) set[*topic] {
	found := set[*topic]{}
	for t := range r.unanchored {
		found[t] = struct{}{}
	}
	for k := range x.postings {
		for t := range r.byAnchor[k] {
			found[t] = struct{}{}
		}
	}
	return found
}
