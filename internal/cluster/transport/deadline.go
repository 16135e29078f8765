package transport

import (
	"net"
	"slices"
	"time"

	"github.com/berth/berth/internal/cluster/peer"
)

const (
	// minBytesPerSecond is the slowest link, about 2 Mbit/s, on which a call of any size is sure to have time.
	minBytesPerSecond = 256 << 10
	// maxUnread is the most that buffers and proxies are taken to hold between a write and the peer's
	// read. It bounds how long a dead connection goes unnoticed, however much was sent.
	maxUnread = 8 << 20
	// writeStep is how much is written under one deadline.
	writeStep = 64 << 10
	// sendBufferBytes limits how much of a large call can wait in a slow link's queue, ahead of heartbeats
	// and probes. Linux doubles it, which makes a quarter of a second at 8 Mbit/s. The price is that a
	// connection carries no more than that in each round trip.
	sendBufferBytes = 128 << 10
)

// timeFor returns how long a call that carries some bytes may take.
func timeFor(bytes int64) time.Duration {
	return peer.CallTimeout + time.Duration(float64(bytes)/minBytesPerSecond*float64(time.Second))
}

// callingConn is a connection that this server makes calls on, one at a time. Raft gives each call a fixed
// deadline, which a large one on a slow link would miss at every try. Here the deadline moves on for as
// long as the peer takes bytes.
type callingConn struct {
	net.Conn
	deadline time.Time // as Raft set it for this call
	sent     int64     // in this call
}

func (c *callingConn) SetDeadline(t time.Time) error {
	c.deadline, c.sent = t, 0
	return c.Conn.SetDeadline(t)
}

func (c *callingConn) Write(p []byte) (written int, err error) {
	if c.sent+int64(len(p)) <= writeStep {
		c.sent += int64(len(p))
		return c.Conn.Write(p)
	}
	for step := range slices.Chunk(p, writeStep) {
		c.sent += int64(len(step))
		if err := c.SetWriteDeadline(c.extended()); err != nil {
			return written, err
		}
		n, err := c.Conn.Write(step)
		written += n
		if err != nil {
			return written, err
		}
	}
	// Raft's own deadline for a snapshot can be the later one, since it allows for restoring it.
	if extended := c.extended(); extended.After(c.deadline) {
		return written, c.SetReadDeadline(extended)
	}
	return written, nil
}

func (c *callingConn) extended() time.Time { return time.Now().Add(timeFor(min(c.sent, maxUnread))) }
