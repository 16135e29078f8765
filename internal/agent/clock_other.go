//go:build !linux

package agent

import "golang.org/x/sys/unix"

// uptimeClock keeps counting during sleep on macOS.
const uptimeClock = unix.CLOCK_MONOTONIC

func bootID() string {
	id, _ := unix.Sysctl("kern.bootsessionuuid") // without it, every start counts as a reboot
	return id
}
