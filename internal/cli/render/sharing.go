package render

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/berth/berth/api"
)

const (
	// maxInLine keeps a list of hosts or domains to a line, unless the output is wide.
	maxInLine = 10
	// maxPreemptionsExplained bounds the lines about single victims. A workload's moves have the rest.
	maxPreemptionsExplained = 5
)

// Some joins items with commas. Unless all are wanted, it gives the first few and a count of the rest.
func Some(items []string, all bool) string {
	if more := len(items) - maxInLine; more > 0 && !all {
		return fmt.Sprintf("%s, and %d more", strings.Join(items[:maxInLine], ", "), more)
	}
	return strings.Join(items, ", ")
}

// Group writes a workload's group, as in "train (3 workloads)", or "" if it has none.
func Group(w *api.Workload) string {
	if w.Group == nil {
		return ""
	}
	return w.Group.Name + " (" + Count(w.Group.Size, "workload") + ")"
}

// DomainLines counts a workload's replicas in the domains of each label that it is spread by, as in "zone: a=2, b=0".
func DomainLines(w *api.Workload, wide bool) (lines []string) {
	for _, label := range slices.Sorted(maps.Keys(w.Status.Domains)) {
		if counts := w.Status.Domains[label]; len(counts) > 0 {
			lines = append(lines, label+": "+Some(Pairs(counts), wide))
		}
	}
	return lines
}

// HoldLine says which hosts a workload holds.
func HoldLine(workload string, hosts []string, wide bool) string {
	return fmt.Sprintf("%s holds %s: no new work of lower priority goes there until it is placed", workload, Some(hosts, wide))
}

// PreemptionLines says, for the first few, who took the room of a workload's replicas. It leaves out a replica that has
// been placed or has moved since, because the preemption no longer explains where that one is.
func PreemptionLines(w *api.Workload, moves []api.Move) (lines []string) {
	placed, last := map[int]bool{}, map[int]*api.Move{}
	current := map[uint64]bool{}
	for _, p := range w.Status.Placements {
		placed[p.Replica], current[p.ID] = true, true
	}
	for i, m := range moves {
		if m.Placement != nil {
			last[m.Placement.Replica] = &moves[i]
		}
	}
	for _, replica := range slices.Sorted(maps.Keys(last)) {
		m := last[replica]

		if m.Reason == api.CausePreempted && (current[m.Placement.ID] || !placed[replica] && w.Status.Pending > 0) {
			lines = append(lines, withMessage(ReplicaName(m.Placement)+" was preempted at "+Timestamp(m.Time), m.Message))
		}
	}
	if more := len(lines) - maxPreemptionsExplained; more > 0 {
		return append(lines[:maxPreemptionsExplained], fmt.Sprintf("and %d more", more))
	}
	return lines
}
