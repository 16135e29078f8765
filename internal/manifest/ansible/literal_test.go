package ansible

import (
	"strconv"
	"testing"
	"unicode/utf8"

	"github.com/berth/berth/internal/manifest/internal/source"
)

func FuzzLiteral(f *testing.F) {
	for _, text := range []string{`{'a': [1.10, (True, None)], "b": u'\'\d',}`, `'é' # note`, `{'a'`, "\\"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if n, err := parseLiteral(source.Pos{}, text); n == nil && err == nil {
			t.Fatal("there is neither a value nor an error")
		}
		if !utf8.ValidString(text) || len(text) > maxLiteralBytes/16 {
			return
		}
		// Go's escapes are Python's too.
		n, err := parseLiteral(source.Pos{}, "{'k': ["+strconv.Quote(text)+"]}")
		if err != nil || n.Get("k").Items[0].Text != text {
			t.Fatalf("%q was read as %+v, %v", text, n, err)
		}
	})
}
