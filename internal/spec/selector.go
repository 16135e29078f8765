package spec

import (
	"slices"
	"strconv"
	"strings"
)

// Selector matches hosts or workloads by their labels.
type Selector struct {
	text     string
	branches [][]Requirement
}

// Operator is the test that a Requirement applies to a label's value.
type Operator uint8

// The operators. "k!=v", "k notin (v)" and "!k" are negations of In and Exists.
const (
	In Operator = iota
	Exists
	Greater
	Less
)

// Requirement holds when a label with its key passes its test or, if Negated, when none does.
type Requirement struct {
	Key      string
	Operator Operator
	Negated  bool
	Values   []string // for In
	Bound    int64    // for Greater and Less
}

// String returns the selector as it was written.
func (s *Selector) String() string { return s.text }

// Branches returns the alternatives. The selector matches when all the requirements of one do.
func (s *Selector) Branches() [][]Requirement { return s.branches }

// Matches reports whether the labels satisfy the selector. A nil selector matches everything.
func (s *Selector) Matches(labels Labels, ignoreCase bool) bool {
	if s == nil {
		return true
	}
	return slices.ContainsFunc(s.branches, func(branch []Requirement) bool {
		for i := range branch {
			if branch[i].found(labels, ignoreCase) == branch[i].Negated {
				return false
			}
		}
		return true
	})
}

func (r *Requirement) found(labels Labels, ignoreCase bool) bool {
	if !ignoreCase {
		value, ok := labels.Get(r.Key)
		return ok && r.Accepts(value, false)
	}
	return slices.ContainsFunc(labels, func(l Label) bool {
		return strings.EqualFold(l.Key, r.Key) && r.Accepts(l.Value, true)
	})
}

// Accepts reports whether a value passes the requirement's test, ignoring Negated.
func (r *Requirement) Accepts(value string, ignoreCase bool) bool {
	switch r.Operator {
	case Exists:
		return true
	case In:
		return slices.ContainsFunc(r.Values, func(v string) bool {
			return v == value || ignoreCase && strings.EqualFold(v, value)
		})
	default:
		n, err := strconv.ParseInt(value, 10, 64)
		return err == nil && (r.Operator == Greater && n > r.Bound || r.Operator == Less && n < r.Bound)
	}
}

// MarshalBinary stores a selector as its text.
func (s *Selector) MarshalBinary() ([]byte, error) { return []byte(s.text), nil }

// UnmarshalBinary is the inverse of MarshalBinary.
func (s *Selector) UnmarshalBinary(text []byte) error {
	parsed, err := ParseSelector(string(text))
	if err == nil {
		*s = *parsed
	}
	return err
}
