package place_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/berth/berth/internal/scheduler/place"
	"github.com/berth/berth/internal/scheduler/schedulertest"
	"github.com/berth/berth/internal/scheduler/txn"
)

func resize(x *schedulertest.Fixture, placer place.Placer, replicas int) {
	old := x.State.Workload("w")
	x.PutWorkload("w", fmt.Sprint("replicas: ", replicas))
	placer.Resize(old)
}

func numbers(x *schedulertest.Fixture) string {
	return fmt.Sprint(slices.Collect(x.State.Workload("w").Numbers()))
}

func TestScalingDownTakesThePendingThenTheDisplacedThenThePlaced(t *testing.T) {
	x := schedulertest.New(t, "a", "b")
	x.PutWorkload("w", "replicas: 5", "a", "a", "a", "b")
	tx, placer := begin(x)
	tx.Displace(x.State.Placement(1), txn.Reason{}, false)
	for _, step := range []struct {
		replicas        int
		numbers, placed string
	}{
		{4, "[0 1 2 3]", "w/1@a w/2@a w/3@b"},
		{3, "[1 2 3]", "w/1@a w/2@a w/3@b"},
		{2, "[1 3]", "w/1@a w/3@b"},
	} {
		resize(x, placer, step.replicas)
		schedulertest.Expect(t, fmt.Sprint("numbers at ", step.replicas), numbers(x), step.numbers)
		schedulertest.Expect(t, fmt.Sprint("placed at ", step.replicas), x.Placed(), step.placed)
	}
	_, stranded := tx.Result("tester")
	schedulertest.Expect(t, "stranded", len(stranded), 0)
}

func TestReleaseLeavesAGapThatScalingUpFills(t *testing.T) {
	x := schedulertest.New(t, "a", "b")
	x.PutWorkload("w", "replicas: 3", "a", "a", "a")
	leaving, _ := x.HandOver(x.State.Placement(2), "b")
	_, placer := begin(x)
	placer.Release(leaving, &txn.Reason{})
	schedulertest.Expect(t, "placed", x.Placed(), "w/0@a w/2@a")
	schedulertest.Expect(t, "numbers", numbers(x), "[0 2]")
	resize(x, placer, 3)
	schedulertest.Expect(t, "numbers after scaling up", numbers(x), "[0 1 2]")
}
