package discovery

import (
	"bytes"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hashicorp/go-hclog"
	"github.com/miekg/dns"

	"github.com/berth/berth/api"
)

func hostAt(name, address string) api.Event {
	return api.Event{Type: api.EventHostChanged, Host: &api.Host{Name: name, Address: address}}
}

func declared(name string, ports ...api.Port) api.Event {
	return api.Event{Type: api.EventWorkloadChanged, Workload: &api.Workload{Name: name, Ports: ports, AutoPorts: []string{"http"}}}
}

// serving is a replica whose automatic port is 20000 more than its id.
func serving(id int, workload, host string, ports ...api.Port) api.Event {
	return api.Event{Type: api.EventPlacementChanged, Placement: &api.Placement{
		ID: uint64(id), Workload: workload, Host: host, Ports: ports, AutoPorts: map[string]int{"http": 20000 + id}, Serving: true,
	}}
}

func zoneOf(events ...api.Event) *zone {
	z := newZone()
	z.apply(api.Revision{Revision: 1, Events: events})
	return z
}

// question reads "TYPE NAME".
func question(text string) *dns.Msg {
	recordType, name, _ := strings.Cut(text, " ")
	return new(dns.Msg).SetQuestion(name, dns.StringToType[recordType])
}

// summary is an answer's code, and then its records in order. An SRV record is shown as the additional section resolves it.
func summary(answer *dns.Msg) string {
	addresses := map[string]string{}
	for _, record := range answer.Extra {
		addresses[record.Header().Name] = dns.Field(record, 1)
	}
	var records []string
	for _, record := range answer.Answer {
		if srv, ok := record.(*dns.SRV); ok {
			records = append(records, fmt.Sprintf("%s:%d", addresses[srv.Target], srv.Port))
		} else {
			records = append(records, dns.Field(record, 1))
		}
	}
	slices.Sort(records)
	return strings.Join(append([]string{dns.RcodeToString[answer.Rcode]}, records...), " ")
}

// sent returns an answer as its client reads it, and its size.
func sent(t testing.TB, answer *dns.Msg) (*dns.Msg, int) {
	t.Helper()
	wire, err := answer.Pack()
	read := new(dns.Msg)
	if err == nil {
		err = read.Unpack(wire)
	}
	if err != nil {
		t.Fatalf("%v in\n%s", err, answer)
	}
	return read, len(wire)
}

func wantAnswers(t *testing.T, z *zone, answers map[string]string) {
	t.Helper()
	for text, want := range answers {
		query := question(text)
		answer, _ := sent(t, respond(z, query, true))
		if got := summary(answer); got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
		ours := answer.Rcode == dns.RcodeSuccess || answer.Rcode == dns.RcodeNameError
		if answer.Question[0] != query.Question[0] || answer.RecursionAvailable || answer.Authoritative != ours || (len(answer.Ns) == 1) != (ours && len(answer.Answer) == 0) {
			t.Errorf("%s: the question, a flag or the SOA record is wrong in\n%s", text, answer)
		}
		for _, record := range answer.Answer {
			if record.Header().Name != query.Question[0].Name {
				t.Errorf("%s is answered with %s", text, record)
			}
		}
	}
}

func sampleZone() *zone {
	ports := []api.Port{"80/tcp", "5000-5009/udp", "9/sctp", "10.9.9.9:443/tcp"}
	return zoneOf(
		hostAt("h1", "10.0.0.1"), hostAt("h2", "fd00::2"), hostAt("bare", ""),
		declared("web", ports...), serving(1, "web", "h1", ports...), serving(2, "web", "h2", ports...), serving(3, "web", "bare", ports...),
		declared("My_API.eu.shop"), serving(4, "My_API.eu.shop", "h1"), serving(5, "My_API.eu.shop", "h1"),
		declared("idle", "80/tcp"))
}

