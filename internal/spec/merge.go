package spec

import (
	"errors"
	"fmt"
	"slices"
)

// parseRemovals returns the keys of removeLabels, sorted and each once.
func parseRemovals(keys []string, declared Labels) ([]string, error) {
	keys, err := parseList("removeLabels", keys, MaxHostLabels, func(key string) (string, error) {
		if _, both := declared.Get(key); both {
			return "", fmt.Errorf("%.64q is also in labels; leave it out of one", key)
		}
		if isRancherGate(key) {
			return "", errors.New("this label is read as requireAny; declare requireAny: [] instead")
		}
		return key, CheckLabel(key, "")
	})
	slices.Sort(keys)
	return OrNil(slices.Compact(keys)), err
}

// Overlaid returns the labels with others on top.
func (ls Labels) Overlaid(top Labels) Labels {
	if len(top) == 0 {
		return ls
	}
	merged := make(Labels, 0, len(ls)+len(top))
	for _, l := range top {
		at, replaces := ls.find(l.Key)
		merged = append(append(merged, ls[:at]...), l)
		if replaces {
			at++
		}
		ls = ls[at:]
	}
	return append(merged, ls...)
}

// WithoutAll returns the labels less some keys, which must be sorted.
func (ls Labels) WithoutAll(keys []string) Labels {
	if len(keys) == 0 {
		return ls
	}
	return slices.DeleteFunc(slices.Clone(ls), func(l Label) bool {
		_, listed := slices.BinarySearch(keys, l.Key)
		return listed
	})
}

// Replaces reports whether a taint takes the place of another when two sides merge.
func (t Taint) Replaces(other Taint) bool { return t.Key == other.Key && t.Effect == other.Effect }

// OverlayTaints returns some taints with others on top.
func OverlayTaints(taints, top []Taint) []Taint {
	kept := slices.DeleteFunc(slices.Clone(taints), func(t Taint) bool { return slices.ContainsFunc(top, t.Replaces) })
	return append(kept, top...)
}
