package operate

import (
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/cli/render"
	"github.com/berth/berth/internal/cli/usage"
	"github.com/berth/berth/internal/setup"
)

func initCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Write a CA, a folder for each server and the first admin token",
		Long: `Write a CA, a folder for each server and the first admin token.

Each server's folder has its settings, its certificate and its key, and can be moved whole to its
machine. Keep the rest safe: the CA's key makes servers, and the admin token may do anything.
It needs no server, and replaces no file unless it is told to --renew.`,
		Example: `  berth init --peers s1=10.0.0.1:7420,s2=10.0.0.2:7420,s3=10.0.0.3:7420
  berth init --peers s4=10.0.0.4:7420 --join 10.0.0.1:7420      one more server, with the same CA
  berth init --renew`,
		Args: usage.Args(0, 0),
	}
	var plan setup.Plan
	peers := cmd.Flags().StringSlice("peers", nil, "the servers, as a comma list of `NAME=ADDRESS`")
	cmd.Flags().StringVar(&plan.Dir, "dir", "berth-cluster", "`directory` to write to")
	cmd.Flags().StringSliceVar(&plan.Names, "tls-name", nil, "more `names` or IP addresses for each certificate, such as a load balancer's")
	cmd.Flags().StringSliceVar(&plan.Join, "join", nil, "`addresses` of members of the cluster in --dir, for the --peers to join")
	renew := cmd.Flags().Bool("renew", false, "replace the certificate in each server's folder with one for two more years")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		out := render.NewPrinter(cmd.OutOrStdout())
		if *renew && len(*peers)+len(plan.Names)+len(plan.Join) > 0 {
			return usage.Errorf(cmd, "--renew keeps each certificate's names, and takes only --dir")
		} else if *renew {
			return renewCertificates(out, plan.Dir)
		}
		if plan.Peers, err = usage.ParsePairs[string]("--peers", *peers); err != nil {
			return err
		}
		if err := plan.Write(); err != nil {
			return err
		}
		printNextCommands(out, &plan)
		return nil
	}
	return cmd
}

func renewCertificates(p render.Printer, dir string) error {
	paths, err := setup.Renew(dir)
	if err != nil {
		return err
	}
	for _, path := range paths {
		p.Line("Renewed %s.", path)
	}
	p.Line("Copy each to its server, which takes it up without a restart.")
	return nil
}

func printNextCommands(p render.Printer, plan *setup.Plan) {
	// Join would drop a leading "./", without which a shell looks for admin.env on its PATH.
	path := func(parts ...string) string {
		return setup.ShellWord(filepath.Clean(plan.Dir) + "/" + filepath.Join(parts...))
	}
	p.Line("Wrote %s to %s. Move each folder to its machine, and start it there:", render.Count(len(plan.Peers), "server folder"), plan.Dir)
	p.Line("")
	for _, name := range plan.Servers() {
		p.Line("  berth server --config %s", path(name, setup.ConfigFile))
	}
	if len(plan.Join) > 0 {
		return
	}
	p.Line("")
	p.Line("Then, as the admin:")
	p.Line("")
	p.Line("  . %s", path(setup.AdminEnvFile))
	p.Line("  berth status")
	p.Line("  berth token create h1 --role agent --host h1 --out h1.token")
	p.Line("  berth agent --name h1 --token-file h1.token")
	p.Line("")
	p.Line("Keep %s and %s secret. No server needs either.", path(setup.CAKeyFile), path(setup.AdminTokenFile))
}
