package view

import (
	"iter"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/state"
)

// Token renders a token, without its hash.
func Token(t *state.Token) api.Token {
	out := api.Token{Name: t.Name, Role: t.Role, Host: t.Host, Team: t.Team, Created: instant(t.Created)}
	if t.Expires != 0 {
		out.Expires = instant(t.Expires)
	}
	return out
}

// Tokens yields the tokens by name.
func (v *View) Tokens() iter.Seq[api.Token] {
	return func(yield func(api.Token) bool) {
		for t := range untilCancelled(v.ctx, v.st.Tokens()) {
			if !yield(Token(t)) {
				return
			}
		}
	}
}
