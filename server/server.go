// Package server runs a Berth server inside a Go program: fill in a Config, call New, and then Run.
//
// Each server has its own metrics, at /metrics. Raft reports to the global sink of hashicorp/go-metrics,
// which New sets only if the program has not.
package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"syscall"
	"time"

	"github.com/berth/berth/api"
	"github.com/berth/berth/fsm"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/httpapi"
	"github.com/berth/berth/internal/leader"
	"github.com/berth/berth/internal/metrics"
	"github.com/berth/berth/internal/pki"
	"github.com/berth/berth/internal/state"
	"github.com/berth/berth/internal/version"
)

// drainTimeout is how long a stopping server waits for the requests it has taken.
const drainTimeout = 2 * time.Second

// Server is one member of a cluster.
type Server struct {
	config   Config
	listener net.Listener
	identity *pki.Identity // nil without TLS
	cluster  *cluster.Cluster
	leader   *leader.Leader
	api      *httpapi.API
	faults   chan error
}

// New binds the server's port and locks its data directory. Run releases both.
func New(config Config) (*Server, error) {
	config.fillIn()
	if err := config.check(); err != nil {
		return nil, err
	}
	listener, access, err := listen(config)
	if err != nil {
		return nil, err
	}
	s := &Server{config: config, listener: limitConnections(listener, config.MaxConnections), identity: access.Identity, faults: make(chan error, 1)}
	if s.identity != nil {
		s.listener = tls.NewListener(s.listener, s.identity.Listening())
	}
	committed := state.NewPublished()
	machine := fsm.New(committed, s.fail)
	s.cluster, err = cluster.Open(cluster.Config{
		Name: config.Name, Address: config.address(s.Addr()), DataDir: config.DataDir, Join: config.Join,
		Peers: config.Peers, SnapshotEvery: config.SnapshotEvery, SnapshotBytes: config.SnapshotBytes,
		Identity: s.identity, FSM: machine, Stop: s.fail, Logger: config.Logger,
		Revision: func() uint64 {
			st, _ := committed.State()
			return st.Revision
		},
		MaxFormat: state.MaxFormat,
		Format: func() int {
			st, _ := committed.State()
			if leader.StartsAtMaxFormat(st, s.cluster) { // which its first entry is about to store
				return state.MaxFormat
			}
			return st.Format()
		},
		Writer: s.writerStatus, Removals: removals{s, committed},
	})
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	sources := metrics.Sources{Committed: committed, Status: s.cluster.Status, Writer: s.writerMetrics}
	if s.identity != nil {
		sources.CertificateExpiry = s.identity.Expires
	}
	meter := metrics.New(sources, config.Logger)
	s.leader = leader.New(leader.Config{
		Log: s.cluster, Members: s.cluster, FSM: machine, Committed: committed, Engine: engine.Options{DeclaredOnly: config.DeclaredOnly, FirstToken: access.FirstToken},
		SuspectAfter: config.HostSuspectAfter, LostAfter: config.HostLostAfter, Meter: meter, Logger: config.Logger,
	})
	s.api = httpapi.New(s.cluster, s.leader, committed, meter, access, config.Logger)
	return s, nil
}

func (s *Server) writerStatus() *api.Writer {
	health := s.leader.Health()
	if health.HeldFor == 0 && len(health.SetAside) == 0 {
		return nil
	}
	status := &api.Writer{HeldBy: health.HeldBy, SetAside: health.SetAside}
	if health.HeldFor > 0 {
		status.HeldFor = health.HeldFor.Round(100 * time.Millisecond).String()
	}
	return status
}

func (s *Server) writerMetrics() metrics.Writer {
	health := s.leader.Health()
	return metrics.Writer{HeldFor: health.HeldFor, HeldBy: health.HeldByKind, SetAside: len(health.SetAside)}
}

// listen checks the address against the TLS settings before it binds, so that a port which the server
// would refuse to serve on is never opened.
func listen(config Config) (net.Listener, httpapi.Access, error) {
	if config.Listener != nil {
		access, err := config.access(config.Listener.Addr())
		if err != nil {
			return nil, access, errors.Join(err, config.Listener.Close())
		}
		return config.Listener, access, nil
	}
	address, err := net.ResolveTCPAddr("tcp", config.Listen)
	if err != nil {
		return nil, httpapi.Access{}, fmt.Errorf("--listen: %w", err)
	}
	access, err := config.access(address)
	if err != nil {
		return nil, access, err
	}
	listener, err := net.ListenTCP("tcp", address)
	if errors.Is(err, syscall.EADDRINUSE) {
		err = fmt.Errorf("the address %s is already in use; stop what is using it, or choose another with --listen", config.Listen)
	}
	return listener, access, err
}

// Addr returns the address that the server listens on.
func (s *Server) Addr() string { return s.listener.Addr().String() }

// fail keeps the first fault, which is the cause of any others.
func (s *Server) fail(err error) {
	select {
	case s.faults <- err:
	default:
	}
}

// Run serves until ctx ends or the server cannot go on. When ctx ends, a leader first transfers leadership,
// and requests that have been taken are answered.
func (s *Server) Run(ctx context.Context) error {
	logger := s.config.Logger
	logger.Info("serving", "name", s.config.Name, "address", s.Addr(), "tls", s.identity != nil, "data-dir", s.config.DataDir, "version", version.String())
	if s.config.Insecure {
		logger.Warn("there is no TLS and there are no tokens: anyone who can reach this server may change anything")
	}
	httpServer := newHTTPServer(s.api, logger)
	httpServer.RegisterOnShutdown(s.api.EndStreams)

	// Raft outlives ctx, since transferring leadership and answering the last requests both need it.
	raftCtx, stopRaft := context.WithCancel(context.WithoutCancel(ctx))
	defer stopRaft()
	var running sync.WaitGroup
	var closeErr error
	running.Go(func() { s.fail(fmt.Errorf("serve on %s: %w", s.Addr(), httpServer.Serve(s.listener))) })
	running.Go(func() {
		closeErr = s.cluster.Run(raftCtx, s.leader.Lead)
		s.fail(closeErr)
	})

	if s.identity != nil {
		running.Go(func() { s.identity.Watch(raftCtx, logger) })
	}

	var fault error
	select {
	case fault = <-s.faults:
		if errors.Is(fault, cluster.ErrRemoved) {
			s.shutDown(raftCtx, httpServer) // it may still have to answer the request that removed it
		}
	case <-ctx.Done():
		s.shutDown(raftCtx, httpServer)
	}
	_ = httpServer.Close() // it fails only to close a listener that is closed already
	stopRaft()
	running.Wait()
	logger.Info("stopped")
	return cmp.Or(fault, closeErr)
}

// shutDown transfers leadership, and waits a little for the requests in flight.
func (s *Server) shutDown(ctx context.Context, httpServer *http.Server) {
	if err := s.cluster.StepDown(ctx); err != nil {
		s.config.Logger.Warn("could not hand leadership over", "error", err)
	}
	ctx, cancel := context.WithTimeout(ctx, drainTimeout)
	defer cancel()
	if err := httpServer.Shutdown(ctx); err != nil {
		s.config.Logger.Debug("closing connections that are still in use", "error", err)
	}
}
