package change

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/berth/berth/api"
	"github.com/berth/berth/client"
	"github.com/berth/berth/internal/cli/complete"
	"github.com/berth/berth/internal/cli/fileflags"
	"github.com/berth/berth/internal/cli/render"
	"github.com/berth/berth/internal/cli/session"
	"github.com/berth/berth/internal/cli/usage"
	"github.com/berth/berth/internal/manifest"
)

func placeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "place [NAME]",
		Short: "Place a new workload whole, or say why it does not fit",
		Long: `Place a new workload whole, now, and keep it placed. If it does not all fit, nothing is
placed, the reasons are printed, and the exit code is 1.`,
		Example: `  berth place web --replicas 3 --cpu 500m --memory 256Mi --port 80 --host 'zone in (a,b)'
  berth place db --replicas 3 --label app=db --max-per zone=1 --prefer disk=ssd
  berth place logs --per-host --tolerate '*'
  berth place api --replicas 3 --auto-port http --order start-first --max-unavailable 0
  berth place migrate --job --retries 2
  berth place urgent --team ml --priority 10 --when-full preempt --cpu 4 --dry-run
  berth place -f job.yaml --dry-run`,
		Args: usage.Args(0, 1),
	}
	f := newWorkloadFlags()
	cmd.Flags().SortFlags = false
	cmd.Flags().AddFlagSet(f.set)
	complete.Flag(cmd, "strategy", complete.OneOf(api.StrategySpread, api.StrategyPack, api.StrategyTight))
	complete.Flag(cmd, "when-full", complete.OneOf(api.WhenFullWait, api.WhenFullHold, api.WhenFullPreempt))
	complete.Flag(cmd, "order", complete.OneOf(api.OrderStopFirst, api.OrderStartFirst))
	file := cmd.Flags().StringP("file", "f", "", "read the workload from this `file`, or - for stdin, in place of the flags above")
	return session.Forcible(cmd, session.DefaultTimeout, func(s *session.Session, args []string) (err error) {
		var w api.Workload
		if *file == "" {
			w, err = f.workload()
		} else if given := f.firstGiven(); given != "" {
			err = usage.Errorf(cmd, "--%s cannot be given with --file; put it in the file", given)
		} else {
			w, err = readOneWorkload(s, *file)
		}
		if err != nil {
			return err
		}
		if len(args) > 0 {
			w.Name = args[0]
		}
		return requestPlacement(s, w)
	})
}

func requestPlacement(s *session.Session, w api.Workload) error {
	result, err := s.Client.Place(s.Cmd.Context(), w, s.Options...)
	if problem, ok := errors.AsType[*api.Problem](err); ok && problem.Code == api.CodeNoFit && s.Format.IsData() {
		return cmp.Or(s.Show(problem, nil), session.ErrNegative)
	}
	if err != nil {
		return err
	}
	s.ErrOut.Warn(result.Warnings...)
	return s.Show(result, func() {
		s.Out.Placements(result.Placements, s.Format == render.Wide)
		if w.WhenFull == api.WhenFullPreempt {
			showVictims(s, result)
		}
		s.RemindOfDryRun()
	})
}

// showVictims prints the replicas that a request preempted. Only a dry run's answer has events, so those of a real run are
// read. The workload is placed by then, so a failure to read them is only a warning.
func showVictims(s *session.Session, result *api.PlaceResult) {
	events := result.Events
	if !s.DryRun {
		for revision, err := range s.Client.Events(s.Cmd.Context(), client.After(result.Revision-1)) {
			if err != nil {
				s.ErrOut.Warn("it is placed, but what it preempted could not be read: " + err.Error())
			} else if revision.Revision == result.Revision {
				events = revision.Events
			}
			break
		}
	}
	for _, e := range events {
		if e.Reason == api.CausePreempted && e.Placement != nil {
			s.Out.Event(&e)
		}
	}
}

func readOneWorkload(s *session.Session, file string) (api.Workload, error) {
	m, err := fileflags.Load(s.Cmd, []string{file}, manifest.Options{AllowUnnamed: true})
	if err != nil {
		return api.Workload{}, err
	}
	if len(m.Workloads) != 1 || len(m.Hosts)+len(m.Teams) > 0 {
		return api.Workload{}, fmt.Errorf("%s has %s; a placement request is one workload", file, fileflags.Summary(&api.Apply{Hosts: m.Hosts, Workloads: m.Workloads, Teams: m.Teams}))
	}
	return m.Workloads[0], nil
}
