package files

import (
	"cmp"
	"slices"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/cli/fileflags"
	"github.com/berth/berth/internal/cli/render"
	"github.com/berth/berth/internal/cli/session"
)

func convertCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "convert -f PATH",
		Short: "Print what files declare, in Berth's own format",
		Long: `Print what files declare, as Berth's own YAML or, with -o json, as the body of /v1/apply.
It needs no server.`,
		Example: `  berth convert -f docker-compose.yml --stack shop --env SCALE=3
  berth convert -f inventory.ini --group-labels > hosts.yaml
  kubectl get nodes -o json | berth convert -f - -o json`,
		Args: fileflags.NoArgs,
	}
	input := fileflags.Add(cmd).AddHostFlags(cmd)
	return session.Offline(cmd, render.DataFormats, func(s *session.Session, _ []string) error {
		apply, err := input.Read(cmd)
		if err != nil {
			return err
		}
		if fileflags.DeclaresNothing(&apply) {
			s.ErrOut.Warn(fileflags.ErrNothingDeclared.Error())
		}
		defer s.Progress.Begin("converting %s", fileflags.Summary(&apply))()
		if s.Format == render.JSON {
			return s.Out.JSON(apply)
		}
		for _, o := range fileflags.Objects(&apply) {
			*o.Stack = cmp.Or(*o.Stack, apply.Stack)
		}
		return s.Out.YAML(slices.Concat(render.Documents(apply.Hosts), render.Documents(apply.Teams), render.Documents(apply.Workloads))...)
	})
}
