package transport

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"github.com/berth/berth/internal/cluster/member"
	"github.com/berth/berth/internal/cluster/node"
	"github.com/berth/berth/internal/cluster/peer"
	"github.com/berth/berth/internal/pki"
)

// A Raft connection starts as an HTTP upgrade that names the cluster and the member it expects, so
// that another server at a peer's address is turned away.
const (
	raftProtocol  = "berth-raft/1"
	clusterHeader = "Berth-Cluster"
	memberHeader  = "Berth-Member"
)

// Stream carries Raft over the server's HTTP port.
type Stream struct {
	node     *node.Node
	client   *peer.Client
	accepted chan net.Conn
	hangUps  chan struct{}

	answering sync.Map // the set of open *answeringConn
	// keptAlive is when a heartbeat was last answered on behalf of Raft's main loop.
	keptAlive atomic.Pointer[time.Time]

	// closed ends with Close, and takes every connection with it.
	closed context.Context //nolint:containedctx // It is the layer's lifetime.
	close  context.CancelFunc
}

// NewStream returns the stream layer of a node.
func NewStream(n *node.Node, client *peer.Client) *Stream {
	s := &Stream{node: n, client: client, accepted: make(chan net.Conn), hangUps: make(chan struct{}, 1)}
	s.closed, s.close = context.WithCancel(context.Background())
	return s
}

// HangUps signals that a peer's connection to this server has closed.
func (s *Stream) HangUps() <-chan struct{} { return s.hangUps }

// LastContact returns when this server last heard from a leader.
func (s *Stream) LastContact() time.Time {
	contact := s.node.Raft().LastContact()
	if keptAlive := s.keptAlive.Load(); keptAlive != nil && keptAlive.After(contact) {
		return *keptAlive
	}
	return contact
}

// Accept returns the next connection that ServeUpgrade has taken.
func (s *Stream) Accept() (net.Conn, error) {
	select {
	case conn := <-s.accepted:
		return conn, nil
	case <-s.closed.Done():
		return nil, net.ErrClosed
	}
}

// Close closes every connection.
func (s *Stream) Close() error {
	s.close()
	return nil
}

// hostPort is an address that may be a DNS name, which the stock transport does not allow.
type hostPort string

func (hostPort) Network() string  { return "tcp" }
func (a hostPort) String() string { return string(a) }

// Addr returns where the others reach this server.
func (s *Stream) Addr() net.Addr { return hostPort(s.node.Book().Address) }

// ServerAddr has Raft dial members by id, since Dial must say whom it expects.
func (s *Stream) ServerAddr(id raft.ServerID) (raft.ServerAddress, error) {
	return raft.ServerAddress(id), nil
}

// Dial connects to the member with an id.
func (s *Stream) Dial(id raft.ServerAddress, timeout time.Duration) (net.Conn, error) {
	m, known := s.node.Members().Get(raft.ServerID(id))
	if !known {
		return nil, fmt.Errorf("%s is not a member", id)
	}
	raw, err := s.client.Dial(s.closed, m.Address, timeout)
	if err != nil {
		return nil, err
	}
	if tcp, ok := peer.Socket(raw).(*net.TCPConn); ok {
		_ = tcp.SetWriteBuffer(sendBufferBytes) // the system's default works too
	}
	conn := s.track(raw, bufio.NewReader(raw))
	if err := s.upgrade(conn, m, timeout); err != nil {
		_ = conn.Close() // the first error is the one that matters
		return nil, fmt.Errorf("connect to %s: %w", m.Name(), err)
	}
	return &callingConn{Conn: conn}, nil
}

func (s *Stream) upgrade(conn *streamConn, m member.Member, timeout time.Duration) error {
	request, err := http.NewRequestWithContext(s.closed, http.MethodGet, "http://"+m.Address+peer.RaftPath, nil)
	if err != nil {
		return err
	}
	request.Header = http.Header{"Connection": {"Upgrade"}, "Upgrade": {raftProtocol}, clusterHeader: {s.node.Identity().Cluster}, memberHeader: {string(m.ID)}}
	if err := errors.Join(conn.SetDeadline(time.Now().Add(timeout)), request.Write(conn)); err != nil {
		return err
	}
	response, err := http.ReadResponse(conn.reader, request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusSwitchingProtocols {
		why, _ := io.ReadAll(io.LimitReader(response.Body, 256))
		return fmt.Errorf("refused: %q", strings.TrimSpace(string(why)))
	}
	return conn.SetDeadline(time.Time{})
}

// ServeUpgrade turns a peer's request into a Raft connection.
func (s *Stream) ServeUpgrade(w http.ResponseWriter, r *http.Request) {
	id := s.node.Identity()
	refusal := ""
	switch {
	case r.Header.Get("Upgrade") != raftProtocol:
		refusal = "this route speaks only " + raftProtocol
	case s.node.Raft() == nil:
		refusal = "this server is not in a cluster yet"
	case r.Header.Get(clusterHeader) != id.Cluster:
		refusal = "this server belongs to another cluster"
	case r.Header.Get(memberHeader) != string(id.Member):
		refusal = "this server is another member"
	}
	if refusal != "" {
		http.Error(w, refusal, http.StatusConflict)
		return
	}
	raw, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	conn := &answeringConn{streamConn: s.track(raw, buffered.Reader), stream: s, certificate: pki.NameOf(r.TLS)}
	s.answering.Store(conn, nil)
	_, err = io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: "+raftProtocol+"\r\n\r\n")
	if err != nil || conn.SetDeadline(time.Time{}) != nil {
		_ = conn.Close() // the peer will dial again
		return
	}
	select {
	case s.accepted <- conn:
	case <-s.closed.Done():
	}
}
