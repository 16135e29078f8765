package release

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/cli/await"
	"github.com/berth/berth/internal/cli/compare"
	"github.com/berth/berth/internal/cli/render"
	"github.com/berth/berth/internal/cli/session"
)

func historyCommand() *cobra.Command {
	return session.Reading(onOneWorkload(&cobra.Command{
		Use:     "history WORKLOAD",
		Short:   "List a workload's last ten versions, and what each one changed",
		Example: "  berth rollout history web",
	}), session.OnWorkload(func(s *session.Session, args []string) error {
		list, err := s.Client.Versions(s.Cmd.Context(), args[0], s.Options...)
		if err != nil {
			return err
		}
		if len(list.Items) == 0 {
			return await.NoRollout(args[0])
		}
		return s.Show(list, func() { printVersions(s.Out, list.Items) })
	}))
}

func printVersions(p render.Printer, versions []api.Version) {
	var previous *api.Version
	for i := range versions {
		v := &versions[i]
		notes := []string{"declared " + render.Timestamp(v.Time)}
		if v.Completed {
			notes = append(notes, "completed")
		}
		if v.Failed {
			notes = append(notes, "failed")
		}
		if v.Placed > 0 {
			notes = append(notes, fmt.Sprintf("on %s now", render.Count(v.Placed, "replica")))
		}
		p.Colored(render.Caution.When(v.Failed), "version %d: %s", v.Version, strings.Join(notes, ", "))
		change := compare.Versions(previous, v)
		if change.Print(p); previous != nil && change.IsEmpty() {
			p.Line("  (the same as version %d)", previous.Version)
		}
		previous = v
	}
}
