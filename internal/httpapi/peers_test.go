package httpapi_test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/localcluster"
	"github.com/berth/berth/internal/secret"
	"github.com/berth/berth/server"
)

// member is a server in this process that others can reach. It is called as an admin.
type member struct {
	refereed
	security      *localcluster.Security
	name, address string
	stop          func()
}

// startMember fills in a server's address, directory and security, and runs it until the test ends.
func startMember(r *referee, security *localcluster.Security, config server.Config) *member {
	config.Listener, config.DataDir = must(net.Listen("tcp", "127.0.0.1:0")), r.t.TempDir()
	config.TLSCA, config.TLSCert, config.TLSKey = security.CA, security.Cert, security.Key
	config.FirstTokenHash = fmt.Sprintf("%x", secret.Hash(security.AdminToken))
	address := config.Listener.Addr().String()
	if config.Peers != nil {
		config.Peers[config.Name] = address
	}
	s := must(server.New(config))
	ctx, cancel := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	serving.Go(func() { _ = s.Run(ctx) }) // one that is removed ends with an error
	m := &member{security: security, name: config.Name, address: address, stop: func() { cancel(); serving.Wait() }}
	r.t.Cleanup(m.stop)
	m.referee = r
	m.refereed = m.as(security.AdminToken)
	return m
}

func startFounder(r *referee, suspectAfter time.Duration) *member {
	m := startMember(r, must(localcluster.NewSecurity(r.t.TempDir())), server.Config{Name: "s1", HostSuspectAfter: suspectAfter, HostLostAfter: 2 * suspectAfter})
	m.gets(http.StatusOK, "GET /v1/hosts", "") // which waits for the election
	return m
}

// startNewcomer starts a server that waits to be added to m's cluster.
func (m *member) startNewcomer(name string) *member {
	return startMember(m.referee, m.security, server.Config{Name: name, Peers: map[string]string{m.name: m.address}})
}

func (m *member) as(token string) refereed {
	return refereed{m.referee, (&running{t: m.t, address: m.address}).caller(m.security.TLS, token)}
}

func (m *member) asNewPeer() string {
	return fmt.Sprintf(`{"name": %q, "address": %q}`, m.name, m.address)
}

func (m *member) status() api.Status {
	return decoded[api.Status](m.gets(http.StatusOK, "GET /v1/status", ""))
}

func (m *member) awaitStatus(what string, holds func(api.Status) bool) {
	m.t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !holds(m.status()); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			m.t.Fatalf("waited in vain for %s: %+v", what, m.status())
		}
	}
}

func (m *member) awaitVote(name string) {
	m.t.Helper()
	m.awaitStatus(name+" to vote", func(s api.Status) bool {
		return slices.ContainsFunc(s.Peers, func(p api.Peer) bool { return p.Name == name && p.Voter && p.Healthy })
	})
}

const keyHeader = "Idempotency-Key"

func TestLateRepeatOfAMembershipChangeChangesNothing(t *testing.T) {
	t.Parallel()
	s1 := startFounder(newReferee(t), time.Hour)
	wantPeers := func(count int, after string, a answer) {
		t.Helper()
		if peers := decoded[api.Status](a).Peers; len(peers) != count {
			t.Fatalf("after %s the peers are %+v", after, peers)
		}
	}
	old := s1.startNewcomer("s2")
	wantPeers(2, "an addition", s1.gets(http.StatusOK, "POST /v1/peers", old.asNewPeer(), keyHeader, "add"))
	s1.awaitVote("s2")
	wantPeers(1, "a removal", s1.gets(http.StatusOK, "DELETE /v1/peers/s2", "", keyHeader, "remove"))
	wantPeers(1, "a repeated addition", s1.gets(http.StatusOK, "POST /v1/peers", old.asNewPeer(), keyHeader, "add"))
	old.stop()

	s2 := s1.startNewcomer("s2")
	s1.gets(api.CodeKeyReused, "POST /v1/peers", s2.asNewPeer(), keyHeader, "add")
	s1.gets(api.CodeKeyReused, "PUT /v1/hosts/h", "{}", keyHeader, "remove")
	s1.gets(http.StatusOK, "POST /v1/peers", s2.asNewPeer())
	s1.awaitVote("s2")
	wantPeers(2, "a repeated removal", s1.gets(http.StatusOK, "DELETE /v1/peers/s2", "", keyHeader, "remove"))

	before := s1.status()
	for _, asked := range []*member{s1, s1, s2} {
		after := decoded[api.Status](asked.gets(http.StatusOK, "POST /v1/leader/transfer", "", keyHeader, "transfer"))
		if after.Leader != "s2" || after.Revision != before.Revision {
			t.Fatalf("one transfer, repeated, led from %+v to %+v", before, after)
		}
	}
	wantPeers(2, "a removal repeated to a new leader", s1.gets(http.StatusOK, "DELETE /v1/peers/s2", "", keyHeader, "remove"))
}

func TestDryRunOfAMembershipChangeChecksItAndChangesNothing(t *testing.T) {
	t.Parallel()
	s1 := startFounder(newReferee(t), time.Hour)
	s2 := s1.startNewcomer("s2")
	try := func(route, body string, peers int) {
		t.Helper()
		if after := decoded[api.Status](s1.gets(http.StatusOK, route+"?dryRun=true", body, keyHeader, "once")); len(after.Peers) != peers || after.Leader != "s1" {
			t.Fatalf("a dry run of %s led to %+v", route, after)
		}
	}
	s1.gets(api.CodeWouldLoseQuorum, "DELETE /v1/peers/s1?dryRun=true&force=true", "")
	s1.gets(api.CodePeerUnfit, "POST /v1/leader/transfer?dryRun=true", "")
	try("POST /v1/peers", s2.asNewPeer(), 1)
	s1.gets(http.StatusOK, "POST /v1/peers", s2.asNewPeer(), keyHeader, "once")
	s1.awaitVote("s2")
	try("POST /v1/leader/transfer", "", 2)
	try("DELETE /v1/peers/s1", "", 2)
	try("DELETE /v1/peers/s2", "", 2)
}
