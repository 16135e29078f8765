// Package run holds the commands that run until they are stopped: a server, an agent, a DNS server, or a local cluster.
package run

import "github.com/spf13/cobra"

// Commands returns the group's commands, in the order that the help lists them.
func Commands() []*cobra.Command {
	return []*cobra.Command{serverCommand(), agentCommand(), dnsCommand(), devCommand()}
}
