package main

import (
	"context"

	"github.com/shirou/gopsutil/v4/process"
)

// memoryMiB returns the largest resident memory among the servers.
func (c *cluster) memoryMiB(ctx context.Context) (most float64, err error) {
	for _, s := range c.Servers {
		if !s.Running() {
			continue
		}
		memory, err := (&process.Process{Pid: int32(s.PID())}).MemoryInfoWithContext(ctx)
		if err != nil {
			return 0, err
		}
		most = max(most, float64(memory.RSS>>20))
	}
	return most, nil
}

// cpuSeconds returns the time that the servers have used between them.
func (c *cluster) cpuSeconds(ctx context.Context) (total float64, err error) {
	for _, s := range c.Servers {
		times, err := (&process.Process{Pid: int32(s.PID())}).TimesWithContext(ctx)
		if err != nil {
			return 0, err
		}
		total += times.User + times.System
	}
	return total, nil
}
