package fsm_test

import (
	"bytes"
	"errors"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/raft"

	"github.com/berth/berth/fsm"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/state"
)

// decide returns the entry that the leader of term 1 would propose on the committed state.
func decide(t *testing.T, l *enginetest.Leader, command string) []byte {
	t.Helper()
	l.Elect(engine.Options{})
	l.Do(command)
	entry, err := l.FSM.Propose(1, l.State(), l.Engine.TakeBatch(), l.Engine.Scheduler().State())
	if err != nil {
		t.Fatal(err)
	}
	return entry
}

func TestFenceRefusesAStaleDecision(t *testing.T) {
	l := enginetest.New(t)
	l.Do("register h {resources: {cpu: 1}}")
	l.Commit()
	wantFenced := func(why string, log *raft.Log) {
		t.Helper()
		before := l.State()
		if err, _ := l.FSM.Apply(log).(error); !errors.Is(err, fsm.ErrFenced) || l.State() != before {
			t.Fatalf("%s: got %v", why, err)
		}
	}

	// Each gives away the host's only CPU.
	first, second := decide(t, l, "place a {resources: {cpu: 1}}"), decide(t, l, "place b {resources: {cpu: 1}}")
	wantFenced("decided in one term and appended in the next", &raft.Log{Term: 2, Data: first})
	enginetest.Apply(t, l.FSM, first)
	wantFenced("decided without knowing of the last entry", &raft.Log{Term: 1, Data: second})
	wantFenced("appended twice", &raft.Log{Term: 1, Data: first})

	stale := decide(t, l, "delete a")
	enginetest.Apply(t, l.FSM, decide(t, l, "key=k uncordon h"))
	wantFenced("overtaken by an entry that made no revision", &raft.Log{Term: 1, Data: stale})

	l.FSM = enginetest.Restored(t, l.FSM)
	wantFenced("after a snapshot", &raft.Log{Term: 1, Data: stale})
	enginetest.Apply(t, l.FSM, decide(t, l, "delete a"))
}

func TestABatchOfEntriesEndsAsTheyDoOneByOne(t *testing.T) {
	l := enginetest.New(t)
	var logs []*raft.Log
	var want []any
	for _, command := range busyCommands {
		entry := &raft.Log{Term: 1, Data: decide(t, l, command)}
		enginetest.Apply(t, l.FSM, entry.Data)
		logs = append(logs, entry, &raft.Log{Type: raft.LogConfiguration, Data: []byte("members")}, entry)
		want = append(want, nil, nil, fsm.ErrFenced)
	}
	committed := state.NewPublished()
	got := fsm.New(committed, func(err error) { t.Error(err) }).ApplyBatch(logs)
	st, _ := committed.State()
	var one, other bytes.Buffer
	if err := errors.Join(fsm.WriteSnapshot(&one, st), fsm.WriteSnapshot(&other, l.State())); err != nil || !bytes.Equal(one.Bytes(), other.Bytes()) || !slices.Equal(got, want) {
		t.Errorf("got the responses %v, and revision %d of %d: %v", got, st.Revision, l.State().Revision, err)
	}
}

func TestAnEntryItCannotReadStopsTheServer(t *testing.T) {
	good := decide(t, enginetest.New(t), "register h")
	for want, entry := range map[string][]byte{
		"format version 2, but the cluster is at format 1":                      append([]byte{2}, good[1:]...),
		"format version 3, which this build does not know: upgrade this server": append([]byte{3}, good[1:]...),
		"does not know": {1, 0xa1, 0x18, 0x63, 0x01}, // {99: 1}
		"EOF":           good[:len(good)/2],
	} {
		var stopped error
		f := fsm.New(state.NewPublished(), func(err error) { stopped = err })
		f.Apply(&raft.Log{Term: 1, Data: entry})
		if stopped == nil || !strings.Contains(stopped.Error(), want) {
			t.Errorf("want a stop for %q, got %v", want, stopped)
		}
		if _, err := f.Snapshot(); f.Apply(&raft.Log{Term: 1, Data: good}) == nil || err == nil {
			t.Errorf("%s: the FSM carried on", want)
		}
	}
}

var busyCommands = []string{
	"register a {labels: {zone: x}, taints: ['t:PreferNoSchedule'], resources: {cpu: 2}}", "declare a {requireAny: []}",
	"key=1 place w {ports: [80], rules: [{apart: app, by: zone, soft: true}], data: {k: 1}}", "key=2 place v {resources: {gpu: 1}}",
	"register b", "patch-host b {labels: {zone: z}}", "lose a",
}

func busyCluster(t testing.TB) *enginetest.Leader {
	l := enginetest.New(t)
	for _, command := range busyCommands {
		l.Do(command)
	}
	l.Commit()
	return l
}

func TestSnapshotKeepsEventsKeysAndHistory(t *testing.T) {
	l := busyCluster(t)
	restored, _ := enginetest.Restored(t, l.FSM).State()
	want := slices.Collect(l.State().Records())
	if got := slices.Collect(restored.Records()); !reflect.DeepEqual(got, want) || restored.Counters != l.State().Counters {
		t.Error("the restored state differs")
	}
	if restored.ReceiptCount() != 2 || len(restored.History("w")) != 1 || restored.Horizon() != 0 {
		t.Error("the restored state lacks a key, a move or an event")
	}
}

func TestASnapshotCutShortChangesNothing(t *testing.T) {
	l := busyCluster(t)
	whole, before := enginetest.Snapshot(t, l.FSM), l.State()
	for length := range whole {
		if l.FSM.Restore(io.NopCloser(bytes.NewReader(whole[:length]))) == nil || l.State() != before {
			t.Fatalf("the first %d of %d bytes were taken for a snapshot", length, len(whole))
		}
	}
}