func TestAnswers(t *testing.T) {
	wantAnswers(t, sampleZone(), map[string]string{
		"A web.berth.":                           "NOERROR 10.0.0.1",
		"AAAA wEb.BeRtH.":                        "NOERROR fd00::2",
		"ANY web.berth.":                         "NOERROR 10.0.0.1",
		"SRV _http._tcp.web.berth.":              "NOERROR 10.0.0.1:20001 fd00::2:20002",
		"SRV _80._TCP.web.berth.":                "NOERROR 10.0.0.1:80 fd00::2:80",
		"SRV _5009._udp.web.berth.":              "NOERROR 10.0.0.1:5009 fd00::2:5009",
		"SRV _9._sctp.web.berth.":                "NOERROR 10.0.0.1:9 fd00::2:9",
		"SRV _443._tcp.web.berth.":               "NOERROR 10.9.9.9:443",
		"A my_api.eu.shop.berth.":                "NOERROR 10.0.0.1",
		"A 80.10-0-0-1.addr.berth.":              "NOERROR 10.0.0.1",
		"SOA berth.":                             "NOERROR berth.",
		"SRV _http._tcp.my_api.eu.shop.berth.":   "NOERROR 10.0.0.1:20004 10.0.0.1:20005",
		"AAAA 80.fd00-0-0-0-0-0-0-2.addr.berth.": "NOERROR fd00::2",

		// These names exist, and have no record of the type.
		"TXT web.berth.":               "NOERROR",
		"SRV web.berth.":               "NOERROR",
		"A _http._tcp.web.berth.":      "NOERROR",
		"SRV _tcp.web.berth.":          "NOERROR",
		"A eu.shop.berth.":             "NOERROR",
		"A shop.berth.":                "NOERROR",
		"A addr.berth.":                "NOERROR",
		"A berth.":                     "NOERROR",
		"AAAA 80.10-0-0-1.addr.berth.": "NOERROR",
		"A idle.berth.":                "NOERROR",
		"SRV _http._tcp.idle.berth.":   "NOERROR",
		"SRV _80._tcp.idle.berth.":     "NOERROR",

		"A nothing.berth.":           "NXDOMAIN",
		"A x.web.berth.":             "NXDOMAIN",
		`A my_api\.eu.shop.berth.`:   "NXDOMAIN",
		"SRV _81._tcp.web.berth.":    "NXDOMAIN",
		"SRV _080._tcp.web.berth.":   "NXDOMAIN",
		"SRV _5010._udp.web.berth.":  "NXDOMAIN",
		"SRV _http._udp.web.berth.":  "NXDOMAIN",
		"SRV _udp.idle.berth.":       "NXDOMAIN",
		"SRV _http._tcp.shop.berth.": "NXDOMAIN",

		"A web.example.": "REFUSED",
		"NS .":           "REFUSED",
		"AXFR berth.":    "REFUSED",
	})
	wantAnswers(t, nil, map[string]string{"A web.berth.": "SERVFAIL", "A web.example.": "REFUSED"})
}

func TestTwoVersionsShareAName(t *testing.T) {
	z := zoneOf(hostAt("h1", "10.0.0.1"), hostAt("h2", "10.0.0.2"), hostAt("h3", "10.0.0.2"), declared("web", "81-82/tcp"),
		serving(1, "web", "h1", "80-81/tcp"), serving(2, "web", "h2", "81-82/tcp"), serving(3, "web", "h3", "80-81/tcp"))
	wantAnswers(t, z, map[string]string{
		"SRV _80._tcp.web.berth.": "NOERROR 10.0.0.1:80 10.0.0.2:80",
		"SRV _81._tcp.web.berth.": "NOERROR 10.0.0.1:81 10.0.0.2:81",
		"SRV _82._tcp.web.berth.": "NOERROR 10.0.0.2:82",
	})
}

