package view

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/berth/berth/api"
)

// mention matches the phrases in which the scheduler's messages name a workload. A bare word will not do, since a
// workload may be named "host".
var mention = regexp.MustCompile(`([A-Za-z0-9][A-Za-z0-9._-]*)(/[0-9]+| is on | holds it )`)

// displayed returns a message with its workloads under their display names, or "" if that changes nothing.
func (v *View) displayed(message string) string {
	var out strings.Builder
	copied := 0
	for _, at := range mention.FindAllStringSubmatchIndex(message, -1) {
		if name := v.displayName(message[at[2]:at[3]]); name != "" {
			out.WriteString(message[copied:at[2]] + name)
			copied = at[3]
		}
	}
	if copied == 0 {
		return ""
	}
	return out.String() + message[copied:]
}

// Display returns a message with the replicas and the rivals that it names under their display names.
func (v *View) Display(message string) string { return cmp.Or(v.displayed(message), message) }

func (v *View) displayName(workload string) string {
	if w := v.st.Workload(workload); w != nil {
		return w.Spec.DisplayName
	}
	return ""
}

// displayedObstacle spares the search where an obstacle cannot be another workload.
func (v *View) displayedObstacle(code api.Obstacle, message string) string {
	if code != api.ObstacleApart && code != api.ObstacleNear && code != api.ObstaclePort {
		return ""
	}
	return v.displayed(message)
}

// DisplayReasons fills in the DisplayMessage of reasons.
func (v *View) DisplayReasons(reasons []api.Reason) {
	for i, r := range reasons {
		reasons[i].DisplayMessage = v.displayedObstacle(r.Code, r.Message)
	}
}

func (v *View) displayVerdicts(verdicts []api.Verdict) {
	for _, verdict := range verdicts {
		for i, f := range verdict.Failures {
			verdict.Failures[i].DisplayMessage = v.displayedObstacle(f.Code, f.Message)
		}
	}
}

func (v *View) displayBlockers(blockers []api.Blocker) {
	for i, b := range blockers {
		blockers[i].DisplayName, blockers[i].DisplayMessage = v.displayName(b.Workload), v.displayed(b.Message)
		v.DisplayReasons(b.Reasons)
	}
}

// displayEvent gives the placements of an event the display name that their workload had.
func displayEvent(e *api.Event, displayName string) {
	if displayName == "" {
		return
	}
	e.Placement.DisplayName = displayName
	if e.From != nil {
		e.From.DisplayName = displayName
	}
	if e.Message == e.Placement.Workload+" was deleted" && e.Reason == api.CauseReleased {
		e.Message = displayName + " was deleted"
	}
}
