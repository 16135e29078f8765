package inspect

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth/berth/api"
	"github.com/berth/berth/client"
	"github.com/berth/berth/internal/cli/complete"
	"github.com/berth/berth/internal/cli/kind"
	"github.com/berth/berth/internal/cli/render"
	"github.com/berth/berth/internal/cli/session"
	"github.com/berth/berth/internal/cli/usage"
)

func describeCommand() *cobra.Command {
	return session.Reading(&cobra.Command{
		Use:               "describe host|workload|placement|team NAME",
		Short:             "Show all about one host, workload, placement or team",
		Example:           "  berth describe host web-a1\n  berth describe workload web\n  berth describe placement 17\n  berth describe team ml",
		Args:              usage.Args(2, 2),
		ValidArgsFunction: complete.Kind("", complete.First),
	}, func(s *session.Session, args []string) error {
		switch k, err := kind.Parse(args[0]); {
		case err != nil:
			return err
		case k == kind.Host:
			return describeHost(s, args[1])
		case k == kind.Workload:
			return describeWorkload(s, args[1])
		case k == kind.Team:
			return describeTeam(s, args[1])
		default:
			return describePlacement(s, args[1])
		}
	})
}

func describeHost(s *session.Session, name string) error {
	h, err := s.Client.Host(s.Cmd.Context(), name, s.Options...)
	if err != nil {
		return err
	}
	placements, err := s.Client.Placements(s.Cmd.Context(), append(s.Options, client.OnHost(name))...)
	if err != nil {
		return err
	}
	return s.Show(h, func() {
		state := string(h.Status.State) + " since " + render.Timestamp(h.Status.Since)
		if h.Agentless {
			state = string(h.Status.State) + " (agentless)"
		}
		var resources []string
		for _, resource := range slices.Sorted(maps.Keys(h.Resources)) {
			resources = append(resources, resource+" "+render.UsedOf(h, resource))
		}
		t := s.Out.Table("")
		t.Field("Name", h.Name)
		t.ColoredField("State", render.HostColor(h), state)
		t.Field("Availability", string(h.Availability))
		t.Field("Drain deadline", timeOrNothing(h.Status.DrainDeadline))
		if n := h.Status.Staying; n > 0 {
			t.Field("Staying", render.Count(n, "placement")+" with stayOnDrain")
		}
		if holder := h.Status.HeldFor; holder != "" {
			t.ColoredField("Held for", render.Caution, holder+"; until that is placed, the host takes no new work of lower priority")
		}
		t.Field("Address", h.Address)
		for _, clone := range h.Status.Clones {
			t.ColoredField("Clone", render.Caution, strings.TrimSpace(clone.Address+" has a copy of its state directory, and was refused at "+render.Timestamp(clone.Seen)))
		}
		t.Field("Stack", h.Stack)
		t.Field("Revision", render.Number(h.Revision))
		t.Field("Labels", labelsWithSources(h)...)
		t.Field("Removed labels", h.RemoveLabels...)
		t.Field("Merge", render.Flag(h.Merge))
		t.Field("Facts", render.Pairs(h.Status.Facts)...)
		t.Field("Admits only", strings.Join(h.RequireAny, " or "))
		t.Field("Taints", taintsWithSources(h)...)
		t.Field("Used", resources...)
		t.Field("Cards", render.CardsInUse(h, everyItem(placements))...)
		if len(h.ReservedPorts) > 0 {
			t.Field("Reserved ports", render.CommaList(h.ReservedPorts))
		}
		t.Field("Overridden", h.Status.Overridden...)
		t.End()
		printPlacementsSection(s.Out, everyItem(placements))
		blockers := render.BlockerLines(h)
		if len(blockers) > 0 {
			s.Out.Line("")
			s.Out.Colored(render.Caution, "The drain is waiting:")
		}
		for _, line := range blockers {
			s.Out.Line("%s", line)
		}
	})
}

func timeOrNothing(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return render.Timestamp(t)
}

func labelsWithSources(h *api.Host) (lines []string) {
	for _, key := range slices.Sorted(maps.Keys(h.Labels)) {
		source := "reported"
		if h.Status.Edits[key] != nil {
			source = "edited"
		} else if _, declared := h.Status.Declared.Labels[key]; declared {
			source = "declared"
		}
		lines = append(lines, fmt.Sprintf("%s=%s (%s)", key, h.Labels[key], source))
	}
	return lines
}

// taintsWithSources names the sources only on a merged host, since on any other they all have the same.
func taintsWithSources(h *api.Host) (lines []string) {
	if !h.Merge {
		return h.Taints
	}
	for _, taint := range h.Taints {
		source := "reported"
		if slices.Contains(h.Status.Declared.Taints, taint) {
			source = "declared"
		}
		lines = append(lines, taint+" ("+source+")")
	}
	return lines
}

func printPlacementsSection(p render.Printer, placements []api.Placement) {
	if len(placements) > 0 {
		p.Line("")
		p.Placements(placements, true)
	}
}

