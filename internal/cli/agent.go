package cli

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/berth/berth/api"
	"github.com/berth/berth/client"
	"github.com/berth/berth/internal/agent"
	"github.com/berth/berth/internal/spec"
)

func agentCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "agent",
		Short: "Register this machine as a host, and send its heartbeats",
		Long: `Register this machine as a host, and send its heartbeats.

The agent detects the name, CPU, memory, operating system and architecture. It keeps trying
through any outage. What an operator declares for the host overrides what the agent reports.`,
		Example: `  berth agent --server s1:7420,s2:7420,s3:7420 --label zone=a --label disk=ssd
  berth agent --config /etc/berth/agent/agent.yaml
  berth agent --name ci-1 --require-any ci=true
  berth agent --resource gpu=2 --taint dedicated=gpu:NoSchedule`,
		Args: arguments(0, 0),
	}
	var f agentFlags
	configFlag(cmd)
	addWithVariables(cmd, func(flags *pflag.FlagSet) {
		flags.StringVar(&f.name, "name", "", "the host's name (default: this machine's hostname)")
		flags.StringArrayVar(&f.labels, "label", nil, "a label, as `KEY=VALUE`; repeat for more")
		flags.StringArrayVar(&f.report.RequireAny, "require-any", nil, "admit only workloads with this `KEY[=VALUE]` label; repeat for alternatives")
		flags.StringArrayVar(&f.report.Taints, "taint", nil, "a taint, as `KEY[=VALUE]:EFFECT`; repeat for more")
		flags.StringArrayVar(&f.resources, "resource", nil, "a resource, as `NAME=AMOUNT`; cpu and memory replace the detected ones")
		flags.StringVar(&f.stateDir, "state-dir", "", "`directory` that keeps this machine's identity (default: berth/agent in the user's config directory)")
	})
	connection, newLogger := connectionFlags(cmd, client.DefaultTimeout), logLevelFlag(cmd, "info")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		a := new(agent.Agent)
		if a.Logger, err = newLogger(); err != nil {
			return err
		}
		if a.Client, err = connection.client(); err != nil {
			return err
		}
		if err := f.resolve(cmd); err != nil {
			return err
		}
		instance, err := agent.OpenInstance(f.stateDir, f.name)
		if err != nil {
			return err
		}
		defer instance.Close()
		f.report.Instance = instance.ID
		a.Name, a.Report = f.name, f.report
		return a.Run(cmd.Context())
	}
	return cmd
}

type agentFlags struct {
	name, stateDir    string
	labels, resources []string
	report            api.Report
}

// resolve fills in the defaults and checks the report, so that a mistake shows without a server.
func (f *agentFlags) resolve(cmd *cobra.Command) (err error) {
	if f.name == "" {
		if f.name, err = os.Hostname(); err != nil {
			return fmt.Errorf("find the hostname (or give --name): %w", err)
		}
	}
	if err := spec.CheckName(f.name); err != nil {
		return fmt.Errorf("--name: %w", err)
	}
	if f.stateDir == "" {
		config, err := os.UserConfigDir()
		if err != nil {
			return fmt.Errorf("give --state-dir: %w", err)
		}
		f.stateDir = filepath.Join(config, "berth", "agent")
	}
	if f.report.Labels, err = parsePairs[string]("--label", f.labels); err != nil {
		return err
	}
	if f.report.Resources, err = parsePairs[api.Quantity]("--resource", f.resources); err != nil {
		return err
	}
	if err := agent.Detect(cmd.Context(), &f.report); err != nil {
		return err
	}
	_, err = spec.ParseReport(f.name, &f.report)
	return err
}
