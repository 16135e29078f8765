package auth

import (
	"errors"
	"net/http"
	"testing"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/pki"
	"github.com/berth/berth/internal/secret"
	"github.com/berth/berth/internal/state"
)

func TestATokenIsRefusedOnlyAfterCatchingUp(t *testing.T) {
	given, committed, catchUps := secret.New(), state.NewPublished(), 0
	a := Authenticator{Identity: new(pki.Identity), Committed: committed, CatchUp: func(*http.Request) error {
		catchUps++
		st := state.New()
		err := st.AddToken(&state.Token{Name: "a1", Role: api.TokenAgent, Host: "h1", Hash: secret.Hash(given)})
		committed.Publish(st)
		return err
	}}
	bearing := func(token string) *http.Request {
		return &http.Request{Header: http.Header{"Authorization": {bearerScheme + token}}}
	}
	admins := Policy{Roles: []api.TokenRole{api.TokenAdmin}}

	caller, err := a.Authenticate(bearing(given), admins.OrAgentOf(HostInPath))
	if err != nil || caller.Actor("") != "token:a1" || caller.CheckHost("h1") != nil || !errors.Is(caller.CheckHost("h2"), api.CodeForbidden) {
		t.Fatalf("a new token: %+v, %v", caller, err)
	}
	if _, err := a.Authenticate(bearing(given), admins); !errors.Is(err, api.CodeForbidden) || catchUps != 1 {
		t.Errorf("a known token without the role: %v, after %d catch-ups", err, catchUps)
	}
	if _, err := a.Authenticate(bearing(secret.New()), admins); !errors.Is(err, api.CodeUnauthorized) || catchUps != 2 {
		t.Errorf("an unknown token: %v, after %d catch-ups", err, catchUps)
	}
	if err := a.Recheck(caller, state.New()); !errors.Is(err, api.CodeUnauthorized) {
		t.Errorf("in a state without the token: %v", err)
	}
}
