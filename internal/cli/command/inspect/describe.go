package inspect

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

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
		Use:               "describe host|workload|placement NAME",
		Short:             "Show all about one host, workload or placement",
		Example:           "  berth describe host web-a1\n  berth describe workload web\n  berth describe placement 17",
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
		t.Field("Stack", h.Stack)
		t.Field("Revision", render.Number(h.Revision))
		t.Field("Labels", labelsWithSources(h)...)
		t.Field("Facts", render.Pairs(h.Status.Facts)...)
		t.Field("Admits only", strings.Join(h.RequireAny, " or "))
		t.Field("Taints", h.Taints...)
		t.Field("Used", resources...)
		t.Field("Overridden", h.Status.Overridden...)
		t.End()
		printPlacementsSection(s.Out, placements.Items)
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

func labelsWithSources(h *api.Host) (lines []string) {
	for _, key := range slices.Sorted(maps.Keys(h.Labels)) {
		source := "reported"
		if h.Status.Edits[key] != nil {
			source = "edited"
		} else if h.Status.Declared.Labels != nil {
			source = "declared"
		}
		lines = append(lines, fmt.Sprintf("%s=%s (%s)", key, h.Labels[key], source))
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
	w, err := s.Client.Workload(s.Cmd.Context(), name, s.Options...)
	if err != nil {
		return err
	}
	return s.Show(w, func() {
		t := s.Out.Table("")
		t.Field("Name", w.Name)
		t.ColoredField("Replicas", render.Caution.When(w.Status.Pending > 0), fmt.Sprintf("%s (%d placed, %d pending)", render.Replicas(w), w.Status.Placed, w.Status.Pending))
		t.Field("Stack", w.Stack)
		t.Field("Revision", render.Number(w.Revision))
		t.Field("Labels", render.Pairs(w.Labels)...)
		t.Field("Resources", render.Pairs(w.Resources)...)
		if len(w.Ports) > 0 {
			t.Field("Ports", render.CommaList(w.Ports))
		}
		t.Field("Max per", render.Pairs(w.MaxPer)...)
		t.Field("Rules", render.RuleTexts(w)...)
		t.Field("Tolerations", w.Tolerations...)
		t.Field("Spread by", strings.Join(w.SpreadBy, ", "))
		t.Field("Strategy", string(cmp.Or(w.Strategy, api.StrategySpread)))
		t.Field("Priority", strconv.Itoa(w.Priority))
		t.Field("Move after", w.MoveAfter)
		t.Field("Handover", w.Handover)
		t.Field("TTL", w.TTL)
		t.Field("Backed off", backoffs(w)...)
		t.Field("Data", string(w.Data))
		t.End()
		printPlacementsSection(s.Out, w.Status.Placements)
		if len(w.Status.Reasons) > 0 {
			s.Out.Line("")
			s.Out.WorkloadSummary(w)
		}
	})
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
	return s.Show(p, func() {
		t := s.Out.Table("")
		t.Field("ID", render.Number(p.ID))
		t.Field("Replica", render.ReplicaName(p))
		t.Field("Host", p.Host)
		t.ColoredField("State", render.PlacementColor(p), string(p.State))
		t.Field("Since", render.Timestamp(p.Since))
		t.Field("Ports", render.CommaList(p.Ports))
		t.Field("Spec revision", render.Number(p.SpecRevision))
		t.Field("Data", string(p.Data))
		t.End()
	})
}
