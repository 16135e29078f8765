//go:build !linux

package main

import "net"

func ownAddressDialer(int) *net.Dialer { return new(net.Dialer) }
