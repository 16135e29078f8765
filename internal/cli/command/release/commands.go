// Package release holds the commands that follow and steer a release.
package release

import (
	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/cli/usage"
)

// Commands returns the group's commands, in the order that the help lists them.
func Commands() []*cobra.Command {
	return []*cobra.Command{
		usage.Group(&cobra.Command{
			Use:   "rollout COMMAND",
			Short: "Follow and steer the rollout of a workload that has an update",
			Long: `A change to what a workload runs or reserves makes a new version. If the workload has an update,
its replicas take that version a few at a time. That is its rollout.`,
			Example: "  berth rollout status web --wait\n  berth rollout history web\n  berth rollout undo web",
		}, statusCommand(), historyCommand(), pauseCommand(), resumeCommand(), restartCommand(), undoCommand()),
		waitCommand(),
	}
}
