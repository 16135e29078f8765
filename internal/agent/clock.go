package agent

import (
	"time"

	"golang.org/x/sys/unix"
)

// clock measures the deadlines of stopIfCutOff. Go's own will not do: its monotonic clock stands still while the
// machine is suspended and means nothing to the next process, and the wall clock can be stepped back.
type clock struct {
	// now returns the time since the machine booted.
	now func() time.Duration
	// boot tells one boot from another. It is empty if the system does not say.
	boot string
}

func systemClock() (clock, error) {
	if err := unix.ClockGettime(uptimeClock, new(unix.Timespec)); err != nil {
		return clock{}, err
	}
	now := func() time.Duration {
		var uptime unix.Timespec
		_ = unix.ClockGettime(uptimeClock, &uptime) // it fails only for a clock that the system lacks
		return time.Duration(uptime.Nano())
	}
	return clock{now, bootID()}, nil
}
