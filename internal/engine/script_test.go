package engine_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/audit"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/state"
	"github.com/berth/berth/internal/view"
)

var rewrite = flag.Bool("rewrite", false, "rewrite the scripts' expected output, to be reviewed as a diff")

// TestScripts plays the transcripts in testdata. A line that starts with "> " is a command, and the
// indented lines after it are what it printed. Each "== " heading starts an empty cluster.
func TestScripts(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no scripts: %v", err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			want, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			got := play(t, string(want))
			if *rewrite {
				if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
					t.Fatal(err)
				}
				return
			}
			gotLines, wantLines := strings.Split(got, "\n"), strings.Split(string(want), "\n")
			for i := range min(len(gotLines), len(wantLines)) {
				if gotLines[i] != wantLines[i] {
					t.Fatalf("%s:%d:\n got %s\nwant %s", path, i+1, gotLines[i], wantLines[i])
				}
			}
		})
	}
}

type script struct {
	*enginetest.Leader
	out strings.Builder
}

func play(t *testing.T, text string) string {
	var s script
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, "  ") {
			continue
		}
		s.out.WriteString(line)
		if strings.HasPrefix(line, "== ") {
			s.Leader = enginetest.New(t)
		} else if command, ok := strings.CutPrefix(strings.TrimSpace(line), "> "); ok {
			s.run(command)
		}
	}
	return s.out.String()
}

func (s *script) printf(format string, args ...any) { fmt.Fprintf(&s.out, "  "+format+"\n", args...) }

func (s *script) run(command string) {
	st := s.State()
	switch verb, name, _ := strings.Cut(command, " "); verb {
	case "host":
		s.printHost(view.Of(st).Host(st.Host(name)))
	case "workload":
		s.printWorkload(view.Of(st).Workload(st.Workload(name)))
	case "usage":
		team := view.Of(st).Team(st.Team(name))
		s.printf("%d workloads, %d replicas, used %v of %v", team.Status.Workloads, team.Status.Replicas, team.Status.Used, team.Quota)
	case "breaches":
		for _, v := range audit.Breaches(st) {
			s.printf("%s on %s: %s", v.Workload, v.Host, v.Message)
		}
	case "explain":
		s.printVerdicts(view.Of(st).Explanation(st.Workload(name)).Hosts)
	case "history":
		for _, m := range view.Of(st).History(st.Workload(name)).Items {
			s.printEvents([]api.Event{m.Event})
		}
	case "list":
		s.printList(st, name)
	case "versions":
		for _, v := range view.Of(st).Versions(st.Workload(name)).Items {
			s.printf("version %d: %d placed, completed %t, failed %t, data %s", v.Version, v.Placed, v.Completed, v.Failed, v.Data)
		}
	case "elect":
		s.Elect(engine.Options{DeclaredOnly: name == "declared-only"})
		s.write("wait 0s")
	default:
		s.write(command)
	}
}

func (s *script) write(command string) {
	before := s.State().Revision
	s.Engine.ForgetOldKeys(s.Now)
	out := s.Do(command)
	for s.Engine.HasBacklog(s.Now) {
		s.Engine.WorkOnBacklog(s.Now)
	}
	s.Commit()
	st := s.State()
	if violations := audit.Check(st); len(violations) > 0 {
		s.T.Fatalf("%s: %+v", command, violations)
	}
	if out != nil && out.Refusal != nil {
		s.printf("%d %s: %s", out.Refusal.Status, out.Refusal.Code, out.Refusal.Detail)
		s.printReasons(out.Refusal.Reasons)
	} else if out != nil {
		result := out.Result(s.T.Context(), st)
		for _, warning := range result.Warnings {
			s.printf("warning: %s", warning)
		}
		if st.Revision == before {
			s.printf("no new revision")
			s.printEvents(result.Events)
		}
	}
	for r := range st.RevisionsAfter(before) {
		if out != nil && r.Number != out.Revision {
			s.printf("in a later revision:")
		}
		s.printEvents(view.Revision(r, view.Filter{}).Events)
	}
}

func placementText(p *api.Placement) string {
	text := fmt.Sprintf("%s/%d %s #%d", p.Workload, p.Replica, p.Host, p.ID)
	if p.Version != 0 {
		text += fmt.Sprintf(" v%d@%d", p.Version, p.SpecRevision)
	}
	if p.Health != "" {
		text += " " + string(p.Health)
	}
	if p.AutoPorts != nil {
		text += " " + strings.TrimPrefix(fmt.Sprint(p.AutoPorts), "map")
	}
	if p.Devices != nil {
		text += " " + strings.TrimPrefix(fmt.Sprint(p.Devices), "map")
	}
	return text
}

