package secret

import (
	"crypto/sha256"
	"strings"
	"testing"
)

func FuzzParse(f *testing.F) {
	drawn := New()
	for _, seed := range []string{drawn, " " + drawn + "\r\n", drawn[1:], drawn + "A", strings.ToLower(drawn), Certificate, ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := Parse(text)
		if err != nil {
			if strings.TrimSpace(text) == drawn {
				t.Fatal("a secret that New drew is refused")
			}
			return
		}
		if Hash(parsed) != sha256.Sum256([]byte(parsed)) || len(parsed) != len(drawn) {
			t.Errorf("%q is accepted, but is hashed wrongly or has another length", parsed)
		}
		if got := Redact("open " + parsed + ": no such file"); got != "open berth_...: no such file" {
			t.Errorf("redacted to %q", got)
		}
	})
}
