package state

import (
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/api"
)

// withRevision returns the state after one more revision.
func withRevision(st *State, events ...Event) (*State, error) {
	st = st.Fork()
	return st, st.ApplyBatch(&Batch{Revisions: []*Revision{{Number: st.Revision + 1, Events: events}}})
}

func mustApply(t *testing.T, st *State, events ...Event) *State {
	t.Helper()
	st, err := withRevision(st, events...)
	if err != nil {
		t.Fatal(err)
	}
	return st
}

// onePlacement returns a state in which the workload w has placement 1 on the host h.
func onePlacement(t *testing.T) *State {
	return mustApply(t, New(),
		Event{Type: HostChanged, Host: &Host{Name: "h"}},
		Event{Type: WorkloadChanged, Workload: &Workload{Name: "w", Serial: 1}, Totals: new(Totals)},
		Event{Type: Placed, Placement: &Placement{ID: 1, Workload: "w", Host: "h"}})
}

func TestAnEventThatDoesNotFitTheStateIsRefused(t *testing.T) {
	st := onePlacement(t)
	for name, e := range map[string]Event{
		"a repeated id":           {Type: Placed, Placement: &Placement{ID: 1, Workload: "w", Host: "h"}},
		"an unknown host":         {Type: Placed, Placement: &Placement{ID: 2, Workload: "w", Host: "x"}},
		"an unknown workload":     {Type: Placed, Placement: &Placement{ID: 2, Workload: "x", Host: "h"}},
		"removing an unknown id":  {Type: Removed, Placement: &Placement{ID: 2}},
		"a change of host":        {Type: PlacementChanged, Placement: &Placement{ID: 1, Workload: "w", Host: "x"}},
		"deleting a used host":    {Type: HostDeleted, Host: st.Host("h")},
		"deleting what is placed": {Type: WorkloadDeleted, Workload: st.Workload("w")},
	} {
		if _, err := withRevision(st, e); err == nil {
			t.Errorf("%s was applied", name)
		}
	}
	if st.Fork().ApplyBatch(&Batch{Revisions: []*Revision{{Number: 3}}}) == nil {
		t.Error("revision 3 was applied after revision 1")
	}
}

func TestHistoryAndFormerIDsKeepOnlyTheLastMoves(t *testing.T) {
	st := onePlacement(t)
	const last = maxHistory + 10
	for id := uint64(2); id <= last; id++ {
		from := st.Placement(id - 1)
		st = mustApply(t, st, Event{Type: Moved, From: from, Placement: &Placement{ID: id, Workload: "w", Host: "h", Former: from.IDsSoFar()}})
	}
	if moves := reloaded(t, st).History("w"); len(moves) != maxHistory || moves[maxHistory-1].Event.Placement.ID != last {
		t.Errorf("the history has %d moves", len(moves))
	}
	if st.Successor(last-maxFormerIDs) != st.Placement(last) || st.Successor(last-maxFormerIDs-1) != nil {
		t.Errorf("the replica is known by %v", st.Placement(last).formerIDs())
	}
	st = mustApply(t, st, Event{Type: Removed, Placement: st.Placement(last)}, Event{Type: WorkloadDeleted, Workload: st.Workload("w")})
	if st.History("w") != nil || st.Successor(last-1) != nil {
		t.Error("the history or an id outlasts its workload")
	}
}

func TestKeptRevisionsAreBoundedButIncludeTheNewest(t *testing.T) {
	st, text := New(), strings.Repeat("x", maxKeptBytes+1)
	for _, step := range []struct {
		bytes   int
		horizon uint64
	}{{maxKeptBytes / 3, 0}, {maxKeptBytes / 3, 0}, {maxKeptBytes / 3, 1}, {maxKeptBytes + 1, 3}, {0, 4}} {
		st = mustApply(t, st, Event{Type: HostChanged, Host: &Host{Name: "h"}, Message: text[:step.bytes]})
		if st.Horizon() != step.horizon || st.Kept(step.horizon) != nil || st.Kept(st.Revision) == nil {
			t.Errorf("at revision %d the horizon is %d, not %d", st.Revision, st.Horizon(), step.horizon)
		}
	}
}

func TestReceiptsAreForgottenOldestFirst(t *testing.T) {
	receipts := []*Receipt{{Key: Hash{9}}, {Key: Hash{1, 15: 2}}, {Key: Hash{1, 15: 1}}} // the last two share a prefix
	before := New()
	if err := before.ApplyBatch(&Batch{Receipts: receipts}); err != nil {
		t.Fatal(err)
	}
	after := reloaded(t, before).Fork()
	after.ForgetReceipts(2)
	if !slices.Equal(slices.Collect(after.Receipts()), receipts[2:]) || after.Receipt(receipts[1].Key) != nil || after.Receipt(receipts[2].Key) != receipts[2] {
		t.Errorf("left %+v", slices.Collect(after.Receipts()))
	}
	if after.ForgetReceipts(5); after.ReceiptCount() != 0 {
		t.Errorf("left %d", after.ReceiptCount())
	}
}

func TestARestoreKeepsTheTokensInUse(t *testing.T) {
	created := func(name string, secret byte) Event {
		return Event{Type: TokenCreated, Token: &Token{Name: name, Role: api.TokenAdmin, Hash: SecretHash{secret}}}
	}
	backup, replaced := mustApply(t, New(), created("both", 1), created("revoked", 2)), mustApply(t, New(), created("both", 3))
	for _, sameCluster := range []bool{true, false} {
		st := backup.Fork()
		st.CarryTokens(replaced, sameCluster)
		if st.Token("both") != replaced.Token("both") || st.TokenByHash(SecretHash{1}) != nil || (st.TokenByHash(SecretHash{2}) == nil) != sameCluster {
			t.Errorf("same cluster %v: %+v", sameCluster, slices.Collect(st.Tokens()))
		}
	}
	if replaced.TokenCount() != 1 {
		t.Error("the replaced state was changed")
	}
}

func TestPublishingWakesThoseWhoWait(t *testing.T) {
	p, newer := NewPublished(), onePlacement(t)
	_, superseded := p.State()
	p.Publish(newer)
	<-superseded
	st, superseded := p.State()
	select {
	case <-superseded:
		t.Error("the newest state counts as superseded")
	default:
	}
	if st != newer {
		t.Error("an older state is published")
	}
}

func TestAskingForARevisionsFormatAllocatesNothing(t *testing.T) {
	r := onePlacement(t).Kept(1)
	if allocations := testing.AllocsPerRun(10, func() { r.Format() }); allocations > 0 || r.Format() != 1 {
		t.Errorf("%v allocations, for format %d", allocations, r.Format())
	}
}
