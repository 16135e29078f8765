package fleet_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/berth/berth/internal/scheduler/fleet"
	"github.com/berth/berth/internal/scheduler/schedulertest"
)

func randomSet(r *rand.Rand) (set fleet.Bitset, twin map[int32]bool) {
	twin = map[int32]bool{}
	size := schedulertest.Pick[int32](r, 1, 64, 65, 200)
	for range r.IntN(150) {
		i, member := r.Int32N(size), r.IntN(3) > 0
		set.Set(i, member)
		twin[i] = member
	}
	return set, twin
}

func TestBitsetAgreesWithAMap(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	for round := range 200 {
		a, inA := randomSet(r)
		b, inB := randomSet(r)
		check := func(what string, set fleet.Bitset, has func(int32) bool) {
			var want []int32
			for i := range int32(300) {
				if set.Has(i) != has(i) {
					t.Fatalf("round %d, %s: Has(%d) is %v", round, what, i, set.Has(i))
				}
				if has(i) {
					want = append(want, i)
				}
			}
			if got := slices.Collect(set.All()); !slices.Equal(got, want) || set.Any() != (want != nil) {
				t.Fatalf("round %d, %s: All is %v and Any is %v, want %v", round, what, got, set.Any(), want)
			}
		}
		both, rest := slices.Clone(a), slices.Clone(a)
		both.Intersect(b)
		rest.Subtract(b)
		check("Set", a, func(i int32) bool { return inA[i] })
		check("Intersect", both, func(i int32) bool { return inA[i] && inB[i] })
		check("Subtract", rest, func(i int32) bool { return inA[i] && !inB[i] })
	}
}
