// Package operate holds the commands that set up and maintain the cluster itself.
package operate

import "github.com/spf13/cobra"

// Commands returns the group's commands, in the order that the help lists them.
func Commands() []*cobra.Command {
	return []*cobra.Command{initCommand(), tokenCommand(), peerCommand(), formatCommand(), snapshotCommand(), recoverCommand()}
}