func TestWhatGetsNoAnswerIsWarnedOfOnce(t *testing.T) {
	var log bytes.Buffer
	z, logger := newZone(), hclog.New(&hclog.LoggerOptions{Output: &log})
	change := func(want []string, events ...api.Event) {
		t.Helper()
		log.Reset()
		z.apply(api.Revision{Events: events})
		z.warn(logger)
		if strings.Count(log.String(), "\n") != len(want) || slices.ContainsFunc(want, func(part string) bool { return !strings.Contains(log.String(), part) }) {
			t.Errorf("want a line for each of %q, and got:\n%s", want, &log)
		}
	}
	change(nil, hostAt("h1", "10.0.0.1"), hostAt("bare", ""), declared("web"), serving(1, "web", "h1"))
	change([]string{"host=bare"}, serving(2, "web", "bare"))
	change(nil, serving(3, "web", "bare"), serving(2, "web", "bare"))
	change(nil, hostAt("bare", "10.0.0.2"))
	wantAnswers(t, z, map[string]string{"A web.berth.": "NOERROR 10.0.0.1 10.0.0.2"})
	change([]string{"host=bare"}, hostAt("bare", ""))

	change([]string{`workloads="Web, web"`}, declared("Web"), serving(4, "Web", "h1"))
	change(nil, declared("Web"))
	wantAnswers(t, z, map[string]string{"A web.berth.": "NOERROR", "A Web.berth.": "NOERROR", "SRV _http._tcp.web.berth.": "NOERROR"})
	change(nil, api.Event{Type: api.EventWorkloadDeleted, Workload: &api.Workload{Name: "web"}})
	wantAnswers(t, z, map[string]string{"SRV _http._tcp.web.berth.": "NOERROR 10.0.0.1:20004"})

	change([]string{"workload=a..b", "workload=" + strings.Repeat("x", 64), "longer than 247", "workload=1-2-3-4.addr"},
		declared("a..b"), declared(strings.Repeat("x", 64)), declared(strings.Repeat("y.", 124)+"y"), declared("1-2-3-4.addr"))
	wantAnswers(t, z, map[string]string{"A b.berth.": "NXDOMAIN"})

	var many []api.Event
	for i := range 100 {
		many = append(many, serving(100+i, "Web", fmt.Sprint("bare-", i)))
	}
	change(append(slices.Repeat([]string{"host=bare-"}, maxWarnings), "hosts=100"), many...)
}

// largeZone has one replica of web on each host. A quarter of the hosts have IPv6 addresses.
func largeZone(replicas int) *zone {
	events := []api.Event{declared("web", "80/tcp")}
	for i := range replicas {
		address := netip.AddrFrom4([4]byte{10, byte(i >> 16), byte(i >> 8), byte(i)})
		if i%4 == 0 {
			address = netip.AddrFrom16([16]byte{0xfd, 13: byte(i >> 16), 14: byte(i >> 8), 15: byte(i)})
		}
		events = append(events, hostAt(address.String(), address.String()), serving(i, "web", address.String(), "80/tcp"))
	}
	return zoneOf(events...)
}

func TestAnswersFitWhatTheClientCanTake(t *testing.T) {
	for _, replicas := range []int{4, 9, 30, 150, 1200, 10_000} {
		z := largeZone(replicas)
		for text, all := range map[string]int{
			"A web.berth.": replicas - (replicas+3)/4, "AAAA WEB.berth.": (replicas + 3) / 4,
			"SRV _http._tcp.web.berth.": replicas, "SRV _80._tcp.Web.berth.": replicas,
		} {
			for _, c := range []struct {
				overUDP     bool
				edns, limit int
			}{{true, 0, 512}, {true, 100, 512}, {true, 1232, 1232}, {true, 65535, maxUDPBytes}, {false, 0, 65535}, {false, 512, 65535}} {
				query := question(text)
				if c.edns > 0 {
					query.SetEdns0(uint16(c.edns), false)
				}
				answer, size := sent(t, respond(z, query, c.overUDP))
				records := strings.Fields(summary(answer))[1:]
				complete := len(records) == all
				var wrong string
				switch {
				case size > c.limit || !complete && size < c.limit*3/4:
					wrong = "its size"
				case answer.Truncated != (c.overUDP && !complete):
					wrong = "its flag TC"
				case (answer.IsEdns0() != nil) != (c.edns > 0):
					wrong = "its OPT record"
				case len(dns.Dedup(answer.Answer, nil)) != len(records):
					wrong = "a repeated record"
				case (!complete || size < c.limit*3/4) && slices.ContainsFunc(records, func(r string) bool { return r[0] == ':' }):
					wrong = "a target with no address"
				default:
					continue
				}
				t.Errorf("%s, %+v: an answer of %d bytes, with %d of %d records, is wrong in %s", text, c, size, len(records), all, wrong)
			}
		}
	}
}

