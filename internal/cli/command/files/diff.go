package files

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth/berth/api"
	"github.com/berth/berth/client"
	"github.com/berth/berth/internal/cli/compare"
	"github.com/berth/berth/internal/cli/fileflags"
	"github.com/berth/berth/internal/cli/render"
	"github.com/berth/berth/internal/cli/session"
)

// difference is the answer of diff.
type difference struct {
	Changes []objectChange `json:"changes"`
	Events  []api.Event    `json:"events"`
	// Stranded has the placed replicas that would be left with no host.
	Stranded []api.Placement `json:"stranded"`
	Pending  []*api.Workload `json:"pending"`
	Warnings []string        `json:"warnings"`
}

func diffCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff -f PATH",
		Short: "Show what applying files would change",
		Long: `Show the fields that applying files would change, and the replicas that would be placed, move, be
preempted or be stranded. It changes nothing, so a reviewer's token is enough. The exit code is 1 if
anything differs, and 0 if nothing does.`,
		Example: "  berth diff -f nodes.yaml\n  berth diff -f shop/ --stack shop --prune",
		Args:    fileflags.NoArgs,
	}
	f := fileflags.AddForApply(cmd)
	force := cmd.Flags().Bool("force", false, "compare even if the files are empty, or take another stack's objects")
	return session.Online(cmd, session.LongTimeout, func(s *session.Session, _ []string) error {
		apply, err := f.Request(cmd)
		if err != nil {
			return err
		}
		d, err := computeDiff(s, &apply, *force)
		if err != nil {
			return err
		}
		s.ErrOut.Warn(d.Warnings...)
		if err := s.Show(d, func() { showDifference(s, d) }); err != nil || len(d.Changes) == 0 {
			return err
		}
		return session.ErrNegative
	})
}

// computeDiff makes a dry run. It tries without force first, so that it fails where apply would, except that
// stranded replicas are shown and not refused.
func computeDiff(s *session.Session, apply *api.Apply, force bool) (*difference, error) {
	defer s.Progress.Begin("comparing %s", fileflags.Summary(apply))()
	before, err := currentObjects(s, apply)
	if err != nil {
		return nil, err
	}
	d := &difference{Stranded: []api.Placement{}}
	result, err := s.Client.Apply(s.Cmd.Context(), *apply, client.DryRun())
	if refusal, ok := errors.AsType[*api.Problem](err); ok && (force || refusal.Code == api.CodeWouldStrand) {
		d.Stranded = append(d.Stranded, refusal.Stranded...)
		result, err = s.Client.Apply(s.Cmd.Context(), *apply, client.DryRun(), client.Force())
	}
	if err != nil {
		return nil, err
	}
	d.Changes, d.Events = before.changesBy(result.Events), result.Events
	d.Pending, d.Warnings = pendingIn(result.Events), result.Warnings
	d.hideSecrets()
	return d, nil
}

// hideSecrets hides the environment wherever -o json would print it, since a diff often ends up in a review or a log.
func (d *difference) hideSecrets() {
	for i := range d.Stranded {
		d.Stranded[i].Data = compare.WithoutSecrets(d.Stranded[i].Data)
	}
	for _, e := range d.Events {
		for _, p := range []*api.Placement{e.Placement, e.From} {
			if p != nil {
				p.Data = compare.WithoutSecrets(p.Data)
			}
		}
		if e.Workload != nil { // Pending points to these too
			e.Workload.Data = compare.WithoutSecrets(e.Workload.Data)
		}
	}
}

func showDifference(s *session.Session, d *difference) {
	if len(d.Changes) == 0 {
		s.ErrOut.Line("No differences.")
		return
	}
	for _, c := range d.Changes {
		printChange(s.Out, &c, "would be ")
		printChangedFields(s.Out, &c)
	}
	stranded := map[uint64]bool{}
	for _, p := range d.Stranded {
		stranded[p.ID] = true
	}
	for _, e := range effects(d.Events) {
		switch {
		case e.Placement == nil:
			s.Out.Line("%s", predictedHold(e.Host))
		case stranded[e.Placement.ID]:
			s.Out.Colored(render.Bad, "%s", predictedEvent(&e, true))
		default:
			s.Out.Colored(render.Caution.When(e.Reason == api.CausePreempted), "%s", predictedEvent(&e, false))
		}
	}
	for _, w := range d.Pending {
		if total := w.Status.Placed + w.Status.Pending; total > 0 {
			s.Out.Colored(render.Caution, "%s would have %d of %s pending", render.WorkloadName(w), w.Status.Pending, render.Count(total, "replica"))
		} else {
			s.Out.Colored(render.Caution, "%s would have no host that admits it", render.WorkloadName(w))
		}
	}
	if len(d.Stranded) > 0 {
		s.ErrOut.Line("'berth apply' refuses to strand replicas. Make room first, or add --force to leave them pending.")
	}
}

func predictedHold(h *api.Host) string {
	if h.Status.HeldFor == "" {
		return "host " + h.Name + " would no longer be held"
	}
	return "host " + h.Name + " would be held for " + h.Status.HeldFor
}

// presentTense rewords the message of a preemption that has not happened.
var presentTense = strings.NewReplacer(" took ", " takes ", " preempted ", " preempts ")

// predictedEvent words a dry run's event. It leaves out placement ids, since the real run may issue others.
func predictedEvent(e *api.Event, stranded bool) string {
	var what string
	p := e.Placement
	switch {
	case stranded:
		what = "be stranded, leaving " + p.Host
	case !render.Known(e):
		what = fmt.Sprintf("get the event %s, on %s", e.Type, p.Host)
	case e.Type == api.EventPlaced:
		what = "be placed on " + p.Host
	case e.Type == api.EventMoved && e.Reason == api.CausePreempted:
		what = fmt.Sprintf("be preempted, and move from %s to %s", e.From.Host, p.Host)
	case e.Type == api.EventRemoved && e.Reason == api.CausePreempted:
		what = "be preempted, and be left pending"
	case e.Type == api.EventMoved:
		what = fmt.Sprintf("move from %s to %s", e.From.Host, p.Host)
	case e.Type == api.EventRemoved:
		what = "be removed from " + p.Host
	default:
		what = fmt.Sprintf("stay on %s, %s", p.Host, p.State)
	}
	if p.State == api.PlacementWaiting && (e.Type == api.EventPlaced || e.Type == api.EventMoved) {
		what += ", and wait for another to stop"
	}
	switch {
	// A dry run's version has a number that the real run may not get.
	case e.Reason == api.CauseRollout && strings.HasPrefix(e.Message, "it takes version"):
		what += ": it takes the new version"
	case e.Reason == api.CausePreempted && e.Message != "":
		what += ": " + presentTense.Replace(e.Message)
	case e.Message != "":
		what += ": " + e.Message
	}
	return render.ReplicaName(p) + " would " + what
}
