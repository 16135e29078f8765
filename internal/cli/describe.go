package cli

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
)

func describeCommand() *cobra.Command {
	return reading(&cobra.Command{
		Use:               "describe host|workload|placement NAME",
		Short:             "Show all about one host, workload or placement",
		Example:           "  berth describe host web-a1\n  berth describe workload web\n  berth describe placement 17",
		Args:              arguments(2, 2),
		ValidArgsFunction: completeKind("", completeFirst),
	}, func(s *session, args []string) error {
		switch k, err := parseKind(args[0]); {
		case err != nil:
			return err
		case k == hostKind:
			return s.describeHost(args[1])
		case k == workloadKind:
			return s.describeWorkload(args[1])
		default:
			return s.describePlacement(args[1])
		}
	})
}

func (s *session) describeHost(name string) error {
	h, err := s.client.Host(s.cmd.Context(), name, s.options...)
	if err != nil {
		return err
	}
	placements, err := s.client.Placements(s.cmd.Context(), append(s.options, client.OnHost(name))...)
	if err != nil {
		return err
	}
	return s.show(h, func() {
		state := string(h.Status.State) + " since " + timestamp(h.Status.Since)
		if h.Agentless {
			state = string(h.Status.State) + " (agentless)"
		}
		var resources []string
		for _, resource := range slices.Sorted(maps.Keys(h.Resources)) {
			resources = append(resources, resource+" "+usedOf(h, resource))
		}
		t := s.out.table("")
		t.field("Name", h.Name)
		t.tonedField("State", hostTone(h), state)
		t.field("Availability", string(h.Availability))
		t.field("Stack", h.Stack)
		t.field("Revision", number(h.Revision))
		t.field("Labels", labelsWithSources(h)...)
		t.field("Facts", pairs(h.Status.Facts)...)
		t.field("Admits only", strings.Join(h.RequireAny, " or "))
		t.field("Taints", h.Taints...)
		t.field("Used", resources...)
		t.field("Overridden", h.Status.Overridden...)
		t.end()
		s.out.placementsSection(placements.Items)
		blockers := blockerLines(h)
		if len(blockers) > 0 {
			s.out.line("")
			s.out.toned(caution, "The drain is waiting:")
		}
		for _, line := range blockers {
			s.out.line("%s", line)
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

func (p printer) placementsSection(placements []api.Placement) {
	if len(placements) > 0 {
		p.line("")
		p.placements(placements, true)
	}
}

func (s *session) describeWorkload(name string) error {
	w, err := s.client.Workload(s.cmd.Context(), name, s.options...)
	if err != nil {
		return err
	}
	return s.show(w, func() {
		t := s.out.table("")
		t.field("Name", w.Name)
		t.tonedField("Replicas", caution.when(w.Status.Pending > 0), fmt.Sprintf("%s (%d placed, %d pending)", replicas(w), w.Status.Placed, w.Status.Pending))
		t.field("Stack", w.Stack)
		t.field("Revision", number(w.Revision))
		t.field("Labels", pairs(w.Labels)...)
		t.field("Resources", pairs(w.Resources)...)
		if len(w.Ports) > 0 {
			t.field("Ports", commaList(w.Ports))
		}
		t.field("Max per", pairs(w.MaxPer)...)
		t.field("Rules", ruleTexts(w)...)
		t.field("Tolerations", w.Tolerations...)
		t.field("Spread by", strings.Join(w.SpreadBy, ", "))
		t.field("Strategy", string(cmp.Or(w.Strategy, api.StrategySpread)))
		t.field("Priority", strconv.Itoa(w.Priority))
		t.field("Move after", w.MoveAfter)
		t.field("Handover", w.Handover)
		t.field("TTL", w.TTL)
		t.field("Backed off", backoffs(w)...)
		t.field("Data", string(w.Data))
		t.end()
		if s.out.placementsSection(w.Status.Placements); len(w.Status.Reasons) > 0 {
			s.out.line("")
			s.out.standing(w)
		}
	})
}

func backoffs(w *api.Workload) (lines []string) {
	for _, b := range w.Status.Backoffs {
		lines = append(lines, fmt.Sprintf("%s until %s, after %s", b.Host, timestamp(b.Until), count(b.Failures, "failure")))
	}
	return lines
}

func (s *session) describePlacement(id string) error {
	p, err := s.placement(s.cmd.Context(), id, s.options...)
	if err != nil {
		return err
	}
	return s.show(p, func() {
		t := s.out.table("")
		t.field("ID", number(p.ID))
		t.field("Replica", replicaName(p))
		t.field("Host", p.Host)
		t.tonedField("State", placementTone(p), string(p.State))
		t.field("Since", timestamp(p.Since))
		t.field("Ports", commaList(p.Ports))
		t.field("Spec revision", number(p.SpecRevision))
		t.field("Data", string(p.Data))
		t.end()
	})
}
