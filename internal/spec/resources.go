package spec

import (
	"slices"
	"strings"

	"github.com/berth/berth/api"
)

// Resource is an amount of one thing, in thousandths.
type Resource struct {
	Name   string
	Millis int64
}

// Resources is sorted by name, and has each name once.
type Resources []Resource

func (rs Resources) find(name string) (int, bool) {
	return slices.BinarySearchFunc(rs, name, func(r Resource, name string) int { return strings.Compare(r.Name, name) })
}

// Get returns the amount of a resource, which is zero if it is not listed.
func (rs Resources) Get(name string) int64 {
	if i, ok := rs.find(name); ok {
		return rs[i].Millis
	}
	return 0
}

// Overlaid returns a copy in which each resource of top replaces the one of its name.
func (rs Resources) Overlaid(top Resources) Resources {
	return rs.combine(top, func(_, top int64) int64 { return top })
}

// Plus returns rs + times × other, without the resources that come to zero.
func (rs Resources) Plus(other Resources, times int64) Resources {
	sum := rs.combine(other, func(a, b int64) int64 { return a + times*b })
	return slices.DeleteFunc(sum, func(r Resource) bool { return r.Millis == 0 })
}

func (rs Resources) combine(other Resources, merge func(a, b int64) int64) Resources {
	result := slices.Clone(rs)
	for _, r := range other {
		i, ok := result.find(r.Name)
		if !ok {
			result = slices.Insert(result, i, Resource{Name: r.Name})
		}
		result[i].Millis = merge(result[i].Millis, r.Millis)
	}
	return result
}

// API returns the wire form, which is nil when there are none.
func (rs Resources) API() api.Resources {
	if len(rs) == 0 {
		return nil
	}
	m := make(api.Resources, len(rs))
	for _, r := range rs {
		m[r.Name] = FormatQuantity(r.Name, r.Millis)
	}
	return m
}

func parseResources(m api.Resources) (Resources, error) { return parseAmounts("resources", m) }

func parseAmounts(field string, m api.Resources) (Resources, error) {
	if err := checkCount(field, len(m), MaxResources); err != nil {
		return nil, err
	}
	var resources Resources
	for _, name := range sortedKeys(m) {
		if err := checkKey(name); err != nil {
			return nil, Within(member(field, name), err)
		}
		millis, err := ParseQuantity(name, m[name])
		if err != nil {
			return nil, Within(member(field, name), err)
		}
		resources = append(resources, Resource{Name: name, Millis: millis})
	}
	return resources, nil
}
