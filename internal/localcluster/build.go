package localcluster

import (
	"context"
	"fmt"
	"os/exec"
	"runtime/debug"
	"slices"
)

const mainPackage = "github.com/berth/berth/cmd/berth"

// Build compiles berth to a path, with extra flags for go build. The working directory must be in the module.
func Build(ctx context.Context, path string, flags ...string) error {
	args := slices.Concat([]string{"build", "-o", path}, flags, []string{mainPackage})
	if output, err := exec.CommandContext(ctx, "go", args...).CombinedOutput(); err != nil {
		return fmt.Errorf("build berth: %w\n%s", err, output)
	}
	return nil
}

// RaceFlag returns the flag that gives a build the race detector if, and only if, this program has it.
func RaceFlag() string {
	info, _ := debug.ReadBuildInfo()
	return fmt.Sprint("-race=", slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}))
}
