package schedulertest

import (
	"fmt"
	"iter"
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/internal/scheduler/fleet"
	"github.com/berth/berth/internal/state"
)

// Expect fails a test, which goes on, unless got is want.
func Expect[T comparable](tb testing.TB, what string, got, want T) {
	tb.Helper()
	if got != want {
		tb.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}

// Describe writes each placement as WORKLOAD/REPLICA@HOST, with spaces between them.
func Describe(placements iter.Seq[*state.Placement]) string {
	var each []string
	for p := range placements {
		each = append(each, fmt.Sprintf("%s/%d@%s", p.Workload, p.Replica, p.Host))
	}
	return strings.Join(each, " ")
}

// Placed describes all the placements, by id.
func (x *Fixture) Placed() string { return Describe(x.State.Placements()) }

// Names returns the sorted names of a set of hosts, with spaces between them.
func (x *Fixture) Names(hosts fleet.Bitset) string {
	var names []string
	for at := range hosts.All() {
		names = append(names, x.Fleet.Host(at).Name)
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

// Where returns the Names of the hosts that pass a test.
func (x *Fixture) Where(test func(fleet.Slot) bool) string {
	var hosts fleet.Bitset
	for h := range x.State.Hosts() {
		at := x.Fleet.Slot(h.Name)
		hosts.Set(at, test(at))
	}
	return x.Names(hosts)
}
