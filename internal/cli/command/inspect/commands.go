// Package inspect holds the commands that read the cluster and change nothing.
package inspect

import "github.com/spf13/cobra"

// Commands returns the group's commands, in the order that the help lists them.
func Commands() []*cobra.Command {
	return []*cobra.Command{statusCommand(), getCommand(), describeCommand(), whyCommand(), eventsCommand(), auditCommand()}
}
