package engine_test

import (
	"slices"
	"testing"
	"time"

	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/spec"
	"github.com/berth/berth/internal/state"
)

// withBadWorkload returns a leader on which any look at the rules of the workload bad panics.
func withBadWorkload(t *testing.T, setAside *engine.SetAside, commands ...string) (l *enginetest.Leader, restart func()) {
	l = enginetest.New(t)
	for _, command := range commands {
		l.Do(command)
	}
	l.Commit()
	st := l.State().Fork()
	bad := *st.Workload("bad")
	bad.Spec.Rules = []spec.Rule{{Kind: spec.HostRule, Weight: 1}}
	st.PutWorkload(&bad)
	l.FSM.Publish(st)
	restart = func() { l.Elect(engine.Options{SetAside: setAside}) }
	restart()
	return l, restart
}

func panics(do func()) (panicked bool) {
	defer func() { panicked = recover() != nil }()
	do()
	return false
}

func TestARequestIsNotBlamedForAWorkloadThatItOnlyWoke(t *testing.T) {
	setAside := new(engine.SetAside)
	l, restart := withBadWorkload(t, setAside, "put bad", "put good")
	if !panics(func() { l.Do("register h") }) {
		t.Fatal("nothing panicked")
	}
	if task := l.Engine.Blame(""); task != (engine.Task{Work: engine.Waiting, Name: "bad"}) {
		t.Fatalf("the blame fell on %+v", task)
	}
	restart()
	l.Do("register h")
	if st := l.Engine.Scheduler().State(); st.Progress("good").Placed != 1 || st.Progress("bad").Placed != 0 {
		t.Errorf("good has %+v, and bad %+v", st.Progress("good"), st.Progress("bad"))
	}
}

func TestOneBadLeaseAmongManyIsFoundAndTheOthersEnd(t *testing.T) {
	setAside := new(engine.SetAside)
	// Ending the lease of b leaves bad with no neighbour, so that its rules are checked.
	l, restart := withBadWorkload(t, setAside, "register h", "put a {ttl: 1s}", "put b {ttl: 1s, labels: {app: b}}", "put c {ttl: 1s}", "put bad")
	st := l.State().Fork()
	bad := *st.Workload("bad")
	near := spec.Rule{Kind: spec.NearRule, By: spec.ByHost}
	near.Selector, _ = spec.ParseSelector("app=b")
	bad.Spec.Rules = append(slices.Clone(bad.Spec.Rules), near)
	st.PutWorkload(&bad)
	l.FSM.Publish(st)
	restart()
	for l.Do("wait 2s"); l.Engine.HasBacklog(l.Now); {
		if panics(func() { l.Engine.WorkOnBacklog(l.Now) }) {
			l.Engine.Blame(engine.AllBacklog)
			restart()
			l.Do("wait 2s")
		} else {
			l.FSM.Publish(l.Engine.Scheduler().State())
			l.Engine.Rebase(l.State().Fork())
		}
	}
	left := slices.Collect(l.State().Workloads())
	if tasks := setAside.Tasks(); !slices.Equal(tasks, []string{"ending leases, for b"}) || len(left) != 2 {
		t.Errorf("set aside: %q; %d workloads are left", tasks, len(left))
	}
}

func TestWorkThatPanicsWithNoCulpritIsSetAsideWhole(t *testing.T) {
	setAside := new(engine.SetAside)
	e := engine.New(state.New(), engine.Options{SetAside: setAside, FirstToken: new(state.SecretHash)})
	e.Blame(engine.FirstToken)
	if !setAside.Has(engine.FirstToken, "") || e.HasBacklog(time.Time{}) {
		t.Errorf("set aside: %q", setAside.Tasks())
	}
	if again := e.Blame(engine.FirstToken); again.Work != engine.AllBacklog {
		t.Errorf("a second panic set aside %+v", again)
	}
}
