package localcluster

import (
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
)

// These ports lie below the range that outgoing connections draw from, so none can take the port of
// a server while it is down.
const (
	firstPort = 10_000
	lastPort  = 32_000
)

var handedOut sync.Map

// FreeAddress returns a loopback address that nothing listens on, and never the same one twice.
func FreeAddress() (string, error) {
	for range 1000 {
		address := "127.0.0.1:" + strconv.Itoa(firstPort+rand.N(lastPort-firstPort))
		if _, taken := handedOut.LoadOrStore(address, true); taken {
			continue
		}
		if canListen(address) {
			return address, nil
		}
	}
	return "", errors.New("found no free port on loopback")
}

func canListen(address string) bool {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", address)
	return err == nil && listener.Close() == nil
}
