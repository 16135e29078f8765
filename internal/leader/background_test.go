package leader_test

import (
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/spec"
	"github.com/berth/berth/internal/state"
)

// poisoned returns a state with a pending workload that the scheduler panics on, and a sound one behind it.
func poisoned(t *testing.T) *state.State {
	l := enginetest.New(t)
	l.Do("declare h {agentless: true, availability: cordoned}")
	l.Do("put bad")
	l.Do("put good")
	l.Commit()
	st := l.State().Fork()
	bad := *st.Workload("bad")
	bad.Spec.Rules = []spec.Rule{{Kind: spec.HostRule, Weight: 1}} // it has no selector
	st.PutWorkload(&bad)
	h := *st.Host("h")
	h.Availability = state.Active
	st.PutHost(&h)
	return st
}

// commitAll commits every entry for a while.
func (l *heldLog) commitAll() {
	for end := time.After(time.Second); ; {
		select {
		case l.fates <- fate{commits: true}:
		case <-end:
			return
		}
	}
}

func TestBackgroundWorkThatPanicsIsSetAsideAndTheRestGoesOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log, write := leadFrom(t, poisoned(t))
		log.commitAll()
		st, _ := log.fsm.State()
		if health := log.leader.Health(); st.Progress("good").Placed != 1 || !slices.Equal(health.SetAside, []string{"placing and moving what waits, for bad"}) {
			t.Fatalf("good has %+v, and the writer's health is %+v", st.Progress("good"), health)
		}
		if logged := log.logged(); !slices.ContainsFunc(logged, func(line string) bool { return containsAll(line, "[ERROR]", "set aside", "for bad") }) {
			t.Errorf("the log has %q", logged)
		}

		// A host that it would fit wakes nothing that is set aside.
		registered := write(request("register", "h2", 1))
		log.commitAll()
		if a := <-registered; a.err != nil || a.Refusal != nil {
			t.Fatalf("a write got %+v, %v", a.Outcome, a.err)
		}

		mended := write(request("put", "bad", 2))
		log.commitAll()
		st, _ = log.fsm.State()
		if a := <-mended; a.err != nil || st.Progress("bad").Placed != 1 || log.leader.Health().SetAside != nil {
			t.Errorf("writing it again gave %v, %+v and %+v", a.err, st.Progress("bad"), log.leader.Health())
		}
	})
}

func TestTheFormatRisesOnlyIfNoServerIsOld(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log, write := lead(t)
		raise := func(key byte) answer {
			answered := write(&engine.Request{Op: engine.RaiseFormat{}, Key: state.Hash{key}})
			log.commitAll()
			return <-answered
		}
		log.oldServers = []string{"s2"}
		refused := raise(1)
		log.oldServers = nil
		repeated := raise(1)
		if st, _ := log.fsm.State(); !errors.Is(refused.Refusal, api.CodeOldServers) || !errors.Is(repeated.Refusal, api.CodeOldServers) || st.Format() != 1 {
			t.Fatalf("got %v, then %v, at format %d", refused.Refusal, repeated.Refusal, st.Format())
		}
		raised := raise(2)
		if st, _ := log.fsm.State(); raised.err != nil || raised.Refusal != nil || st.Format() != 2 {
			t.Errorf("got %+v, %v, at format %d", raised.Outcome, raised.err, st.Format())
		}
	})
}

func TestAnEntryThatWaitsForAMajorityShowsAsAHold(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log, write := lead(t)
		write(request("put", "w", 1))
		time.Sleep(3 * time.Second)
		if health := log.leader.Health(); health.HeldFor != 3*time.Second || !containsAll(health.HeldBy, "majority") {
			t.Errorf("got %+v", health)
		}
		log.commitAll()
		if health := log.leader.Health(); health.HeldFor != 0 {
			t.Errorf("afterwards, got %+v", health)
		}
	})
}
