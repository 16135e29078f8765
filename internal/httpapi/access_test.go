package httpapi

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/httpapi/admission"
	"github.com/berth/berth/internal/httpapi/auth"
	"github.com/berth/berth/internal/pki"
	"github.com/berth/berth/internal/problem"
	"github.com/berth/berth/internal/secret"
)

// knownAgent returns a function that admits an agent's heartbeat, among some tokens.
func knownAgent(t testing.TB, tokens int) func() {
	l, given := enginetest.New(t), ""
	for range tokens {
		given = secret.New()
		op, err := engine.ParseToken(&api.NewToken{Name: given[len(api.SecretPrefix):], Role: api.TokenAgent, Host: "h1"}, secret.Hash(given))
		if err != nil {
			t.Fatal(err)
		}
		l.Engine.Do(l.Now, &engine.Request{Op: op})
	}
	l.Commit()
	a, policy := &API{auth: auth.Authenticator{Committed: l.FSM.Published, Identity: new(pki.Identity)}}, admin.OrAgentOf(auth.HostInPath)
	c := &call{name: "h1", r: &http.Request{Header: http.Header{"Authorization": {"Bearer " + given}}}}
	return func() {
		var err error
		c.caller, err = a.auth.Authenticate(c.r, policy)
		if err != nil || auth.CheckOrigin(c.r) != nil || a.checkAgentHost(c, policy) != nil || !c.caller.IsAgent() {
			t.Fatal("the agent was refused")
		}
	}
}

func TestKnownTokenCostsNoAllocation(t *testing.T) {
	if allocations := testing.AllocsPerRun(1000, knownAgent(t, 100)); allocations > 0 {
		t.Errorf("%v allocations for each request", allocations)
	}
}

func BenchmarkKnownToken(b *testing.B) {
	for admit := knownAgent(b, 10_000); b.Loop(); {
		admit()
	}
}

// FuzzDecode wants whatever comes in a query, a header or a body to be taken, or refused by name.
// The engine's FuzzRequest follows the bodies that are taken.
func FuzzDecode(f *testing.F) {
	decoders := []func(*call) (engine.Op, error){
		declareHost, patchHost, deleteHost, putWorkload, patchWorkload, apply, revokeToken,
		func(c *call) (engine.Op, error) { op, _, err := decodeToken(c); return op, err },
		func(c *call) (engine.Op, error) { op, _, err := decodeEnrolment(c); return op, err },
		func(c *call) (engine.Op, error) { op, _, err := decodeRotation(c); return op, err },
		func(c *call) (engine.Op, error) { return nil, c.decodeOptional(new(api.Heartbeat)) },
		func(c *call) (engine.Op, error) { return nil, c.decodeOptional(new(api.NewPeer)) },
		func(c *call) (engine.Op, error) { return nil, c.decodeOptional(new(api.Transfer)) },
	}
	for i := range decoders {
		f.Add(uint8(i), "dryRun=true&selector=a+in+(b)&after=1&host=h", `"1"`, []byte("\ufeff{}"))
		f.Add(uint8(i), "", "", []byte(`{"name": "x", "role": "agent", "host": "h", "ttl": "1h"}`))
	}
	large := admission.NewLimit(maxLargeBodyBytes, "bytes")
	f.Fuzz(func(t *testing.T, decoder uint8, query, header string, body []byte) {
		c := &call{w: httptest.NewRecorder(), r: httptest.NewRequest(http.MethodPost, "/", bytes.NewReader(body)), name: "x"}
		defer c.permits.Release()
		c.r.URL, c.r.Host = &url.URL{RawQuery: query}, header
		c.r.Header = http.Header{"If-Match": {header}, "If-None-Match": {query}, keyHeader: {header}, "Origin": {header}}
		_, _ = auth.CheckOrigin(c.r), auth.CheckHostHeader(c.r, []string{"s1:1"})
		err := c.parse([]string{"dryRun", "force", "stale", "follow", "selector", "host", "workload", "after", "registered"})
		if err == nil {
			err = c.readBody(large)
		}
		if err == nil {
			_, err = decoders[int(decoder)%len(decoders)](c)
		}
		if err == nil {
			_, err = c.request(nil, anonymous)
		}
		if err == nil {
			return
		}
		if p := problem.From(err); p.Status != http.StatusBadRequest && p.Status != http.StatusRequestEntityTooLarge || p.Field == "" {
			t.Fatalf("refused with %+v", p)
		}
	})
}
