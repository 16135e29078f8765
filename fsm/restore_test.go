package fsm

import (
	"errors"
	"fmt"
	"testing"

	"github.com/hashicorp/raft"

	"github.com/berth/berth/internal/state"
)

func TestRestoreTakesEffectWholeOrNotAtAll(t *testing.T) {
	large := state.New()
	large.Revision = 1000
	for i := range 5000 {
		h := &state.Host{Name: fmt.Sprintf("%0200d", i)}
		h.Derive()
		large.PutHost(h)
	}
	f := New(state.NewPublished(), func(err error) { t.Fatal(err) })
	committed := func() *state.State { st, _ := f.committed.State(); return st }
	apply := func(entry []byte) error { err, _ := f.Apply(&raft.Log{Term: 1, Data: entry}).(error); return err }

	parts := 0
	err := EncodeRestore(1, committed(), large, func(entry []byte) error {
		if parts++; parts == 3 { // another writer gets in between
			if _, err := f.Snapshot(); err == nil {
				t.Error("a snapshot was taken without the parts so far, which it would compact away")
			}
			other, _ := f.Propose(1, committed(), &state.Batch{}, committed().Fork())
			if err := apply(other); err != nil {
				t.Fatal(err)
			}
		}
		return apply(entry)
	})
	if !errors.Is(err, ErrFenced) || committed().HostCount() != 0 {
		t.Fatalf("an interrupted restore left %d hosts: %v", committed().HostCount(), err)
	}
	if _, err := f.Snapshot(); err != nil {
		t.Errorf("a restore that was given up still blocks snapshots: %v", err)
	}

	// One that stops short, and is followed at once by another, leaves none of its parts in that one.
	_ = EncodeRestore(1, committed(), large, func(entry []byte) error { return errors.Join(apply(entry), errors.New("stop")) })
	if err := EncodeRestore(1, committed(), large, apply); err != nil || committed().HostCount() != 5000 || committed().Revision != 1000 {
		t.Fatalf("a whole restore left %d hosts at revision %d: %v", committed().HostCount(), committed().Revision, err)
	}
}