func stopText(p *api.Placement) string {
	if p.StopBy.IsZero() {
		return ""
	}
	return ", stopping until " + p.StopBy.Format(time.TimeOnly)
}

// printList prints what a host's hook would be given.
func (s *script) printList(st *state.State, host string) {
	v, filter := view.Of(st), view.Filter{Host: host}
	for _, p := range slices.Concat(slices.Collect(v.Placements(filter, false)), v.Stopping(filter), v.Waiting(filter)) {
		s.printf("%s", strings.TrimSpace(fmt.Sprintf("%s: %s%s %v %s %s %s", p.State, placementText(&p), stopText(&p), p.Ports, p.Data, p.Address, p.StopIfCutOff)))
	}
}

func (s *script) printEvents(events []api.Event) {
	for _, e := range events {
		why := strings.TrimSuffix(string(e.Reason)+": "+e.Message, ": ")
		switch e.Type {
		case api.EventMoved:
			if e.Placement.State != api.PlacementActive {
				e.Type += api.EventType(" " + e.Placement.State)
			}
			s.printf("%s %s from %s #%d%s (%s)", e.Type, placementText(e.Placement), e.From.Host, e.From.ID, stopText(e.From), why)
		case api.EventStopped, api.EventRunEnded:
			s.printf("%s %s (%s)", e.Type, placementText(e.Placement), why)
		case api.EventPlaced, api.EventRemoved:
			if e.Placement.State == api.PlacementStarting || e.Placement.State == api.PlacementWaiting {
				e.Type += api.EventType(" " + e.Placement.State)
			}
			s.printf("%s %s%s (%s)", e.Type, placementText(e.Placement), stopText(e.Placement), why)
		case api.EventPlacementChanged:
			s.printf("%s is %s (%s)", placementText(e.Placement), e.Placement.State, why)
		case api.EventWorkloadChanged:
			if e.Message != "" {
				s.printf("%s (%s)", e.Workload.Name, why)
			}
		case api.EventHostChanged:
			if e.Reason == api.CauseHeld {
				s.printf("%s (%s)", e.Host.Name, why)
			}
		case api.EventHostDeleted:
			s.printf("deleted %s", e.Host.Name)
		case api.EventTeamDeleted:
			s.printf("deleted the team %s", e.Team.Name)
		case api.EventWorkloadDeleted:
			s.printf("deleted %s", e.Workload.Name)
		}
	}
}

func (s *script) printReasons(reasons []api.Reason) {
	for _, r := range reasons {
		s.printf("%s: %s", r.Code, r.Message)
	}
}

func (s *script) printHost(h api.Host) {
	s.printf("%s, %s: labels %v, requireAny %v, taints %v, resources %v", h.Status.State, h.Availability, h.Labels, h.RequireAny, h.Taints, h.Resources)
	for _, part := range h.Status.Overridden {
		s.printf("overridden %s", part)
	}
	for _, b := range h.Status.Blockers {
		s.printf("%s: %s", b.Code, b.Message)
		s.printReasons(b.Reasons)
	}
}

func (s *script) printWorkload(w api.Workload) {
	var placed []string
	for p := range slices.Values(w.Status.Placements) {
		placed = append(placed, placementText(&p))
	}
	s.printf("%d pending; placed %v", w.Status.Pending, strings.Join(placed, ", "))
	for _, p := range w.Status.Placements {
		if p.WaitsFor != "" {
			s.printf("#%d waits: %s", p.ID, p.WaitsFor)
		}
	}
	if r := w.Status.Rollout; r != nil {
		s.printf("%s", strings.TrimSuffix(fmt.Sprintf("%s, target %d, %d updated, %d serving: %s", r.State, r.Target, r.Updated, w.Status.Serving, r.Message), ": "))
	}
	if w.Job != nil {
		s.printf("%d done, %d failed: %+v", w.Status.Done, w.Status.Failed, w.Status.Failures)
	}
	for _, b := range w.Status.Backoffs {
		s.printf("backed off %s until %s", b.Host, b.Until.Format(time.TimeOnly))
	}
	if s.printReasons(w.Status.Reasons); w.Data != nil {
		s.printf("data %s", w.Data)
	}
}

func (s *script) printVerdicts(verdicts []api.Verdict) {
	for _, v := range verdicts {
		if v.Fits {
			s.printf("%d. %s %s", v.Rank, v.Host, strings.Replace(fmt.Sprintf("%+v", *v.Score), " Waste:0", "", 1))
		}
		for _, f := range v.Failures {
			s.printf("%s: %s", f.Code, f.Message)
		}
	}
}
