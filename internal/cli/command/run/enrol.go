package run

import (
	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"

	"github.com/berth/berth/client"
	"github.com/berth/berth/internal/agent"
	"github.com/berth/berth/internal/cli/connection"
	"github.com/berth/berth/internal/cli/usage"
)

// useOwnToken has the agent call with the token in its state directory, and enrols the host first if it has none.
// Without --join-token-file, any token that the settings give wins.
func (f *agentFlags) useOwnToken(cmd *cobra.Command, servers *connection.Flags, logger hclog.Logger) error {
	enrolment := &agent.Enrolment{
		StateDir: f.stateDir, Host: f.name, JoinTokenFile: f.joinTokenFile, Logger: logger,
		Connect: func(tokenFile string) (*client.Client, error) {
			servers.UseTokenFile(tokenFile)
			return servers.Client()
		},
	}
	switch {
	case f.joinTokenFile == "" && (servers.HasToken() || !enrolment.Done()):
		return nil
	case cmd.Flags().Changed("token-file") && cmd.Flags().Changed("join-token-file"):
		return usage.Errorf(cmd, "give either --token-file or --join-token-file")
	case !enrolment.Done():
		if err := enrolment.Run(cmd.Context()); err != nil {
			return err
		}
	}
	servers.UseTokenFile(enrolment.TokenFile())
	return nil
}
