package engine_test

import (
	"slices"
	"testing"
	"time"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/state"
)

func rotation(t *testing.T, overlap string, secret byte) engine.RotateToken {
	t.Helper()
	op, err := engine.ParseRotation("ci", &api.TokenRotation{Overlap: overlap}, state.SecretHash{secret})
	if err != nil {
		t.Fatal(err)
	}
	return op
}

// wantSecrets checks which secrets work, on the leader and on a server that starts from a snapshot.
func wantSecrets(t *testing.T, l *enginetest.Leader, want ...byte) {
	t.Helper()
	restored, _ := enginetest.Restored(t, l.FSM).State()
	for _, st := range []*state.State{l.State(), restored} {
		var got []byte
		for secret := range byte(10) {
			if token := st.TokenByHash(state.SecretHash{secret}); token != nil && engine.CheckToken(st, token, l.Now) == nil {
				got = append(got, secret)
			}
		}
		if !slices.Equal(got, want) {
			t.Fatalf("the secrets %v work, not %v", got, want)
		}
	}
}

func TestBothSecretsWorkUntilTheOverlapEnds(t *testing.T) {
	l, first := withToken(t, api.NewToken{Name: "ci", Role: api.TokenAdmin})
	decide(l, engine.Request{Op: rotation(t, "0s", 2), DryRun: true}, "")
	decide(l, engine.Request{Op: rotation(t, "", 1)}, api.CodeInvalid)
	decide(l, engine.Request{Op: rotation(t, "59s", 2), Token: first}, api.CodeBlocked)
	wantSecrets(t, l, 1)

	decide(l, engine.Request{Op: rotation(t, "", 2), Token: first}, "")
	l.Now = l.Now.Add(time.Hour - time.Millisecond)
	wantSecrets(t, l, 1, 2)
	decide(l, engine.Request{Op: rotation(t, "", 3), Token: first}, api.CodeBlocked)
	l.Now = l.Now.Add(time.Millisecond)
	wantSecrets(t, l, 2)
	decide(l, engine.Request{Op: rotation(t, "", 3), Token: first}, api.CodeUnauthorized)

	decide(l, engine.Request{Op: rotation(t, "", 3)}, "")
	decide(l, engine.Request{Op: rotation(t, "", 4), Force: true}, "")
	wantSecrets(t, l, 3, 4)
	decide(l, engine.Request{Op: rotation(t, "0s", 5), Force: true}, "")
	wantSecrets(t, l, 5)
	if *l.State().Token("ci").FirstHash() != first.Hash {
		t.Error("the token's idempotency keys have moved")
	}
	decide(l, engine.Request{Op: rotation(t, "", 6)}, "")
	decide(l, engine.Request{Op: engine.RevokeToken{Name: "ci"}, Force: true}, "")
	wantSecrets(t, l)
}

func TestRotationRenewsATokenAndGivesItsOldSecretNoTime(t *testing.T) {
	l, _ := withToken(t, api.NewToken{Name: "ci", Role: api.TokenViewer, TTL: "10h"})
	l.Now = l.Now.Add(9 * time.Hour)
	decide(l, engine.Request{Op: rotation(t, "5h", 2)}, "")
	l.Now = l.Now.Add(time.Hour)
	wantSecrets(t, l, 2)
	l.Now = l.Now.Add(9 * time.Hour)
	wantSecrets(t, l)
	decide(l, engine.Request{Op: rotation(t, "5h", 3)}, "")
	wantSecrets(t, l, 3)
	l.Now = l.Now.Add(10 * time.Hour)
	wantSecrets(t, l)
}
