package discovery

import (
	"context"
	"errors"
	"net"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/miekg/dns"
)

const patience = time.Minute

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// runUntilCleanup runs a server, and fails the test if it does not end well.
func runUntilCleanup(t *testing.T, run func(context.Context) error) {
	ended := make(chan error, 1)
	go func() { ended <- run(t.Context()) }()
	t.Cleanup(func() {
		if err := <-ended; err != nil {
			t.Error(err)
		}
	})
}

// serveZone returns the address of a server that answers from a zone, since its cluster never does.
func serveZone(t *testing.T, z *zone) string {
	silent := must(net.Listen("tcp", "127.0.0.1:0"))(t)
	t.Cleanup(func() { silent.Close() })
	s := must(Listen(t.Context(), "127.0.0.1:0", clientOf(t, silent.Addr().String(), nil), hclog.NewNullLogger()))(t)
	s.follower.zone.Store(z)
	runUntilCleanup(t, s.Run)
	return s.tcp.Addr().String()
}

func dial(t *testing.T, network, address string) *dns.Conn {
	conn := must(dns.Dial(network, address))(t)
	t.Cleanup(func() { conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(patience))
	return conn
}

func TestMalformedQueriesAreRefusedAndHarmNothing(t *testing.T) {
	t.Parallel()
	changed := func(change func(*dns.Msg)) []byte {
		query := question("A web.berth.")
		change(query)
		return must(query.Pack())(t)
	}
	good, address := changed(func(*dns.Msg) {}), serveZone(t, sampleZone())
	for _, network := range []string{"udp", "tcp"} {
		conn := dial(t, network, address)
		for what, c := range map[string]struct {
			query []byte
			code  int
		}{
			"only a header":         {good[:12], dns.RcodeFormatError},
			"half a name":           {good[:15], dns.RcodeFormatError},
			"no type":               {good[:len(good)-4], dns.RcodeFormatError},
			"a name that loops":     {slices.Concat(good[:12], []byte{0xc0, 12, 0, 1, 0, 1}), dns.RcodeFormatError},
			"no question":           {changed(func(m *dns.Msg) { m.Question = nil }), dns.RcodeFormatError},
			"two questions":         {changed(func(m *dns.Msg) { m.Question = slices.Repeat(m.Question, 2) }), dns.RcodeFormatError},
			"two OPT records":       {changed(func(m *dns.Msg) { m.SetEdns0(512, false).SetEdns0(512, false) }), dns.RcodeFormatError},
			"a later EDNS":          {changed(func(m *dns.Msg) { m.SetEdns0(512, false).IsEdns0().SetVersion(1) }), dns.RcodeBadVers},
			"an update":             {changed(func(m *dns.Msg) { m.Opcode = dns.OpcodeUpdate }), dns.RcodeNotImplemented},
			"a notification":        {changed(func(m *dns.Msg) { m.Opcode = dns.OpcodeNotify }), dns.RcodeNotImplemented},
			"a class other than IN": {changed(func(m *dns.Msg) { m.Question[0].Qclass = dns.ClassCHAOS }), dns.RcodeRefused},
		} {
			must(conn.Write(c.query))(t)
			if answer := must(conn.ReadMsg())(t); answer.Rcode != c.code || len(answer.Answer) > 0 {
				t.Errorf("%s over %s: got\n%s", what, network, answer)
			}
		}
		// Answering an answer could start a loop between two servers.
		for _, message := range [][]byte{good[:5], changed(func(m *dns.Msg) { m.Response, m.Question[0].Name = true, "x." }), good} {
			must(conn.Write(message))(t)
		}
		if got := summary(must(conn.ReadMsg())(t)); got != "NOERROR 10.0.0.1" {
			t.Errorf("over %s, the first answer after two that deserve none is %s", network, got)
		}
	}
}

func TestGosResolverFindsPartOfALargeWorkload(t *testing.T) {
	t.Parallel()
	address := serveZone(t, largeZone(10_000))
	resolver := net.Resolver{PreferGo: true, Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, address)
	}}
	_, records, err := resolver.LookupSRV(t.Context(), "http", "tcp", "web.berth.")
	if err != nil || len(records) < 500 {
		t.Fatalf("got %d records and %v", len(records), err)
	}
	if addresses := must(resolver.LookupHost(t.Context(), records[0].Target))(t); len(addresses) != 1 {
		t.Errorf("%s is at %v", records[0].Target, addresses)
	}
}

func TestConnectionsAreBounded(t *testing.T) {
	t.Parallel()
	address := serveZone(t, sampleZone())
	ask := func(conn *dns.Conn) *dns.Conn {
		if err := conn.WriteMsg(question("A web.berth.")); err != nil {
			t.Fatal(err)
		}
		return conn
	}
	began := time.Now()
	var open []*dns.Conn
	for range maxConnections {
		open = append(open, ask(dial(t, "tcp", address)))
		must(open[len(open)-1].ReadMsg())(t)
	}
	extra := ask(dial(t, "tcp", address))
	must(ask(dial(t, "udp", address)).ReadMsg())(t)
	_ = extra.SetReadDeadline(time.Now().Add(100 * time.Millisecond))
	if _, err := extra.ReadMsg(); !errors.Is(err, os.ErrDeadlineExceeded) && time.Since(began) < idleTimeout {
		t.Fatalf("a connection past the limit did not wait: %v", err)
	}
	open[0].Close()
	_ = extra.SetReadDeadline(time.Now().Add(patience))
	must(extra.ReadMsg())(t)
}

func TestAClientThatDoesNotReadIsDropped(t *testing.T) {
	t.Parallel()
	conn := dial(t, "tcp", serveZone(t, largeZone(2000)))
	var err error
	for err == nil {
		err = conn.WriteMsg(question("SRV _http._tcp.web.berth."))
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		t.Error("the server kept the connection")
	}
}
