package disk

import (
	"maps"
	"slices"
)

// sectorBytes is the most that a disk writes all or none of.
const sectorBytes = 512

// node is a file or a directory. As POSIX allows, syncing one says nothing of any other: a new file's name is
// not safe until its directory has been synced too.
type node struct {
	id uint64
	// cached is what programs see. It is stored with the unsynced changes applied.
	cached, stored content
	unsynced       []change
}

// content has entries if it is a directory's.
type content struct {
	data    []byte
	entries map[string]*node
}

// change is a step that a power loss keeps whole or not at all.
type change func(*content)

func (n *node) isDir() bool { return n.cached.entries != nil }

func (n *node) change(c change) {
	c(&n.cached)
	n.unsynced = append(n.unsynced, c)
}

func (c *content) resize(size int) {
	c.data = append(c.data[:min(size, len(c.data))], make([]byte, max(0, size-len(c.data)))...)
}

func (n *node) truncate(size int) { n.change(func(c *content) { c.resize(size) }) }

func (n *node) write(data []byte, offset int) {
	for data = slices.Clone(data); len(data) > 0; {
		at, sector := offset, data[:min(len(data), sectorBytes-offset%sectorBytes)]
		n.change(func(c *content) {
			c.resize(max(len(c.data), at+len(sector)))
			copy(c.data[at:], sector)
		})
		data, offset = data[len(sector):], offset+len(sector)
	}
}

func (n *node) link(name string, child *node) {
	n.change(func(c *content) { c.entries[name] = child })
}

func (n *node) unlink(name string) { n.change(func(c *content) { delete(c.entries, name) }) }

func (n *node) rename(from, to string) {
	child := n.cached.entries[from]
	n.change(func(c *content) {
		delete(c.entries, from)
		c.entries[to] = child
	})
}

// flush stores the unsynced changes that keep chooses, and counts the others.
func (n *node) flush(keep func() bool) (lost int) {
	for _, c := range n.unsynced {
		if keep() {
			c(&n.stored)
		} else {
			lost++
		}
	}
	n.unsynced = nil
	return lost
}

// losePower flushes a tree, and forgets its caches.
func (n *node) losePower(keep func() bool) (lost int) {
	lost = n.flush(keep)
	n.cached = content{slices.Clone(n.stored.data), maps.Clone(n.stored.entries)}
	for _, name := range n.names() {
		lost += n.cached.entries[name].losePower(keep)
	}
	return lost
}

func (n *node) names() []string { return slices.Sorted(maps.Keys(n.cached.entries)) }
