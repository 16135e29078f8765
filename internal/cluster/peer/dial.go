package peer

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"strings"
	"time"
)

var errSpeaksTLS = errors.New("it speaks TLS, and was called without")

// Dial opens every connection to another server. TLS begins here, beneath HTTP and Raft alike, so
// nothing above can leave it out, and a peer's URL starts with http:// either way.
func (c *Client) Dial(ctx context.Context, address string, timeout time.Duration) (net.Conn, error) {
	plain := &net.Dialer{Timeout: timeout}
	if c.certificate == nil {
		return plain.DialContext(ctx, "tcp", address)
	}
	return (&tls.Dialer{NetDialer: plain, Config: c.certificate.Dialling()}).DialContext(ctx, "tcp", address)
}

// Socket returns the connection beneath TLS. Closing that sends no close_notify, which a frozen peer
// could hold up.
func Socket(conn net.Conn) net.Conn {
	if encrypted, ok := conn.(*tls.Conn); ok {
		return encrypted.NetConn()
	}
	return conn
}

// IsTLSFault tells a server that runs, and disagrees with this one about TLS, from one that is down.
// Most of the errors of crypto/tls have no type of their own.
func IsTLSFault(err error) bool {
	return err != nil && (errors.Is(err, errSpeaksTLS) || strings.Contains(err.Error(), "tls: "))
}
