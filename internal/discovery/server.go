// Package discovery answers DNS queries under "berth." with a cluster's serving replicas. It is a client of the
// cluster: it lists once, follows the event stream, and answers from memory.
package discovery

import (
	"context"
	"fmt"
	"net"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/miekg/dns"
	"golang.org/x/net/netutil"
	"golang.org/x/sync/errgroup"

	"github.com/berth/berth/client"
)

const (
	// maxConnections is how many TCP connections are open at once. More wait to be accepted.
	maxConnections = 512
	// maxUDPQueries is how many queries over UDP are worked on at once. More are dropped, and their clients ask again.
	maxUDPQueries = 1024
	// A TCP client has transferTimeout to send its first query and to take each answer, and idleTimeout to send another.
	transferTimeout = 2 * time.Second
	idleTimeout     = 10 * time.Second
)

// Server answers queries over UDP and TCP, on one port.
type Server struct {
	follower follower
	tcp      net.Listener
	udp      net.PacketConn
	// udpQueries has an item for each query over UDP that is being worked on.
	udpQueries chan struct{}
}

// Listen opens an address for a Server, which Run closes.
func Listen(ctx context.Context, address string, cluster *client.Client, logger hclog.Logger) (*Server, error) {
	var config net.ListenConfig
	tcp, err := config.Listen(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	udp, err := config.ListenPacket(ctx, "udp", tcp.Addr().String())
	if err != nil {
		tcp.Close()
		return nil, err
	}
	return &Server{follower: follower{client: cluster, logger: logger}, tcp: tcp, udp: udp, udpQueries: make(chan struct{}, maxUDPQueries)}, nil
}

// Run answers queries until ctx ends. It outlasts any outage of the cluster, and fails only if a socket does.
func (s *Server) Run(ctx context.Context) error {
	defer s.tcp.Close()
	defer s.udp.Close()
	s.follower.logger.Info("listening", "address", s.tcp.Addr().String())
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		return serve(ctx, &dns.Server{PacketConn: s.udp, Handler: dns.HandlerFunc(s.answerUDP), UDPSize: maxQueryBytes})
	})
	group.Go(func() error {
		return serve(ctx, &dns.Server{
			Listener: netutil.LimitListener(timedListener{s.tcp}, maxConnections), Handler: dns.HandlerFunc(s.answerTCP),
			ReadTimeout: transferTimeout, IdleTimeout: func() time.Duration { return idleTimeout },
			MaxTCPQueries: -1, // a load balancer keeps one connection for good
		})
	})
	group.Go(func() error {
		s.follower.run(ctx)
		return nil
	})
	return group.Wait()
}

// serve runs a server until ctx ends, and then waits for the answers that are under way.
func serve(ctx context.Context, server *dns.Server) error {
	// Shutdown does nothing to a server that has not started, so it is armed only then.
	server.NotifyStartedFunc = func() { context.AfterFunc(ctx, func() { _ = server.Shutdown() }) }
	if err := server.ActivateAndServe(); err != nil {
		return fmt.Errorf("serve DNS: %w", err)
	}
	return nil
}

func (s *Server) answerUDP(w dns.ResponseWriter, query *dns.Msg) {
	select {
	case s.udpQueries <- struct{}{}:
		s.send(w, respond(s.follower.zone.Load(), query, true))
		<-s.udpQueries
	default:
	}
}

func (s *Server) answerTCP(w dns.ResponseWriter, query *dns.Msg) {
	s.send(w, respond(s.follower.zone.Load(), query, false))
}

func (s *Server) send(w dns.ResponseWriter, answer *dns.Msg) {
	if err := w.WriteMsg(answer); err != nil {
		s.follower.logger.Debug("cannot send an answer", "client", w.RemoteAddr().String(), "error", err)
		w.Close() // over TCP, a part of it may have gone out
	}
}

// timedListener gives each write a deadline. The dns package sets none, so a client that never reads would keep its
// connection for ever.
type timedListener struct{ net.Listener }

func (l timedListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return timedConn{conn}, nil
}

type timedConn struct{ net.Conn }

func (c timedConn) Write(data []byte) (int, error) {
	if err := c.SetWriteDeadline(time.Now().Add(transferTimeout)); err != nil {
		return 0, err
	}
	return c.Conn.Write(data)
}
