package engine_test

import (
	"strings"
	"testing"
	"time"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/spec"
	"github.com/berth/berth/internal/state"
)

// withToken returns a leader at format 2 that has one token, whose hash is {1}.
func withToken(t *testing.T, asked api.NewToken) (*enginetest.Leader, *state.Token) {
	l := enginetest.New(t)
	decide(l, engine.Request{Op: tokenOp(t, asked, 1), Members: &engine.MemberCheck{Format: 2}}, "")
	decide(l, engine.Request{Op: engine.RaiseFormat{}, Members: &engine.MemberCheck{Format: 2}}, "")
	return l, l.State().Token(asked.Name)
}

func enrolment(t *testing.T, host string, secret byte) engine.Enrol {
	t.Helper()
	op, err := engine.ParseEnrolment(host, state.SecretHash{secret})
	if err != nil {
		t.Fatal(err)
	}
	return op
}

func TestAJoinTokenEnrolsOnlyNewNamesAndOnlySoMany(t *testing.T) {
	l, join := withToken(t, api.NewToken{Name: "fleet", Role: api.TokenJoin, Uses: 2, TTL: "1h"})
	enrol := func(host string, secret byte, want api.Code) *engine.Outcome {
		t.Helper()
		return decide(l, engine.Request{Op: enrolment(t, host, secret), Token: join}, want)
	}
	decide(l, engine.Request{Op: engine.Register{Name: "running", Report: new(spec.Report)}}, "")
	decide(l, engine.Request{Op: tokenOp(t, api.NewToken{Name: "by-hand", Role: api.TokenAgent, Host: "promised"}, 2)}, "")
	enrol("running", 3, api.CodeNameTaken)
	enrol("promised", 3, api.CodeNameTaken)
	enrol("a", 2, api.CodeInvalid)
	decide(l, engine.Request{Op: enrolment(t, "dry", 3), Token: join, DryRun: true}, "")

	enrol("a", 3, "")
	enrol("a", 4, api.CodeNameTaken)
	last := enrol("b", 4, "")
	enrol("c", 5, api.CodeForbidden)
	if again := enrol("b", 4, ""); again.Created || again.Revision != last.Revision || again.TokenResult(l.State(), enrolment(t, "b", 4), "it").Secret != "it" {
		t.Errorf("a repeat got %+v", again)
	}
	restored, _ := enginetest.Restored(t, l.FSM).State()
	if b := restored.TokenByHash(state.SecretHash{4}); restored.Token("fleet").Used != 2 || b.Role != api.TokenAgent || b.Host != "b" || b.Expires != 0 ||
		tokenNames(restored) != "by-hand fleet host-a host-b" {
		t.Errorf("the tokens are %s, with %+v and %+v", tokenNames(restored), restored.Token("fleet"), b)
	}
	l.Now = l.Now.Add(time.Hour)
	enrol("b", 4, api.CodeUnauthorized)
}

func TestBadRequestsAboutTokensNameTheirField(t *testing.T) {
	failure := func(_ any, err error) error { return err }
	for _, c := range []struct {
		field string
		err   error
	}{
		{"uses", failure(engine.ParseToken(&api.NewToken{Name: "a", Role: api.TokenAgent, Uses: 1}, state.SecretHash{}))},
		{"uses", failure(engine.ParseToken(&api.NewToken{Name: "a", Role: api.TokenJoin, Uses: -1}, state.SecretHash{}))},
		{"host", failure(engine.ParseEnrolment("", state.SecretHash{}))},
		{"host", failure(engine.ParseEnrolment(strings.Repeat("h", 250), state.SecretHash{}))},
		{"overlap", failure(engine.ParseRotation("a", &api.TokenRotation{Overlap: "-1s"}, state.SecretHash{}))},
		{"ttl", failure(engine.ParseRotation("a", &api.TokenRotation{TTL: "0s"}, state.SecretHash{}))},
	} {
		if c.err == nil || !strings.HasPrefix(c.err.Error(), c.field+": ") {
			t.Errorf("want a refusal of %s, got %v", c.field, c.err)
		}
	}
}
