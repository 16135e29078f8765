package engine_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/state"
	"github.com/berth/berth/internal/view"
)

// Each story starts with boot a as the host h, which has placement 1. A step is a command, or a boot that registers. After
// "=>" comes its refusal or "ok", the host's boot, its clones, the placement's id, and "contested" if it is.
func TestARebootIsToldFromAClone(t *testing.T) {
	const caught = "b => name-taken a [] 1 contested; a => ok a [] 1; b => cloned a [b] 1; "
	for name, story := range map[string]string{
		"a restart":      "a => ok a [] 1",
		"a slow reboot":  "suspect h; b => ok b [] 1",
		"a quick reboot": "b; b => name-taken a [] 1 contested; suspect h; b => ok b [] 1",
		"a late heartbeat from before a reboot": "b; heartbeat h {instance: i/a}; b => name-taken a [] 1 contested; " +
			"suspect h; b => ok b [] 1; heartbeat h {instance: i/a} => name-taken b [] 1",
		"a late report from before a reboot": "suspect h; b; a => name-taken b [] 1 contested; b => ok b [] 1",
		"two quick reboots":                  "b; c; suspect h; c => ok c [] 1; c => ok c [] 1",
		"a clone waits for the host's loss":  caught + "suspect h; b => cloned a [b] 1; lose h; b => ok b [] 2",
		"a reboot beats a clone":             caught + "suspect h; c => ok c [b] 1; b => cloned c [b] 1",
		"the original returns":               "suspect h; b; a; b; a => cloned b [a] 1",
		"a clone that has gone":              caught + "wait 4m; b; wait 4m => ok a [b] 1; wait 2m => ok a [b] 1 contested; a => ok a [] 1",
		"a dry run":                          "dry register h {instance: i, boot: b} => name-taken a [] 1",
		"an agent that reports no boot":      caught + "register h {instance: i} => ok  [] 1; heartbeat h {instance: i/} => name-taken  [] 1",
	} {
		l := atFormat2(t)
		for step := range strings.SplitSeq("a; put web {moveAfter: never}; "+strings.TrimSuffix(story, "; "), "; ") {
			command, want, checked := strings.Cut(step, " => ")
			if len(command) == 1 {
				command = "register h {instance: i, boot: " + command + "}"
			}
			out := cmp.Or(l.Do(command), new(engine.Outcome))
			l.Commit()
			l.Elect(engine.Options{}) // no step may count on a leader's memory
			if got := describeClones(l, out); checked && got != want {
				t.Errorf("%s: after %s got %q, want %q", name, command, got, want)
			}
		}
	}
}

func describeClones(l *enginetest.Leader, out *engine.Outcome) string {
	st, result, clones := l.State(), "ok", []string{}
	if out.Refusal != nil {
		result = string(out.Refusal.Code)
	}
	status := view.Of(st).Host(st.Host("h")).Status
	for _, c := range status.Clones {
		clones = append(clones, c.Boot)
	}
	text := fmt.Sprintf("%s %s %v %d", result, status.Boot, clones, st.LastPlacement)
	if st.Host("h").Contested(l.Now.UnixMilli()) {
		text += " contested"
	}
	return text
}

func TestClonesThatKeepAskingCostNoRevisions(t *testing.T) {
	l := atFormat2(t)
	round := func() uint64 {
		for boot := range 3 * state.MaxContenders {
			l.Do(fmt.Sprintf("register h {boot: b%d}", boot))
			l.Commit()
		}
		return l.State().Revision
	}
	round()
	if settled := round(); round() != settled || len(l.State().Host("h").Contenders) != state.MaxContenders {
		t.Errorf("the revision rose from %d to %d, with %+v", settled, l.State().Revision, l.State().Host("h").Contenders)
	}
}

func atFormat2(t *testing.T) *enginetest.Leader {
	l := enginetest.New(t)
	l.Engine.StartAtFormat(2)
	l.Commit()
	return l
}

func TestABootAndAVersionDoNotRaiseTheFormat(t *testing.T) {
	l := enginetest.New(t)
	out := l.Do("register h {instance: i, boot: a, facts: {agent-version: v2}}")
	if l.Commit(); out.Refusal != nil || l.State().Format() != 1 {
		t.Errorf("got %v at format %d", out.Refusal, l.State().Format())
	}
}
