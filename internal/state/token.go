package state

import (
	"crypto/sha256"
	"errors"
	"iter"

	"github.com/tidwall/btree"

	"github.com/berth/berth/api"
)

// SecretHash is the hash of a token's secret. The secret itself is never stored.
type SecretHash [sha256.Size]byte

// Token is a bearer token. Times are in Unix milliseconds.
type Token struct {
	Name    string        `cbor:"1,keyasint"`
	Role    api.TokenRole `cbor:"2,keyasint"`
	Hash    SecretHash    `cbor:"3,keyasint"`
	Host    string        `cbor:"4,keyasint,omitempty"`
	Created int64         `cbor:"5,keyasint"`
	Expires int64         `cbor:"6,keyasint,omitempty"`
	Team    string        `cbor:"7,keyasint,omitempty"`
}

// Expired reports whether the token's time has run out.
func (t *Token) Expired(now int64) bool { return t.Expires != 0 && now >= t.Expires }

// Token returns the named token, or nil.
func (s *State) Token(name string) *Token {
	t, _ := s.tokens.Get(name)
	return t
}

// TokenByHash returns the token that has a secret, or nil. Every request calls it, so it uses the
// concrete tree: through the interface the key would be allocated on the heap.
func (s *State) TokenByHash(hash SecretHash) *Token {
	t, _ := s.tokensByHash.(*btree.Map[string, *Token]).Get(string(hash[:]))
	return t
}

// Tokens yields the tokens by name.
func (s *State) Tokens() iter.Seq[*Token] { return values(s.tokens, "") }

// TokenCount returns the number of tokens.
func (s *State) TokenCount() int { return s.tokens.Len() }

// AddToken stores a token, unless its name or its secret is another's.
func (s *State) AddToken(t *Token) error {
	if s.Token(t.Name) != nil || s.TokenByHash(t.Hash) != nil {
		return errors.New("a token repeats a name or a secret")
	}
	s.tokens.Set(t.Name, t)
	s.tokensByHash.Set(string(t.Hash[:]), t)
	s.HadTokens = true
	return nil
}

// DeleteToken forgets a token.
func (s *State) DeleteToken(name string) {
	if t, found := s.tokens.Delete(name); found {
		s.tokensByHash.Delete(string(t.Hash[:]))
	}
}

// CarryTokens gives a restored state the tokens of the one that it replaces, so that a restore
// neither locks its caller out nor undoes a revocation. The backup's own tokens are kept only if it
// is of another cluster, whose agents and orchestrators hold no others.
func (s *State) CarryTokens(replaced *State, sameCluster bool) {
	backedUp := s.tokens
	s.tokens, s.tokensByHash = forkMap(replaced.tokens), forkMap(replaced.tokensByHash)
	s.HadTokens = s.HadTokens || replaced.HadTokens
	if sameCluster {
		return
	}
	for t := range values(backedUp, "") {
		_ = s.AddToken(t) // where they clash, the token in use wins
	}
}
