package engine_test

import (
	"reflect"
	"testing"

	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/state"
)

func TestRemovalsAreStoredOnlyAtFormat2AndMakeNoRevision(t *testing.T) {
	l := enginetest.New(t)
	want := func(op engine.Op, removals state.Removals) {
		t.Helper()
		before := l.State().Counters
		decide(l, engine.Request{Op: op}, "")
		restored, _ := enginetest.Restored(t, l.FSM).State()
		if !reflect.DeepEqual(restored.Removals(), removals) || restored.Revision != before.Revision || restored.Format() != before.Format() {
			t.Fatalf("after %+v there is %+v, at revision %d and format %d", op, restored.Removals(), restored.Revision, restored.Format())
		}
	}
	s3 := state.Removals{Members: []string{"s3/a"}, Barred: []string{"s3"}}
	want(engine.RecordRemoval(s3), state.Removals{})
	decide(l, engine.Request{Op: engine.RaiseFormat{}, Members: &engine.MemberCheck{Format: 2}}, "")
	want(engine.RecordRemoval(s3), s3)
	want(engine.RecordRemoval(s3), s3)
	want(engine.Readmit{Name: "s3"}, state.Removals{Members: s3.Members})
}
