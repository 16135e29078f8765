// Package move holds the commands that move replicas between hosts, or control when they move.
package move

import "github.com/spf13/cobra"

// Commands returns the group's commands, in the order that the help lists them.
func Commands() []*cobra.Command {
	return []*cobra.Command{cordonCommand(), drainCommand(), uncordonCommand(), moveCommand(), reportCommand(), readyCommand(), failCommand(), rebalanceCommand(), brakeCommand()}
}
