package agent

import (
	"context"
	"fmt"
	"runtime"
	"strconv"

	"github.com/shirou/gopsutil/v4/mem"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/spec"
)

// Detect adds this machine's facts to a report, and its CPU and memory unless the report has them.
func Detect(ctx context.Context, report *api.Report) error {
	report.Facts = map[string]string{spec.FactPrefix + "os": runtime.GOOS, spec.FactPrefix + "arch": runtime.GOARCH}
	if report.Resources == nil {
		report.Resources = api.Resources{}
	}
	if _, given := report.Resources["cpu"]; !given {
		report.Resources["cpu"] = api.Quantity(strconv.Itoa(runtime.NumCPU()))
	}
	if _, given := report.Resources["memory"]; !given {
		memory, err := mem.VirtualMemoryWithContext(ctx)
		if err != nil {
			return fmt.Errorf("detect the memory (or give it, as in --resource memory=8Gi): %w", err)
		}
		report.Resources["memory"] = api.Quantity(strconv.FormatUint(memory.Total>>20, 10) + "Mi")
	}
	return nil
}
