package main

import (
	"cmp"
	"net"
	"syscall"

	"golang.org/x/sys/unix"
)

// ownAddressDialer gives a process of agents a loopback address to itself. From one address they would run out of ports.
func ownAddressDialer(process int) *net.Dialer {
	return &net.Dialer{
		LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 1, byte(1+process))},
		Control: func(_, _ string, conn syscall.RawConn) (err error) {
			choosePortLate := func(fd uintptr) { err = unix.SetsockoptInt(int(fd), unix.IPPROTO_IP, unix.IP_BIND_ADDRESS_NO_PORT, 1) }
			failed := conn.Control(choosePortLate)
			return cmp.Or(failed, err)
		},
	}
}
