package state

import (
	"slices"
	"strconv"
	"testing"
)

func TestRemovalsKeepTheNewestOfEach(t *testing.T) {
	r := new(Removals)
	for i := range maxRemovals + 1 {
		r = r.With(Removals{Barred: []string{strconv.Itoa(i)}})
	}
	again := r.With(Removals{Barred: []string{"1"}})
	if len(again.Barred) != maxRemovals || again.Barred[0] != "2" || again.Barred[maxRemovals-1] != "1" || r.Barred[0] != "1" {
		t.Errorf("%d names are barred, from %s, and before that from %s", len(again.Barred), again.Barred[0], r.Barred[0])
	}
}

func TestARestoreUndoesNoRemovalAndNoReadmission(t *testing.T) {
	for sameCluster, want := range map[bool][]string{true: {"now"}, false: {"then", "now"}} {
		backedUp, replaced := New(), New()
		backedUp.SetRemovals(&Removals{Barred: []string{"then"}})
		replaced.SetRemovals(&Removals{Barred: []string{"now"}})
		if backedUp.CarryRemovals(replaced, sameCluster); !slices.Equal(backedUp.Removals().Barred, want) {
			t.Errorf("same cluster %v: %v are barred", sameCluster, backedUp.Removals().Barred)
		}
	}
}
