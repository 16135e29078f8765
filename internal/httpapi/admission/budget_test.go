package admission

import (
	"slices"
	"testing"
	"testing/synctest"
)

func TestWorkWaitsForItsBudgetAndLargeWorkDelaysOnlyLarge(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		budget := NewBudget()
		sizes := []int{1 << 40, largeBytes + 1, largeBytes, largeBytes, largeBytes, largeBytes, smallBytes + 1, smallBytes}
		permits, running := make([]Permits, len(sizes)), make([]bool, len(sizes))
		for i, size := range sizes {
			go func() {
				permits[i].Await(budget, size)
				running[i] = true
			}()
			synctest.Wait()
		}
		if want := []bool{true, false, true, true, true, true, false, true}; !slices.Equal(running, want) {
			t.Errorf("got %v, want %v", running, want)
		}
		permits[0].Release()
		permits[2].Release()
		if synctest.Wait(); slices.Contains(running, false) {
			t.Errorf("after a release of each kind: %v", running)
		}
	})
}
