package agent

import (
	"context"
	"fmt"
	"runtime"

	"github.com/hashicorp/go-hclog"
	"github.com/shirou/gopsutil/v4/mem"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/agent/cgroup"
	"github.com/berth/berth/internal/spec"
	"github.com/berth/berth/internal/version"
)

// Detector finds out what this machine has.
type Detector struct {
	// ReadLimits returns the limits of the agent's cgroup. With UseLimits they are reported where they are below the
	// machine's. Without it they only cause a warning.
	ReadLimits func() (cgroup.Limits, error)
	UseLimits  bool
	Logger     hclog.Logger
}

// Detect adds this machine's facts to a report, and its CPU and memory unless the report has them.
func (d Detector) Detect(ctx context.Context, report *api.Report) error {
	// The version is a fact, since every release and every format stores those.
	report.Facts = map[string]string{spec.OSFact: runtime.GOOS, spec.ArchFact: runtime.GOARCH, spec.VersionFact: version.String()}
	if report.Resources == nil {
		report.Resources = api.Resources{}
	}
	limits, err := d.ReadLimits()
	if err != nil && d.UseLimits {
		return fmt.Errorf("--cgroup-limits: %w", err)
	} else if err != nil {
		d.Logger.Debug("cannot read the cgroup's limits", "error", err)
		limits = cgroup.Limits{CPUMillis: cgroup.Unlimited, MemoryBytes: cgroup.Unlimited}
	}
	if _, given := report.Resources["cpu"]; !given {
		report.Resources["cpu"] = d.amount("cpu", int64(runtime.NumCPU())*1000, limits.CPUMillis, func(millis int64) api.Quantity {
			return spec.FormatQuantity("cpu", millis)
		})
	}
	if _, given := report.Resources["memory"]; !given {
		memory, err := mem.VirtualMemoryWithContext(ctx)
		if err != nil {
			return fmt.Errorf("detect the memory (or give it, as in --resource memory=8Gi): %w", err)
		}
		report.Resources["memory"] = d.amount("memory", int64(memory.Total>>20), limits.MemoryBytes>>20, func(mebibytes int64) api.Quantity {
			return api.Quantity(fmt.Sprintf("%dMi", mebibytes))
		})
	}
	return nil
}

// amount chooses between what the machine has of a resource and the cgroup's limit.
func (d Detector) amount(resource string, machine, limit int64, format func(int64) api.Quantity) api.Quantity {
	if d.UseLimits {
		return format(min(machine, limit))
	}
	if limit < machine {
		d.Logger.Warn("the agent's cgroup allows less than it reports; if the work runs in that cgroup too, give --cgroup-limits",
			"resource", resource, "reported", format(machine), "limit", format(limit))
	}
	return format(machine)
}
