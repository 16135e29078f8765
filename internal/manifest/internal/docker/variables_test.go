package docker

import (
	"strings"
	"testing"
)

var expansions = map[string]string{
	"$A-${A}b $$A $ 5$":      "x-xb $A $ 5$",
	"${E:-d}|${E-d}|${U-d}":  "d||d",
	"${E:+d}|${E+d}|${U+d}":  "|d|",
	"${U:-${V:-$A}}|${A:?e}": "x|x",
	"${D}":                   "$A",
}

func expand(text string) (string, error) {
	f := Fill(text, map[string]string{"A": "x", "E": "", "D": "$A"})
	return f.Text, f.Err
}

func TestVariablesExpandAsInAShell(t *testing.T) {
	for text, want := range expansions {
		if got, err := expand(text); err != nil || got != want {
			t.Errorf("%s: got %q, %v; want %q", text, got, err, want)
		}
	}
	for _, text := range []string{"${A", "${}", "${A b}", "${E:?e}", "${U?e}", strings.Repeat("${U:-", 20) + strings.Repeat("}", 20)} {
		if got, err := expand(text); err == nil {
			t.Errorf("%s: got %q, want an error", text, got)
		}
	}
}

func FuzzVariables(f *testing.F) {
	for text := range expansions {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if got, err := expand(text); err != nil && got != text {
			t.Fatalf("%q gave both %q and %v", text, got, err)
		}
		if got, err := expand(strings.ReplaceAll(text, "$", "$$")); len(text) < maxValueBytes && got != text {
			t.Fatalf("%q, escaped, gave %q, %v", text, got, err)
		}
	})
}
