package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/berth/berth/api"
	"github.com/berth/berth/client"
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
		Long: `Show the fields that applying files would change, and the replicas that would be placed, move or
be stranded. It changes nothing. The exit code is 1 if anything differs, and 0 if nothing does.`,
		Example: "  berth diff -f nodes.yaml\n  berth diff -f shop/ --stack shop --prune",
		Args:    onlyFiles,
	}
	f := addApplyFlags(cmd)
	force := cmd.Flags().Bool("force", false, "compare even if the files are empty, or take another stack's objects")
	return online(cmd, applyTimeout, func(s *session, _ []string) error {
		apply, err := f.request(cmd)
		if err != nil {
			return err
		}
		d, err := s.diff(&apply, *force)
		if err != nil {
			return err
		}
		s.errOut.warn(d.Warnings...)
		if err := s.show(d, func() { s.showDifference(d) }); err != nil || len(d.Changes) == 0 {
			return err
		}
		return errNegative
	})
}

// diff tries the request unforced first, so that it fails as apply would, except for stranding.
func (s *session) diff(apply *api.Apply, force bool) (*difference, error) {
	defer s.progress.begin("comparing %s", contents(apply))()
	before, err := s.currentObjects(apply)
	if err != nil {
		return nil, err
	}
	d := &difference{Stranded: []api.Placement{}}
	result, err := s.client.Apply(s.cmd.Context(), *apply, client.DryRun())
	if refusal, ok := errors.AsType[*api.Problem](err); ok && (force || refusal.Code == api.CodeWouldStrand) {
		d.Stranded = append(d.Stranded, refusal.Stranded...)
		result, err = s.client.Apply(s.cmd.Context(), *apply, client.DryRun(), client.Force())
	}
	if err != nil {
		return nil, err
	}
	d.Changes, d.Events = before.changesBy(result.Events), result.Events
	d.Pending, d.Warnings = pendingIn(result.Events), result.Warnings
	return d, nil
}

func (s *session) showDifference(d *difference) {
	if len(d.Changes) == 0 {
		s.errOut.line("No differences.")
		return
	}
	for _, c := range d.Changes {
		s.out.change(&c, "would be ")
		s.out.changedFields(&c)
	}
	stranded := map[uint64]bool{}
	for _, p := range d.Stranded {
		stranded[p.ID] = true
	}
	for _, e := range placementEvents(d.Events) {
		s.out.toned(bad.when(stranded[e.Placement.ID]), "%s", forecast(&e, stranded[e.Placement.ID]))
	}
	for _, w := range d.Pending {
		if total := w.Status.Placed + w.Status.Pending; total > 0 {
			s.out.toned(caution, "%s would have %d of %s pending", w.Name, w.Status.Pending, count(total, "replica"))
		} else {
			s.out.toned(caution, "%s would have no host that admits it", w.Name)
		}
	}
	if len(d.Stranded) > 0 {
		s.errOut.line("'berth apply' refuses to strand replicas. Make room first, or add --force to leave them pending.")
	}
}

// forecast leaves out placement ids, since the real run may issue others.
func forecast(e *api.Event, stranded bool) string {
	var what string
	p := e.Placement
	switch {
	case stranded:
		what = "be stranded, leaving " + p.Host
	case e.Type == api.EventPlaced:
		what = "be placed on " + p.Host
	case e.Type == api.EventMoved:
		what = fmt.Sprintf("move from %s to %s", e.From.Host, p.Host)
	case e.Type == api.EventRemoved:
		what = "be removed from " + p.Host
	default:
		what = fmt.Sprintf("stay on %s, %s", p.Host, p.State)
	}
	if e.Message != "" {
		what += ": " + e.Message
	}
	return replicaName(p) + " would " + what
}
