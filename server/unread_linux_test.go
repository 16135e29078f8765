package server

import (
	"errors"
	"io"
	"net"
	"os"
	"syscall"
	"testing"
	"time"
)

func TestACallerThatDoesNotReadHoldsLittleAndIsReset(t *testing.T) {
	plain, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer plain.Close()
	caller, err := new(net.Dialer).DialContext(t.Context(), "tcp", plain.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer caller.Close()
	if err := caller.(*net.TCPConn).SetReadBuffer(64 << 10); err != nil {
		t.Fatal(err)
	}
	conn, err := limitConnections(plain, 1).Accept()
	if err != nil {
		t.Fatal(err)
	}
	taken := 0
	for taken == 0 { // on a busy machine the deadline can pass before the write begins
		_ = conn.SetWriteDeadline(time.Now().Add(100 * time.Millisecond))
		taken, err = conn.Write(make([]byte, 16<<20))
	}
	if !errors.Is(err, os.ErrDeadlineExceeded) || taken > 512<<10 {
		t.Errorf("the kernel took %d bytes for both ends: %v", taken, err)
	}
	conn.Close()
	if _, err := io.Copy(io.Discard, caller); !errors.Is(err, syscall.ECONNRESET) {
		t.Errorf("the kernel kept the unsent bytes after the close: the caller got %v", err)
	}
}
