package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/berth/berth/api"
)

// startAgents registers the hosts and sends their heartbeats. Each sender takes its share of the
// hosts in turn, at the interval that the leader asks for.
func (l *largeCluster) startAgents(ctx context.Context) (*errgroup.Group, error) {
	agents, registered := new(errgroup.Group), make([]atomic.Bool, largeFleet)
	for first := range l.senders {
		agents.Go(func() error {
			s := sender{cluster: l.cluster, address: l.leader.Address, interval: time.Second}
			defer s.hangUp()
			due := time.Now().Add(rand.N(time.Second))
			for i := first; ctx.Err() == nil; i = (i + l.senders) % largeFleet {
				time.Sleep(time.Until(due))
				if registered[i].Load() && (i%zones != 0 || !l.zoneIsDown.Load()) {
					if err := s.beat(ctx, hostName(i)); err != nil && ctx.Err() == nil {
						return fmt.Errorf("heartbeat of %s: %w", hostName(i), err)
					}
					l.heartbeats.Add(1)
				}
				if due = due.Add(s.interval * time.Duration(l.senders) / largeFleet); time.Until(due) < -s.interval/10 {
					due = time.Now() // an agent that is late does not make up for it
				}
			}
			return nil
		})
	}
	return agents, inParallel(ctx, largeFleet, func(ctx context.Context, i int) error {
		h := host(i, 64)
		_, err := l.api.Register(ctx, h.Name, api.Report{Labels: h.Labels, Resources: h.Resources})
		registered[i].Store(err == nil)
		return err
	})
}

// sender writes heartbeats straight to a connection. Real agents run on machines of their own; here
// 10,000 Go clients would take more of the two cores than the servers do.
type sender struct {
	cluster  *cluster
	address  string
	interval time.Duration
	conn     net.Conn
	answers  *bufio.Reader
}

func (s *sender) beat(ctx context.Context, host string) (err error) {
	for giveUp := time.Now().Add(maxOutage); time.Now().Before(giveUp); time.Sleep(requestEvery) {
		if err = s.send(ctx, host); err == nil || ctx.Err() != nil {
			break
		}
		s.hangUp()
		s.address = s.cluster.Servers[rand.N(len(s.cluster.Servers))].Address
	}
	return err
}

func (s *sender) send(ctx context.Context, host string) (err error) {
	if s.conn == nil {
		if s.conn, err = new(net.Dialer).DialContext(ctx, "tcp", s.address); err != nil {
			return err
		}
		s.answers = bufio.NewReaderSize(s.conn, 512)
	}
	if _, err := io.WriteString(s.conn, "POST /v1/hosts/"+host+"/heartbeat HTTP/1.1\r\nHost: "+s.address+"\r\nContent-Length: 2\r\n\r\n{}"); err != nil {
		return err
	}
	response, err := http.ReadResponse(s.answers, nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	var result api.HeartbeatResult
	if err := json.NewDecoder(response.Body).Decode(&result); err != nil || result.Interval == "" {
		return fmt.Errorf("%s answered %s", s.address, response.Status)
	}
	if leader := response.Header.Get("Berth-Leader"); leader != "" {
		s.address = leader
		s.hangUp()
	}
	s.interval, err = time.ParseDuration(result.Interval)
	return err
}

func (s *sender) hangUp() {
	if s.conn != nil {
		_ = s.conn.Close()
		s.conn = nil
	}
}
