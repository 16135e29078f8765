package state

import "iter"

// subscriber files a workload under a topic, such as its group. All the topics share one tree.
type subscriber struct {
	topic    string
	workload *Workload
}

func lessSubscriber(a, b subscriber) bool {
	if a.topic != b.topic {
		return a.topic < b.topic
	}
	return b.workload != nil && (a.workload == nil || placedFirst(a.workload, b.workload))
}

// subscribers yields the workloads under a topic that come after one in PlacingOrder, or all if that is nil. The State
// must not change meanwhile.
func (s *State) subscribers(topic string, last *Workload) iter.Seq[*Workload] {
	return func(yield func(*Workload) bool) {
		ascend(s.topics, subscriber{topic, last}, func(each subscriber) bool {
			return each.topic == topic && (last != nil && each.workload.Serial == last.Serial || yield(each.workload))
		})
	}
}
