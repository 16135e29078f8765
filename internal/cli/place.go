package cli

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/berth/berth/api"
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
  berth place -f job.yaml --dry-run`,
		Args: arguments(0, 1),
	}
	f := newWorkloadFlags()
	cmd.Flags().SortFlags = false
	cmd.Flags().AddFlagSet(f.set)
	completeFlag(cmd, "strategy", oneOf(api.StrategySpread, api.StrategyPack))
	file := cmd.Flags().StringP("file", "f", "", "read the workload from this `file`, or - for stdin, in place of the flags above")
	return writing(cmd, defaultTimeout, func(s *session, args []string) (err error) {
		var w api.Workload
		if *file == "" {
			w, err = f.workload()
		} else if given := f.firstGiven(); given != "" {
			err = usageError(cmd, "--%s cannot be given with --file; put it in the file", given)
		} else {
			w, err = s.readOneWorkload(*file)
		}
		if err != nil {
			return err
		}
		if len(args) > 0 {
			w.Name = args[0]
		}
		return s.place(w)
	})
}

func (s *session) place(w api.Workload) error {
	result, err := s.client.Place(s.cmd.Context(), w, s.options...)
	if problem, ok := errors.AsType[*api.Problem](err); ok && problem.Code == api.CodeNoFit && s.format.isData() {
		return cmp.Or(s.show(problem, nil), errNegative)
	}
	if err != nil {
		return err
	}
	s.errOut.warn(result.Warnings...)
	return s.show(result, func() {
		s.out.placements(result.Placements, s.format == formatWide)
		s.remindOfDryRun()
	})
}

func (s *session) readOneWorkload(file string) (api.Workload, error) {
	m, err := loadFiles(s.cmd, []string{file}, manifest.Options{AllowUnnamed: true})
	if err != nil {
		return api.Workload{}, err
	}
	if len(m.Workloads) != 1 || len(m.Hosts) > 0 {
		return api.Workload{}, fmt.Errorf("%s has %s and %s; a placement request is one workload", file, count(len(m.Workloads), "workload"), count(len(m.Hosts), "host"))
	}
	return m.Workloads[0], nil
}
