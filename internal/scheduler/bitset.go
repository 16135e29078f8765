package scheduler

import (
	"iter"
	"math/bits"
	"slices"
)

// bitset is a set of small numbers. It grows as needed.
type bitset []uint64

func (b bitset) has(i int32) bool { return int(i>>6) < len(b) && b[i>>6]&(1<<(i&63)) != 0 }

func (b *bitset) set(i int32, member bool) {
	if missing := int(i>>6) + 1 - len(*b); missing > 0 {
		*b = append(*b, make(bitset, missing)...)
	}
	if member {
		(*b)[i>>6] |= 1 << (i & 63)
	} else {
		(*b)[i>>6] &^= 1 << (i & 63)
	}
}

func (b bitset) clone() bitset { return slices.Clone(b) }

func (b bitset) intersect(other bitset) {
	shared := min(len(b), len(other))
	for i := range shared {
		b[i] &= other[i]
	}
	clear(b[shared:])
}

func (b bitset) subtract(other bitset) {
	for i := range min(len(b), len(other)) {
		b[i] &^= other[i]
	}
}

// add takes in the members of a bitset that is no longer than b.
func (b bitset) add(other bitset) {
	for i, word := range other {
		b[i] |= word
	}
}

func (b bitset) all() iter.Seq[int32] {
	return func(yield func(int32) bool) {
		for i, word := range b {
			for ; word != 0; word &= word - 1 {
				if !yield(int32(i<<6 + bits.TrailingZeros64(word))) {
					return
				}
			}
		}
	}
}
