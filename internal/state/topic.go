package state

import "iter"

// subscriber files a workload under a topic, such as its group. All the topics share one tree.
type subscriber struct {
	topic    string
	workload *Workload
}

func lessSubscriber(a, b subscriber) bool {
	return a.topic < b.topic || a.topic == b.topic && a.workload.Serial < b.workload.Serial
}

// subscribers yields the workloads under a topic, oldest first. The State must not change meanwhile.
func (s *State) subscribers(topic string) iter.Seq[*Workload] {
	return func(yield func(*Workload) bool) {
		ascend(s.topics, subscriber{topic, firstWorkload}, func(each subscriber) bool { return each.topic == topic && yield(each.workload) })
	}
}
