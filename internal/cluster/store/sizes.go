package store

import (
	"slices"
	"sync"

	"github.com/hashicorp/raft"
)

// entrySizes knows the size of each entry in the log.
type entrySizes struct {
	mu      sync.Mutex
	entries []entrySize // oldest first
}

type entrySize struct {
	index uint64
	bytes int64
}

func (l *entrySizes) add(logs ...*raft.Log) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, log := range logs {
		l.entries = append(l.entries, entrySize{log.Index, int64(len(log.Data))})
	}
}

func (l *entrySizes) drop(first, last uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.entries = slices.DeleteFunc(l.entries, func(e entrySize) bool { return first <= e.index && e.index <= last })
}

// BytesAfter returns the size of the entries that follow an index.
func (s *Store) BytesAfter(index uint64) (bytes int64) {
	s.sizes.mu.Lock()
	defer s.sizes.mu.Unlock()
	for _, e := range s.sizes.entries {
		if e.index > index {
			bytes += e.bytes
		}
	}
	return bytes
}

// NewestWithin returns how many of the newest entries fit in some bytes. It returns limit if that many
// fit, or the whole log does.
func (s *Store) NewestWithin(bytes int64, limit int) (count uint64) {
	s.sizes.mu.Lock()
	defer s.sizes.mu.Unlock()
	for _, e := range slices.Backward(s.sizes.entries[max(0, len(s.sizes.entries)-limit):]) {
		bytes -= e.bytes
		if bytes < 0 {
			return count
		}
		count++
	}
	return uint64(limit)
}