func describeWorkload(s *session.Session, name string) error {
	w, err := s.Workload(s.Cmd.Context(), name, s.Options...)
	if err != nil {
		return err
	}
	return s.Show(w, func() {
		wide := s.Format == render.Wide
		t := s.Out.Table("")
		t.Field("Name", render.WorkloadName(w))
		if w.DisplayName != "" {
			t.Field("API name", w.Name)
		}
		t.Field("Team", w.Team)
		t.Field("Group", render.Group(w))
		t.ColoredField("Replicas", render.Caution.When(w.Status.Pending+w.Status.Failed > 0), replicaCounts(w))
		if r := w.Status.Rollout; r != nil {
			t.ColoredField("Rollout", render.RolloutColor(r), render.RolloutSummary(w))
		}
		t.Field("Ended", timeOrNothing(w.Status.Ended))
		t.Field("Failures", jobFailures(w)...)
		t.Field("Stack", w.Stack)
		t.Field("Revision", render.Number(w.Revision))
		t.Field("Labels", render.Pairs(w.Labels)...)
		t.Field("Resources", render.Pairs(w.Resources)...)
		if len(w.Ports)+len(w.AutoPorts) > 0 {
			t.Field("Ports", render.WorkloadPorts(w))
		}
		t.Field("Max per", render.Pairs(w.MaxPer)...)
		t.Field("Max skew", render.Pairs(w.MaxSkew)...)
		t.Field("Rules", render.RuleTexts(w)...)
		t.Field("Tolerations", w.Tolerations...)
		t.Field("Spread by", strings.Join(w.SpreadBy, ", "))
		t.Field("Replicas by", render.DomainLines(w, wide)...)
		t.Field("Strategy", string(cmp.Or(w.Strategy, api.StrategySpread)))
		t.Field("Priority", strconv.Itoa(w.Priority))
		t.Field("When full", string(w.WhenFull))
		t.Field("Holds", render.Some(w.Status.Holds, wide))
		t.Field("Stay on drain", render.Flag(w.StayOnDrain))
		t.Field("Fixed", render.Flag(w.Fixed))
		t.Field("Found on", w.FoundOn)
		t.Field("Move after", w.MoveAfter)
		t.Field("Handover", w.Handover)
		t.Field("Update", strings.Join(render.UpdateSettings(w.Update), " "))
		t.Field("Max unavailable", render.Optional(w.MaxUnavailable))
		t.Field("Stop timeout", w.StopTimeout)
		t.Field("Stop if cut off", w.StopIfCutOff)
		t.Field("Job", strings.Join(render.JobSettings(w.Job), " "))
		t.Field("TTL", w.TTL)
		t.Field("Backed off", backoffs(w)...)
		t.Field("Data", string(w.Data))
		t.End()
		printPlacementsSection(s.Out, slices.Concat(w.Status.Placements, w.Status.Stopping))
		printWaits(s.Out, w)
		if len(w.Status.Reasons) > 0 {
			s.Out.Line("")
			s.Out.WorkloadSummary(w)
		}
	})
}

func replicaCounts(w *api.Workload) string {
	counts := fmt.Sprintf("%d placed, %d pending", w.Status.Placed, w.Status.Pending)
	if w.Job != nil {
		counts += fmt.Sprintf(", %d done, %d failed", w.Status.Done, w.Status.Failed)
	} else if w.Status.Serving > 0 || w.Update != nil || w.MaxUnavailable != nil {
		counts += fmt.Sprintf(", %d serving", w.Status.Serving)
	}
	return render.Replicas(w) + " (" + counts + ")"
}

func jobFailures(w *api.Workload) (lines []string) {
	for _, f := range w.Status.Failures {
		lines = append(lines, render.JobFailure(render.WorkloadName(w), f))
	}
	return lines
}

func printWaits(p render.Printer, w *api.Workload) {
	first := true
	for _, placement := range w.Status.Placements {
		if placement.WaitsFor == "" {
			continue
		}
		if first {
			p.Line("")
		}
		first = false
		p.Line("%s is waiting to start: %s", render.ReplicaName(&placement), placement.WaitsFor)
	}
}

// waitsFor returns what a placement waits for, which only its workload's status says.
func waitsFor(s *session.Session, p *api.Placement) (string, error) {
	if p.State != api.PlacementWaiting {
		return "", nil
	}
	w, err := s.Client.Workload(s.Cmd.Context(), p.Workload, s.Options...)
	if err != nil {
		return "", err
	}
	for _, listed := range w.Status.Placements {
		if listed.ID == p.ID {
			return listed.WaitsFor, nil
		}
	}
	return "", nil
}

func backoffs(w *api.Workload) (lines []string) {
	for _, b := range w.Status.Backoffs {
		lines = append(lines, fmt.Sprintf("%s until %s, after %s", b.Host, render.Timestamp(b.Until), render.Count(b.Failures, "failure")))
	}
	return lines
}

func describePlacement(s *session.Session, id string) error {
	p, err := s.Placement(s.Cmd.Context(), id, s.Options...)
	if err != nil {
		return err
	}
	if p.WaitsFor, err = waitsFor(s, p); err != nil {
		return err
	}
	return s.Show(p, func() {
		t := s.Out.Table("")
		t.Field("ID", render.Number(p.ID))
		t.Field("Replica", render.ReplicaName(p))
		t.Field("Host", p.Host)
		t.ColoredField("State", render.PlacementColor(p), string(p.State))
		t.Field("Waits because", p.WaitsFor)
		t.Field("Health", string(p.Health))
		t.Field("Message", p.Message)
		t.Field("Since", render.Timestamp(p.Since))
		t.Field("Address", p.Address)
		t.Field("Ports", render.PlacementPorts(p))
		t.Field("Cards", render.Devices(p.Devices)...)
		t.Field("Version", render.Version(p))
		t.Field("Stop if cut off", p.StopIfCutOff)
		t.Field("Spec revision", render.Number(p.SpecRevision))
		t.Field("Data", string(p.Data))
		t.End()
	})
}
