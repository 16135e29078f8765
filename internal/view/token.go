package view

import (
	"iter"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/state"
)

// Token renders a token, without its hash.
func Token(t *state.Token) api.Token {
	out := api.Token{Name: t.Name, Role: t.Role, Host: t.Host, Team: t.Team, Created: instant(t.Created), Uses: t.Uses, Used: t.Used}
	if t.Expires != 0 {
		out.Expires = instant(t.Expires)
	}
	if r := t.Rotation; r != nil {
		out.Rotated, out.OverlapEnds = instant(r.Time), instant(max(r.Time, r.OverlapEnds))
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
