// Package integration tests the real binary: real processes, sockets and disks, all on loopback.
package integration
