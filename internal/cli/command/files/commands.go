// Package files holds the commands that work on files of hosts, workloads and teams.
package files

import "github.com/spf13/cobra"

// Commands returns the group's commands, in the order that the help lists them.
func Commands() []*cobra.Command {
	return []*cobra.Command{applyCommand(), diffCommand(), convertCommand(), simulateCommand()}
}