func TestEveryReplicaComesFirstSometimes(t *testing.T) {
	z := largeZone(40) // more than fit in an answer
	for text, all := range map[string]int{"A web.berth.": 30, "SRV _http._tcp.web.berth.": 40, "SRV _80._tcp.web.berth.": 40} {
		first := map[string]bool{}
		for i := 0; len(first) < all; i++ {
			if first[respond(z, question(text), true).Answer[0].String()] = true; i > 10_000 {
				t.Fatalf("%s: only %d of %d came first", text, len(first), all)
			}
		}
	}
}

func TestNoQuerySeesPartOfARevision(t *testing.T) {
	z := zoneOf(hostAt("h1", "10.0.0.1"), declared("web"), serving(0, "web", "h1"))
	var writer sync.WaitGroup
	defer writer.Wait()
	writer.Go(func() {
		for id := range 5000 {
			z.apply(api.Revision{Events: []api.Event{{Type: api.EventRemoved, Placement: serving(id, "web", "h1").Placement}, serving(id+1, "web", "h1")}})
		}
	})
	for range 5000 {
		if answer := respond(z, question("SRV _http._tcp.web.berth."), true); len(answer.Answer) != 1 {
			t.Fatalf("got\n%s", answer)
		}
	}
}

func FuzzRespond(f *testing.F) {
	for _, text := range []string{"A web.berth.", "SRV _80._tcp.web.berth.", "ANY 1.1-2-3-4.addr.berth."} {
		wire, _ := question(text).SetEdns0(600, true).Pack()
		f.Add(wire)
	}
	z := largeZone(50)
	f.Fuzz(func(t *testing.T, wire []byte) {
		query := new(dns.Msg)
		if query.Unpack(wire) != nil {
			return
		}
		limit := dns.MinMsgSize
		if edns := query.IsEdns0(); edns != nil {
			limit = max(limit, int(edns.UDPSize()))
		}
		if answer, size := sent(t, respond(z, query, true)); size > limit || answer.Id != query.Id || !answer.Response {
			t.Errorf("%d bytes:\n%s", size, answer)
		}
	})
}

func BenchmarkAnswer(b *testing.B) {
	for _, replicas := range []int{100, 10_000, 100_000} {
		z, query := largeZone(replicas), question("SRV _http._tcp.web.berth.").SetEdns0(1232, false)
		for _, overUDP := range []bool{true, false} {
			b.Run(fmt.Sprintf("replicas=%d/udp=%t", replicas, overUDP), func(b *testing.B) {
				for b.Loop() {
					if _, err := respond(z, query, overUDP).Pack(); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}

func BenchmarkApplyOneChange(b *testing.B) {
	for _, replicas := range []int{100, 100_000} {
		z, logger := largeZone(replicas), hclog.NewNullLogger()
		z.warn(logger)
		revision := api.Revision{Events: []api.Event{serving(1, "web", "10.0.0.1", "80/tcp")}}
		b.Run(fmt.Sprint("replicas=", replicas), func(b *testing.B) {
			for b.Loop() {
				z.apply(revision)
				z.warn(logger)
			}
		})
	}
}
