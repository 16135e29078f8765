package main

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/berth/berth/internal/localcluster"
)

func planFor(t *testing.T, buildFlag string, kinds ...string) plan {
	t.Helper()
	p := plan{binary: filepath.Join(t.TempDir(), "berth"), servers: 3, seed: 1, faults: len(kinds), progress: t.Output()}
	var err error
	if p.kinds, err = faultsNamed(kinds...); err != nil {
		t.Fatal(err)
	}
	if err := localcluster.Build(t.Context(), p.binary, "-ldflags=-w", buildFlag); err != nil {
		t.Fatal(err)
	}
	return p
}

// This has a fault of each family, once, with TLS and tokens. The rest are left to make chaos.
func TestPromisesHoldThroughFaults(t *testing.T) {
	kinds := []string{"kill-leader", "freeze-leader", "isolate-leader", "one-way", "bridge", "slow-links", "grow-and-shrink", "idle-streams"}
	// Each of the first three does all that its counterpart below does.
	crashes := []string{"power-all", "power-in-install", "power-in-start", "power-witness"}
	if err := canMount(); err != nil {
		crashes = []string{"kill-all", "kill-in-install", "wipe"}
		t.Log("skipping some faults:", err)
	}
	p := planFor(t, localcluster.RaceFlag(), append(kinds, crashes...)...)
	p.secure, p.small = true, true
	r, err := playAndCheck(t.Context(), p)
	if err != nil {
		t.Fatal(err)
	}
	var counts tally
	counts.add(r)
	counts.print(t.Output())
	if !counts.sharing.sawAll() {
		t.Errorf("a part of sharing was never used: %s", counts.sharing)
	}
}

// A plain build that was taken for one with the detector would be let off an election in narrow-link.
func TestTheRaceDetectorIsFoundOnlyInABuildThatHasIt(t *testing.T) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	if found, err := hasRaceDetector(self); err != nil || found != (localcluster.RaceFlag() == "-race=true") {
		t.Errorf("got %t and %v for a build with %s", found, err, localcluster.RaceFlag())
	}
}

// mutation replaces one piece of the product's source, for one build.
type mutation struct{ file, sound, broken string }

// overlay returns the flag for go build. No two of the mutations may be in one file.
func overlay(t *testing.T, mutations ...mutation) string {
	t.Helper()
	replace := map[string]string{}
	for _, m := range mutations {
		original, mutated := m.write(t)
		replace[original] = mutated
	}
	path := filepath.Join(t.TempDir(), "overlay.json")
	content, err := json.Marshal(struct{ Replace map[string]string }{replace})
	if err = errors.Join(err, os.WriteFile(path, content, 0o600)); err != nil {
		t.Fatal(err)
	}
	return "-overlay=" + path
}

// write makes a changed copy of the file, and returns the paths of both.
func (m mutation) write(t *testing.T) (original, mutated string) {
	t.Helper()
	original, err := filepath.Abs(filepath.Join("..", "..", m.file))
	if err != nil {
		t.Fatal(err)
	}
	source, err := os.ReadFile(original)
	if err != nil || strings.Count(string(source), m.sound) != 1 {
		t.Fatalf("%s must hold %q exactly once (%v); plant the bug anew", m.file, m.sound, err)
	}
	mutated = filepath.Join(t.TempDir(), "mutated.go")
	if err := os.WriteFile(mutated, []byte(strings.Replace(string(source), m.sound, m.broken, 1)), 0o600); err != nil {
		t.Fatal(err)
	}
	return original, mutated
}

// maxRounds allows for a bug that shows only if a fault meets a request at the right moment.
const maxRounds = 20

