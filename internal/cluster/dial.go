package cluster

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"strings"
	"time"
)

var errSpeaksTLS = errors.New("it speaks TLS, and was called without")

// dial opens every connection to another server. TLS begins here, beneath HTTP and Raft alike, so
// nothing above can leave it out, and a peer's URL starts with http:// either way.
func (c *Cluster) dial(ctx context.Context, address string, timeout time.Duration) (net.Conn, error) {
	plain := &net.Dialer{Timeout: timeout}
	if c.config.Identity == nil {
		return plain.DialContext(ctx, "tcp", address)
	}
	return (&tls.Dialer{NetDialer: plain, Config: c.config.Identity.Dialling()}).DialContext(ctx, "tcp", address)
}

// socketOf is for closing a connection without TLS's farewell, which a frozen peer could hold up.
func socketOf(conn net.Conn) net.Conn {
	if encrypted, ok := conn.(*tls.Conn); ok {
		return encrypted.NetConn()
	}
	return conn
}

// isTLSFault tells a server that runs, and disagrees with this one about TLS, from one that is down.
// Most of the errors of crypto/tls have no type of their own.
func isTLSFault(err error) bool {
	return err != nil && (errors.Is(err, errSpeaksTLS) || strings.Contains(err.Error(), "tls: "))
}
