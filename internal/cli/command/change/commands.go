// Package change holds the commands that create, edit or delete hosts, workloads and teams.
package change

import "github.com/spf13/cobra"

// Commands returns the group's commands, in the order that the help lists them.
func Commands() []*cobra.Command {
	return []*cobra.Command{placeCommand(), scaleCommand(), renewCommand(), labelCommand(), deleteCommand()}
}
