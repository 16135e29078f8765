package spec

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Labels that Berth sets itself. Users cannot set any under FactPrefix.
const (
	FactPrefix    = "berth/"
	HostLabel     = FactPrefix + "host"
	WorkloadLabel = FactPrefix + "workload"
	TeamLabel     = FactPrefix + "team"
)

// Label is one key and its value.
type Label struct {
	_     struct{} `cbor:",toarray"`
	Key   string
	Value string
}

func (l Label) String() string { return l.Key + "=" + l.Value }

// Labels is sorted by key, and has each key once.
type Labels []Label

// LabelsOf sorts a map into Labels. It keeps nil apart from empty.
func LabelsOf(m map[string]string) Labels {
	if m == nil {
		return nil
	}
	labels := make(Labels, 0, len(m))
	for key, value := range m {
		labels = append(labels, Label{Key: key, Value: value})
	}
	slices.SortFunc(labels, func(a, b Label) int { return strings.Compare(a.Key, b.Key) })
	return labels
}

// Map is the inverse of LabelsOf.
func (ls Labels) Map() map[string]string {
	if ls == nil {
		return nil
	}
	m := make(map[string]string, len(ls))
	for _, l := range ls {
		m[l.Key] = l.Value
	}
	return m
}

func (ls Labels) find(key string) (int, bool) {
	return slices.BinarySearchFunc(ls, key, func(l Label, key string) int { return strings.Compare(l.Key, key) })
}

// Get returns the value under a key.
func (ls Labels) Get(key string) (value string, ok bool) {
	if i, ok := ls.find(key); ok {
		return ls[i].Value, true
	}
	return "", false
}

// With returns a copy in which key has the value.
func (ls Labels) With(key, value string) Labels {
	i, found := ls.find(key)
	rest := ls[i:]
	if found {
		rest = rest[1:]
	}
	return slices.Concat(ls[:i], Labels{{Key: key, Value: value}}, rest)
}

// Without returns the labels less one key.
func (ls Labels) Without(key string) Labels {
	if i, found := ls.find(key); found {
		return slices.Delete(slices.Clone(ls), i, i+1)
	}
	return ls
}

// Fold maps two strings to the same one exactly when strings.EqualFold holds for them.
func Fold(s string) string {
	return strings.Map(func(r rune) rune {
		least := r
		if r >= utf8.RuneSelf {
			for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
				least = min(least, other)
			}
		}
		if 'A' <= least && least <= 'Z' {
			return least + 'a' - 'A'
		}
		return least
	}, s)
}

func parseLabels(m map[string]string) (Labels, error) { return parseLabelsUpTo(MaxLabels, m) }

func parseLabelsUpTo(limit int, m map[string]string) (Labels, error) {
	if err := checkCount("labels", len(m), limit); err != nil {
		return nil, err
	}
	labels := LabelsOf(m)
	for _, l := range labels {
		if err := CheckLabel(l.Key, l.Value); err != nil {
			return nil, Within(member("labels", l.Key), err)
		}
	}
	return labels, nil
}

// CheckLabel says why a user cannot set a label.
func CheckLabel(key, value string) error {
	if strings.HasPrefix(Fold(key), FactPrefix) {
		return fmt.Errorf("labels under %s are set by Berth; choose another key", FactPrefix)
	}
	return checkPair(key, value)
}

func checkPair(key, value string) error {
	if err := checkKey(key); err != nil {
		return err
	}
	return checkText("value", value, maxValueBytes)
}

func checkKey(key string) error {
	switch {
	case key == "":
		return errors.New("the key is empty")
	case strings.TrimSpace(key) != key:
		return fmt.Errorf("the key %.64q starts or ends with a space", key)
	case strings.Contains(key, "="):
		return fmt.Errorf("the key %.64q has an '='", key)
	}
	return checkText("key", key, maxKeyBytes)
}

func checkText(what, text string, limit int) error {
	if len(text) > limit {
		return fmt.Errorf("the %s is %d bytes long; the limit is %d", what, len(text), limit)
	}
	if !utf8.ValidString(text) {
		return fmt.Errorf("the %s is not valid UTF-8", what)
	}
	return nil
}

// member returns the path of a map's entry for an error. It shortens the key, which may be in error for
// being too long.
func member(field, key string) string { return fmt.Sprintf("%s.%.128s", field, key) }

// sortedKeys allocates once, where slices.Sorted would grow its result.
func sortedKeys[V any](m map[string]V) []string {
	keys := make([]string, 0, len(m))
	for key := range m {
		keys = append(keys, key)
	}
	slices.Sort(keys)
	return keys
}
