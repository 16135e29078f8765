package engine_test

import (
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/problem"
	"github.com/berth/berth/internal/state"
	"github.com/berth/berth/internal/view"
)

func tokenOp(t *testing.T, asked api.NewToken, secret byte) engine.CreateToken {
	t.Helper()
	op, err := engine.ParseToken(&asked, state.SecretHash{secret})
	if err != nil {
		t.Fatal(err)
	}
	return op
}

// decide commits a request, and wants it refused with a code, or with none, carried out.
func decide(l *enginetest.Leader, request engine.Request, want api.Code) *engine.Outcome {
	l.T.Helper()
	out, got := l.Engine.Do(l.Now, &request), api.Code("")
	if l.Commit(); out.Refusal != nil {
		got = out.Refusal.Code
	}
	if got != want {
		l.T.Fatalf("%T: got %q (%v), want %q", request.Op, got, out.Refusal, want)
	}
	return out
}

func tokenNames(st *state.State) (names string) {
	for token := range st.Tokens() {
		names += token.Name + " "
	}
	return strings.TrimSpace(names)
}

func TestTokenWorksUntilItIsRevokedOrExpires(t *testing.T) {
	l := enginetest.New(t)
	decide(l, engine.Request{Op: tokenOp(t, api.NewToken{Name: "dry", Role: api.TokenViewer}, 9), DryRun: true}, "")
	decide(l, engine.Request{Op: tokenOp(t, api.NewToken{Name: "ci", Role: api.TokenOrchestrator}, 1)}, "")
	decide(l, engine.Request{Op: tokenOp(t, api.NewToken{Name: "brief", Role: api.TokenOrchestrator, TTL: "1h"}, 2)}, "")
	decide(l, engine.Request{Op: tokenOp(t, api.NewToken{Name: "ci", Role: api.TokenAdmin}, 3)}, api.CodeExists)
	decide(l, engine.Request{Op: tokenOp(t, api.NewToken{Name: "twin", Role: api.TokenAdmin}, 1)}, api.CodeInvalid)
	restored, _ := enginetest.Restored(t, l.FSM).State()
	ci, brief := restored.TokenByHash(state.SecretHash{1}), restored.TokenByHash(state.SecretHash{2})
	if tokenNames(restored) != "brief ci" || restored.Revision != 2 {
		t.Fatalf("at revision %d the tokens are %q", restored.Revision, tokenNames(restored))
	}

	write := engine.DeleteWorkload{Name: "none"}
	decide(l, engine.Request{Op: write, Token: ci, Key: state.Hash{1}}, api.CodeNotFound)
	decide(l, engine.Request{Op: engine.RevokeToken{Name: "ci"}}, "")
	decide(l, engine.Request{Op: write, Token: ci, Key: state.Hash{1}}, api.CodeUnauthorized)
	decide(l, engine.Request{Op: write, Token: brief}, api.CodeNotFound)
	l.Now = l.Now.Add(time.Hour)
	decide(l, engine.Request{Op: write, Token: brief}, api.CodeUnauthorized)

	line, _ := json.Marshal(view.Revision(l.State().Kept(3), view.Filter{}).Events)
	if want := `[{"type":"token-revoked","token":{"name":"ci","role":"orchestrator","created":"2026-01-01T10:00:00Z"},"reason":"requested"}]`; string(line) != want {
		t.Errorf("watchers see %s", line)
	}
	if events := view.Revision(l.State().Kept(3), view.Filter{Host: "h1"}).Events; len(events) > 0 {
		t.Errorf("a host's watcher sees %+v", events)
	}
}

func TestRepeatedRequestGetsOnlyASecretThatWorks(t *testing.T) {
	l, asked := enginetest.New(t), api.NewToken{Name: "ci", Role: api.TokenViewer}
	for i, c := range []struct {
		secret byte
		want   string
	}{{1, "shown"}, {1, "shown"}, {2, ""}} {
		op := tokenOp(t, asked, c.secret)
		result := decide(l, engine.Request{Op: op, Key: state.Hash{1}}, "").TokenResult(l.State(), op, "shown")
		if result.Secret != c.want || result.Revision != 1 || result.Token.Name != "ci" || (len(result.Warnings) > 0) != (c.want == "") {
			t.Errorf("request %d: %+v", i, result)
		}
	}
}

func TestFirstTokenIsCreatedOnce(t *testing.T) {
	l := enginetest.New(t)
	elect := func(want string) {
		t.Helper()
		for l.Elect(engine.Options{FirstToken: &state.SecretHash{1}}); l.Engine.HasBacklog(l.Now); l.Commit() {
			l.Engine.WorkOnBacklog(l.Now)
		}
		if got := tokenNames(l.State()); got != want {
			t.Fatalf("the tokens are %q, want %q", got, want)
		}
	}
	elect("admin")
	decide(l, engine.Request{Op: engine.RevokeToken{Name: "admin"}}, api.CodeLastAdmin)
	decide(l, engine.Request{Op: engine.RevokeToken{Name: "admin"}, Force: true}, "")
	l.FSM = enginetest.Restored(t, l.FSM)
	elect("")
}

func TestRestoreUndoesNoRevocation(t *testing.T) {
	holding := func(tokens ...state.Token) *state.State {
		st := state.New()
		for _, token := range tokens {
			if err := st.AddToken(&token); err != nil {
				t.Fatal(err)
			}
		}
		return st
	}
	backup := holding(state.Token{Name: "admin", Hash: state.SecretHash{1}}, state.Token{Name: "old", Hash: state.SecretHash{2}})
	current := holding(state.Token{Name: "admin", Hash: state.SecretHash{3}}, state.Token{Name: "new", Hash: state.SecretHash{4}})
	for sameCluster, want := range map[bool]string{true: "admin new", false: "admin new old"} {
		next := backup.Fork()
		if next.CarryTokens(current, sameCluster); tokenNames(next) != want || next.TokenByHash(state.SecretHash{1}) != nil {
			t.Errorf("same cluster %t: the tokens are %q, want %q with the admin in use", sameCluster, tokenNames(next), want)
		}
	}
	if tokenNames(current) != "admin new" {
		t.Errorf("the replaced state was changed: %q", tokenNames(current))
	}
}

func TestOrchestratorsApplyReachesNoHost(t *testing.T) {
	l := enginetest.New(t)
	l.Do("apply {stack: s, hosts: [{name: h1}]}")
	for _, body := range []api.Apply{
		{Hosts: []api.Host{{Name: "h2"}}},
		{Delete: api.Deletions{Hosts: []string{"h1"}}},
		{Stack: "s", Prune: true, Workloads: []api.Workload{{Name: "w"}}},
	} {
		op, err := engine.ParseApply(&body)
		if err != nil {
			t.Fatal(err)
		}
		if err := op.LimitToWorkloads(); err == nil {
			decide(l, engine.Request{Op: op, Force: true}, api.CodeForbidden)
		} else if problem.From(err).Code != api.CodeForbidden {
			t.Errorf("%+v: %v", body, err)
		}
	}
}
