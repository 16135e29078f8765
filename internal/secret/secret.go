// Package secret generates, recognises and hashes the secrets of bearer tokens.
package secret

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/berth/berth/api"
)

// Certificate is sent in place of a secret by a caller that authenticates with a server's certificate. The
// caller must say so, or a forwarded request with no token would get the rights of the server that forwards it.
const Certificate = "server-certificate"

const length = len(api.SecretPrefix) + api.SecretLength

// ErrMalformed never quotes the text, which may be a mistyped secret.
var ErrMalformed = fmt.Errorf("a token is %s and then %d characters of A-Z and 2-7", api.SecretPrefix, api.SecretLength)

// New generates a random secret.
func New() string {
	var random [32]byte
	rand.Read(random[:])
	return api.SecretPrefix + base32.StdEncoding.EncodeToString(random[:])[:api.SecretLength]
}

// WellFormed reports whether text has the form of a secret.
func WellFormed(text string) bool {
	if len(text) != length || !strings.HasPrefix(text, api.SecretPrefix) {
		return false
	}
	for i := len(api.SecretPrefix); i < length; i++ {
		if c := text[i]; (c < 'A' || c > 'Z') && (c < '2' || c > '7') {
			return false
		}
	}
	return true
}

// Parse reads a secret from a file's text or a variable.
func Parse(text string) (string, error) {
	if text = strings.TrimSpace(text); !WellFormed(text) {
		return "", ErrMalformed
	}
	return text, nil
}

// Hash is a plain SHA-256: a secret is random and long, so a slow hash would guard against nothing.
func Hash(secret string) [sha256.Size]byte {
	var onStack [length]byte
	return sha256.Sum256(append(onStack[:0], secret...))
}

// ParseHash reads a hash that is written in hexadecimal.
func ParseHash(text string) (hash [sha256.Size]byte, err error) {
	decoded, err := hex.DecodeString(text)
	if err != nil || len(decoded) != len(hash) {
		return hash, errors.New("must be the SHA-256 of a token, as 64 hexadecimal digits")
	}
	return [sha256.Size]byte(decoded), nil
}

var secrets = regexp.MustCompile(api.SecretPrefix + `[A-Z2-7]{40,}`)

// Redact hides any secret that was given where a name or a path belongs.
func Redact(text string) string { return secrets.ReplaceAllLiteralString(text, api.SecretPrefix+"...") }
