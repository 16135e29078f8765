package stop_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/berth/berth/internal/scheduler/schedulertest"
	"github.com/berth/berth/internal/scheduler/stop"
	"github.com/berth/berth/internal/scheduler/txn"
)

func TestOnlyWhatNeedsHeldRoomWaits(t *testing.T) {
	for _, test := range []struct {
		old, next string
		waiting   string
	}{
		{"resources: {cpu: 2}", "resources: {cpu: 1}", "next/2@h"},
		{"resources: {cpu: 4}", "resources: {memory: 1Gi}", ""},
		{"resources: {cpu: 4}", "resources: {cpu: 0}", ""},
		{"resources: {cpu: 4, memory: 1Gi}", "resources: {memory: 2Gi}", "next/1@h next/2@h"},
		{"ports: [80-90]", "ports: ['10.0.0.1:85']", "next/0@h next/1@h next/2@h"},
		{"ports: [80-90]", "ports: [85/udp]", ""},
	} {
		t.Run(fmt.Sprint(test.old, " then ", test.next), func(t *testing.T) {
			x := schedulertest.New(t, "h resources: {cpu: 4, memory: 4Gi}")
			x.PutWorkload("old", "stopTimeout: 30s, "+test.old)
			old, next := x.Place("old", "h"), x.PutWorkload("next", "replicas: 3, "+test.next)
			tx := x.Begin()
			tx.End(old, new(txn.Reason))
			for replica := range 3 {
				tx.Add(tx.NewPlacement(next, replica, x.Fleet.Slot("h")), new(txn.Reason))
			}
			stop.Settle(tx)
			schedulertest.Expect(t, "waiting", schedulertest.Describe(x.State.WaitingOn("h")), test.waiting)

			tx.Rollback()
			schedulertest.Expect(t, "placed after a rollback", x.Placed(), "old/0@h")
			schedulertest.Expect(t, "stopping after a rollback", len(slices.Collect(x.State.StoppingOn("h"))), 0)
		})
	}
}
