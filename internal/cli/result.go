package cli

import "github.com/berth/berth/api"

// showResult prints what a write changed.
func (s *session) showResult(result *api.Result, err error) error {
	if err != nil {
		return err
	}
	s.errOut.warn(result.Warnings...)
	return s.show(result, func() {
		if len(result.Events) == 0 {
			s.out.line("Nothing changed.")
		}
		for i := range result.Events {
			s.out.event(&result.Events[i])
		}
		if w := result.Workload; w != nil && len(w.Status.Reasons) > 0 {
			s.out.standing(w)
		}
		s.remindOfDryRun()
	})
}

func (s *session) remindOfDryRun() {
	if s.dryRun {
		s.errOut.line("This was a dry run. Leave out --dry-run to do it.")
	}
}