func TestPlantedBugsAreCaught(t *testing.T) {
	for _, bug := range []struct {
		name string
		mutation
		fault string
		check func(*record) error
		want  error
	}{
		{
			"a server reads its own state without asking the leader",
			mutation{"internal/httpapi/consistency.go", "forward.Origin(c.r), c.stale)", "forward.Origin(c.r), true)"},
			"isolate-follower", checkLinearizable, errNotLinearizable,
		},
		{
			"a leader takes a slow commit for a done one",
			mutation{"internal/cluster/node/log.go", "err := Await(ctx, future)\n", `hurried, cancel := context.WithTimeout(ctx, HeartbeatTimeout/10)
				defer cancel()
				err := Await(hurried, future)
				if errors.Is(err, context.DeadlineExceeded) {
					return nil
				}
				`},
			"isolate-leader", checkExactlyOnce, errLostWrite,
		},
		{
			"a retry is carried out again",
			mutation{"internal/httpapi/write.go", `if key != "" {`, "if false {"},
			"kill-leader", checkExactlyOnce, errExtraWrite,
		},
		{
			"a leader does not wait for its own sync",
			mutation{"internal/cluster/transport/replicate.go", "return t.store.AwaitSynced(lastIndexOf(args))", "return nil"},
			"power-witness", checkExactlyOnce, errLostWrite,
		},
	} {
		t.Run(bug.name, func(t *testing.T) {
			t.Parallel()
			p := planFor(t, overlay(t, bug.mutation), bug.fault, bug.fault)
			p.restless = true
			for brokeDown := false; p.seed <= maxRounds; p.seed++ {
				p.dir = t.TempDir()
				r, err := play(t.Context(), p)
				switch {
				case errors.Is(err, errNoFUSE):
					t.Skip(err)
				case err != nil && brokeDown:
					t.Fatal(err)
				case err != nil: // now and then a bug stops a server before the checks can see it
					brokeDown = true
					t.Log(err)
					continue
				}
				if breach := bug.check(r); errors.Is(breach, bug.want) {
					t.Logf("caught in round %d: %v", p.seed, breach)
					return
				}
			}
			t.Errorf("%d rounds did not catch it", maxRounds)
		})
	}
}

// The bugs share one build, since compiling the scheduler anew takes longer than catching them.
func TestPlantedSchedulerBugsAreCaught(t *testing.T) {
	p := planFor(t, overlay(t,
		mutation{"internal/scheduler/move/gate.go", "if idle <= *w.Spec.MaxUnavailable {", "if idle <= wanted {"},
		mutation{"internal/scheduler/stop/room.go", "	if !p.Starting() {\n", "	if false {\n"},
		mutation{"internal/scheduler/job.go", "run.Outcome = state.Succeeded", "run.Outcome = state.Retrying"},
		mutation{"internal/scheduler/rank/cards.go", "{set.IDs[fullest]}", "{set.IDs[0]}"},
		mutation{"internal/scheduler/rule/quota.go", "return max(0, times)", "return max(1, times)"},
		mutation{"internal/scheduler/rule/held.go", "return !h.held.Has(at)\n", "return true\n"},
		mutation{"internal/scheduler/group.go", "if len(members) < first.Spec.Group.Size {", "if false {"},
		mutation{"internal/scheduler/fleet/survey.go", "w.Spec.Priority < c.Priority && !w.Spec.PerHost &&", "w.Spec.Priority < c.Priority &&"},
	), "freeze-follower")
	p.faults, p.restless = 8, true
	uncaught := map[error]func(*record) error{
		errUnavailable: checkPlannedStops, errRoomHeld: checkStopping, errRanAgain: checkJobs,
		errCardOverCommitted: checkCards, errOverQuota: checkQuotas, errHoldIgnored: checkHolds, errGroupInPart: checkGroups, errBadVictim: checkPreemption,
	}
	for ; p.seed <= maxRounds && len(uncaught) > 0; p.seed++ {
		p.dir = t.TempDir()
		r, err := play(t.Context(), p)
		if err != nil {
			t.Fatal(err)
		}
		for want, check := range uncaught {
			if breach := check(r); errors.Is(breach, want) {
				t.Logf("caught in round %d: %v", p.seed, breach)
				delete(uncaught, want)
			}
		}
	}
	for want := range uncaught {
		t.Errorf("%d rounds did not find that %v", maxRounds, want)
	}
}
