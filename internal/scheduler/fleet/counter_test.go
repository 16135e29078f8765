package fleet

import (
	"math/rand/v2"
	"testing"
)

func TestACounterAgreesWithAMapAsItTurnsDense(t *testing.T) {
	for _, domains := range []int32{10, 300, 5000, 50_000} {
		random, want := rand.New(rand.NewPCG(uint64(domains), 0)), map[Domain]int{}
		var c counter
		for range 1000 {
			d, n := random.Int32N(domains), random.IntN(5)-1
			c.add(d, n)
			want[d] += n
		}
		sum := 0
		for d := range domains {
			if sum += want[d]; c.get(d) != want[d] {
				t.Fatalf("of %d domains, %d has %d, want %d", domains, d, c.get(d), want[d])
			}
		}
		for _, n := range c.all() {
			sum -= n
		}
		if grew := len(c.dense) > fewDomains; sum != 0 || grew != (domains == 300 || domains == 5000) {
			t.Errorf("of %d domains, the sum is off by %d, and %d are dense", domains, sum, len(c.dense))
		}
	}
}
