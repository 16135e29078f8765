package fsm_test

import (
	"bytes"
	"io"
	"testing"

	"github.com/hashicorp/raft"

	"github.com/berth/berth/fsm"
	"github.com/berth/berth/internal/audit"
	"github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/state"
	"github.com/berth/berth/internal/view"
)

// FuzzDecode tries each input as an entry and as a snapshot. Every reader must cope with what is accepted.
func FuzzDecode(f *testing.F) {
	l := enginetest.New(f)
	for _, command := range busyCommands {
		l.Do(command)
	}
	result := l.Engine.Scheduler().State()
	entry, err := l.FSM.Propose(1, l.State(), l.Engine.TakeBatch(), result)
	var snapshot bytes.Buffer
	if err == nil {
		err = fsm.WriteSnapshot(&snapshot, result)
	}
	if err != nil {
		f.Fatal(err)
	}
	f.Add(entry)
	f.Add(snapshot.Bytes())
	f.Fuzz(func(t *testing.T, data []byte) {
		committed := state.NewPublished()
		fsm.New(committed, func(error) {}).Apply(&raft.Log{Term: 1, Data: data})
		applied, _ := committed.State()
		readEverything(t, applied)
		if restored := state.New(); fsm.ReadSnapshot(bytes.NewReader(data), restored) == nil {
			readEverything(t, restored)
		}
	})
}

func readEverything(t *testing.T, st *state.State) {
	if err := fsm.WriteSnapshot(io.Discard, st); err != nil {
		t.Fatalf("a state that was accepted cannot be written: %v", err)
	}
	audit.Check(st)
	for h := range st.Hosts() {
		view.Of(st).HostSummary(h)
	}
	for w := range st.Workloads() {
		w.Spec.API(w.Name)
		view.Of(st).History(w)
	}
	for r := range st.RevisionsAfter(0) {
		view.Revision(r, view.Filter{})
	}
}
