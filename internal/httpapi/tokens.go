package httpapi

import (
	"cmp"

	"github.com/go-json-experiment/json"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/secret"
	"github.com/berth/berth/internal/spec"
	"github.com/berth/berth/internal/state"
	"github.com/berth/berth/internal/strictjson"
)

func (a *API) listTokens(c *call) error {
	st, err := a.read(c)
	if err != nil {
		return err
	}
	return respondWithList(c, st.Revision, c.view(st).Tokens())
}

// decodeToken draws the secret on the first server, so that every attempt to reach a leader carries
// the same one. The secret is left out of the fingerprint, since a repeat may draw another.
func decodeToken(c *call) (op engine.CreateToken, shown string, err error) {
	var asked api.NewToken
	if err := strictjson.Decode(c.body, &asked); err != nil {
		return op, "", err
	}
	shown = cmp.Or(asked.Secret, secret.New())
	if !secret.WellFormed(shown) {
		return op, "", spec.Within("secret", secret.ErrMalformed)
	}
	if err := refuseSecretAsName(asked.Name); err != nil {
		return op, "", err
	}
	if op, err = engine.ParseToken(&asked, secret.Hash(shown)); err != nil {
		return op, "", err
	}
	asked.Secret = ""
	if c.fingerprinted, err = json.Marshal(&asked); err != nil {
		return op, "", err
	}
	asked.Secret = shown
	c.body, err = json.Marshal(&asked)
	return op, shown, err
}

func (a *API) createToken(c *call) error {
	op, shown, err := decodeToken(c)
	if err != nil {
		return err
	}
	c.ensureKey()
	c.w.Header().Set("Cache-Control", "no-store")
	return a.submit(c, op, anonymous, func(_ *call, out *engine.Outcome, committed *state.State) any {
		result := out.TokenResult(committed, op, shown)
		if a.access.Identity == nil {
			result.Warnings = append(result.Warnings, "this cluster has no TLS, so it asks nobody for a token")
		}
		return &result
	})
}

func revokeToken(c *call) (engine.Op, error) {
	return engine.RevokeToken{Name: c.name}, cmp.Or(c.refusePrecondition(), refuseSecretAsName(c.name), c.expectNoFields())
}

// refuseSecretAsName keeps a secret that was given in place of a name out of the Raft log, which holds
// names and the refusals that quote them.
func refuseSecretAsName(name string) error {
	if secret.Redact(name) != name {
		return spec.Invalid("name", "is a secret; a token goes by its name")
	}
	return nil
}
