// Package server wires one Berth server together.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"syscall"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/berth/berth/fsm"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/httpapi"
	"github.com/berth/berth/internal/leader"
	"github.com/berth/berth/internal/version"
)

const (
	headerTimeout  = 10 * time.Second
	bodyTimeout    = time.Minute
	idleTimeout    = 2 * time.Minute
	maxHeaderBytes = 64 << 10
	// drainTimeout is how long a stopping server waits for the requests it has taken.
	drainTimeout = 2 * time.Second
)

// Server is one member of a cluster.
type Server struct {
	config   Config
	listener net.Listener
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
	listener, err := listen(config)
	if err != nil {
		return nil, err
	}
	s := &Server{config: config, listener: listener, faults: make(chan error, 1)}
	machine := fsm.New(s.fail)
	s.cluster, err = cluster.Open(cluster.Config{
		Name: config.Name, Address: config.address(s.Addr()), DataDir: config.DataDir, Join: config.Join,
		Peers: config.Peers, SnapshotEvery: config.SnapshotEvery, SnapshotBytes: config.SnapshotBytes,
		FSM: machine, Stop: s.fail, Logger: config.Logger,
		Revision: func() uint64 {
			st, _ := machine.State()
			return st.Revision
		},
	})
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	s.leader = leader.New(leader.Config{
		Log: s.cluster, FSM: machine, Engine: engine.Options{DeclaredOnly: config.DeclaredOnly},
		SuspectAfter: config.HostSuspectAfter, LostAfter: config.HostLostAfter, Logger: config.Logger,
	})
	s.api = httpapi.New(s.cluster, s.leader, machine, config.Logger)
	return s, nil
}

func listen(config Config) (net.Listener, error) {
	if config.Listener != nil {
		return config.Listener, nil
	}
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", config.Listen)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("the address %s is already in use; stop what is using it, or choose another with --listen", config.Listen)
	}
	return listener, err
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

// Run serves until ctx ends or the server cannot go on. When ctx ends, a leader first hands over,
// and requests that have been taken are answered.
func (s *Server) Run(ctx context.Context) error {
	logger := s.config.Logger
	logger.Info("serving", "name", s.config.Name, "address", s.Addr(), "data-dir", s.config.DataDir, "version", version.String())
	web := &http.Server{
		Handler: s.api, ReadHeaderTimeout: headerTimeout, ReadTimeout: bodyTimeout, IdleTimeout: idleTimeout,
		MaxHeaderBytes: maxHeaderBytes, ErrorLog: logger.StandardLogger(&hclog.StandardLoggerOptions{ForceLevel: hclog.Warn}),
	}
	web.RegisterOnShutdown(s.api.EndStreams)

	// Raft outlives ctx, since handing over and answering the last requests both need it.
	lasting, stopRaft := context.WithCancel(context.WithoutCancel(ctx))
	defer stopRaft()
	var running sync.WaitGroup
	var closeErr error
	running.Go(func() { s.fail(fmt.Errorf("serve on %s: %w", s.Addr(), web.Serve(s.listener))) })
	running.Go(func() {
		closeErr = s.cluster.Run(lasting, s.leader.Lead)
		s.fail(closeErr)
	})

	var fault error
	select {
	case fault = <-s.faults:
		if errors.Is(fault, cluster.ErrRemoved) {
			s.retire(lasting, web) // the request that removed it may have come through it
		}
	case <-ctx.Done():
		s.retire(lasting, web)
	}
	_ = web.Close() // it fails only to close a listener that is closed already
	stopRaft()
	running.Wait()
	logger.Info("stopped")
	return cmp.Or(fault, closeErr)
}

func (s *Server) retire(ctx context.Context, web *http.Server) {
	if err := s.cluster.StepDown(ctx); err != nil {
		s.config.Logger.Warn("could not hand leadership over", "error", err)
	}
	ctx, cancel := context.WithTimeout(ctx, drainTimeout)
	defer cancel()
	if err := web.Shutdown(ctx); err != nil {
		s.config.Logger.Debug("closing connections that are still in use", "error", err)
	}
}
