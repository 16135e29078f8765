package cli

import (
	"cmp"
	"slices"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/manifest"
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
		Args: onlyFiles,
	}
	files := addFileFlags(cmd).addHostFlags(cmd)
	return offline(cmd, dataFormats, func(s *session, _ []string) error {
		apply, err := files.read(cmd)
		if err != nil {
			return err
		}
		if declaresNothing(&apply) {
			s.errOut.warn(errNothingDeclared.Error())
		}
		defer s.progress.begin("converting %s", contents(&apply))()
		if s.format == formatJSON {
			return writeJSON(s.out.w, apply)
		}
		for _, o := range objectsOf(&apply) {
			*o.stack = cmp.Or(*o.stack, apply.Stack)
		}
		return manifest.WriteYAML(s.out.w, slices.Concat(documents(apply.Hosts), documents(apply.Workloads))...)
	})
}
