package server

import (
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"
)

// pipes is a listener without sockets, so that a test's clock can be a fake one.
type pipes chan net.Conn

func (p pipes) Accept() (net.Conn, error) {
	if conn, open := <-p; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (p pipes) Close() error { close(p); return nil }
func (pipes) Addr() net.Addr { return &net.TCPAddr{} }

// serve returns a function that connects, sends some text, and lets the server do what it will with that.
func serve(t *testing.T, limit int) (dial func(text string) net.Conn) {
	listener := make(pipes)
	web := newHTTPServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) }), hclog.NewNullLogger())
	go func() { _ = web.Serve(limitConnections(listener, limit)) }()
	t.Cleanup(func() { web.Close() })
	return func(text string) net.Conn {
		caller, callee := net.Pipe()
		listener <- callee
		go func() { _, _ = io.WriteString(caller, text) }()
		go func() { _, _ = caller.Read(make([]byte, 1024)) }()
		time.Sleep(time.Millisecond)
		return caller
	}
}

func isOpen(conn net.Conn) bool {
	_ = conn.SetReadDeadline(time.Now().Add(time.Nanosecond))
	_, err := io.Copy(io.Discard, conn)
	return errors.Is(err, os.ErrDeadlineExceeded)
}

const (
	wholeRequest = "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n"
	stalledBody  = "PUT / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 2\r\n\r\n{"
)

func TestSlowAndIdleConnectionsTimeOut(t *testing.T) {
	for text, limit := range map[string]time.Duration{"": 10 * time.Second, "GET / HT": 10 * time.Second, stalledBody: time.Minute, wholeRequest: 2 * time.Minute} {
		synctest.Test(t, func(t *testing.T) {
			conn := serve(t, 1)(text)
			if time.Sleep(limit - time.Second); !isOpen(conn) {
				t.Errorf("%q: closed before %s", text, limit)
			}
			if time.Sleep(2 * time.Second); isOpen(conn) {
				t.Errorf("%q: still open after %s", text, limit)
			}
		})
	}
}

func TestIdlestConnectionMakesRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dial := serve(t, 3)
		busy, idle, silent := dial(stalledBody), dial(wholeRequest), dial("")
		if newcomer := dial(stalledBody); isOpen(idle) || !isOpen(busy) || !isOpen(silent) || !isOpen(newcomer) {
			t.Error("the connection that has been idle longest, and only it, should have been closed")
		}
		if newcomer := dial(stalledBody); isOpen(silent) || !isOpen(newcomer) {
			t.Error("one that never sent a request should have been next")
		}
		if isOpen(dial(wholeRequest)) || !isOpen(busy) {
			t.Error("with every place in use, the newcomer should have been turned away")
		}
		busy.Close()
		if synctest.Wait(); !isOpen(dial(wholeRequest)) {
			t.Error("a place that was given up is still taken")
		}
	})
}
