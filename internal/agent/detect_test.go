package agent_test

import (
	"errors"
	"maps"
	"strings"
	"testing"

	"github.com/hashicorp/go-hclog"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/agent"
	"github.com/berth/berth/internal/agent/cgroup"
)

func TestACgroupsLimitsAreReportedOrWarnedOf(t *testing.T) {
	detect := func(limits cgroup.Limits, unreadable error, use bool, given api.Resources) (_ api.Resources, warnings int, _ error) {
		var log strings.Builder
		d := agent.Detector{ReadLimits: func() (cgroup.Limits, error) { return limits, unreadable }, UseLimits: use, Logger: hclog.New(&hclog.LoggerOptions{Output: &log})}
		report := api.Report{Resources: given}
		err := d.Detect(t.Context(), &report)
		return report.Resources, strings.Count(log.String(), "--cgroup-limits"), err
	}
	tight, loose := cgroup.Limits{CPUMillis: 250, MemoryBytes: 64 << 20}, cgroup.Limits{CPUMillis: 1 << 40, MemoryBytes: 1 << 60}
	machine, _, _ := detect(loose, nil, false, nil)
	for name, c := range map[string]struct {
		limits      cgroup.Limits
		unreadable  error
		use         bool
		given, want api.Resources
		warnings    int
	}{
		"used":              {limits: tight, use: true, want: api.Resources{"cpu": "250m", "memory": "64Mi"}},
		"warned of":         {limits: tight, want: machine, warnings: 2},
		"above the machine": {limits: loose, use: true, want: machine},
		"a flag wins":       {limits: tight, use: true, given: api.Resources{"cpu": "9"}, want: api.Resources{"cpu": "9", "memory": "64Mi"}},
		"unreadable":        {unreadable: errors.New("no cgroups"), want: machine},
	} {
		if got, warnings, err := detect(c.limits, c.unreadable, c.use, c.given); err != nil || !maps.Equal(got, c.want) || warnings != c.warnings {
			t.Errorf("%s: got %v with %d warnings and %v, want %v with %d", name, got, warnings, err, c.want, c.warnings)
		}
	}
	if _, _, err := detect(tight, errors.New("no cgroups"), true, nil); err == nil {
		t.Error("limits that were asked for and cannot be read were passed over")
	}
}
