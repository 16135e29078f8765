package ansible

import (
	"strings"
	"testing"

	"github.com/berth/berth/internal/manifest/internal/source"
)

var patterns = map[string]string{
	"web:22":          "web",
	"w[:2]":           "w0 w1 w2",
	"w[08:10].lan:22": "w08.lan w09.lan w10.lan",
	"w[1:6:2]":        "w1 w3 w5",
	"[a:b]-[9:10]":    "a-9 a-10 b-9 b-10",
}

func TestRangesAreInclusive(t *testing.T) {
	for pattern, want := range patterns {
		if names, err := expandPattern(pattern); err != nil || strings.Join(names, " ") != want {
			t.Errorf("%s: got %v, %v; want %s", pattern, names, err, want)
		}
	}
}

func FuzzPattern(f *testing.F) {
	for pattern := range patterns {
		f.Add(pattern)
	}
	f.Fuzz(func(t *testing.T, pattern string) {
		names, err := expandPattern(pattern)
		if err == nil && (len(names) == 0 || len(names) > source.MaxObjects || strings.Contains(names[0], "[")) {
			t.Fatalf("%q gave %d names", pattern, len(names))
		}
	})
}
