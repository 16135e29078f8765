package backup

import (
	"bytes"
	"reflect"
	"slices"
	"testing"

	"github.com/berth/berth/fsm"
	"github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/state"
)

func TestBackupsAndSnapshotsCarryTeamsHoldsAndGroups(t *testing.T) {
	l := enginetest.New(t)
	for _, command := range []string{
		"declare h1 {agentless: true, resources: {cpu: 4}}",
		"team ml {quota: {cpu: 8, gpu: 0}, maxReplicas: 9, maxPriority: 0, trusted: true}",
		"token ml {role: reviewer, team: ml}",
		"apply {workloads: [{name: a, team: ml, group: {name: g, size: 2}, resources: {cpu: 1}}, {name: b, team: ml, group: {name: g, size: 2}, resources: {cpu: 2}}]}",
		"put big {priority: 5, whenFull: hold, resources: {cpu: 4}}",
	} {
		if refusal := l.Do(command).Refusal; refusal != nil {
			t.Fatalf("%s: %v", command, refusal)
		}
	}
	l.Commit()
	written, held := l.State().Fork(), *l.State().Host("h1")
	held.Hold = &state.Hold{Workload: "big", Priority: 5, Needs: written.Workload("big").Spec.Resources}
	written.PutHost(&held)

	read, err := Read(bytes.NewReader(encode(t, &Backup{sample(t).Header, written})))
	if err != nil {
		t.Fatal(err)
	}
	st := read.State
	if a := st.Account("ml"); a.Replicas != 2 || !reflect.DeepEqual(a, written.Account("ml")) || st.Token("ml").Team != "ml" {
		t.Errorf("the team came back as %+v, with the token %+v", a, st.Token("ml"))
	}
	if holds := slices.Collect(st.HeldBy("big")); !slices.Equal(holds, []string{"h1"}) || !st.Host("h1").Hold.Equal(held.Hold) {
		t.Errorf("big holds %v", holds)
	}
	if members := slices.Collect(st.Members(state.GroupID{Team: "ml", Name: "g"})); len(members) != 2 || !st.Running(members[0]) {
		t.Errorf("the group has the members %v", members)
	}

	restored, _ := enginetest.Restored(t, l.Follower).State()
	for from, to := range map[*state.State]*state.State{written: st, l.State(): restored} {
		want, _ := fsm.Digest(from)
		if got, err := fsm.Digest(to); err != nil || got != want || to.Team("ml") == nil {
			t.Errorf("the digest is %s, not %s: %v", got, want, err)
		}
	}
}
