package docker

import (
	"maps"
	"strings"
	"testing"

	"github.com/berth/berth/internal/manifest/internal/source"
)

var expansions = map[string]string{
	"$A-${A}b $$A $ 5$":      "x-xb $A $ 5$",
	"${E:-d}|${E-d}|${U-d}":  "d||d",
	"${E:+d}|${E+d}|${U+d}":  "|d|",
	"${U:-${V:-$A}}|${A:?e}": "x|x",
	"${D}":                   "$A",
}

func expand(text string) (string, error) {
	e := Expander{Variables: map[string]string{"A": "x", "E": "", "D": "$A"}, Out: new(source.Output)}
	return e.expand(source.Pos{}, text, 0)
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
		if got, err := expand(text); err != nil && got != "" {
			t.Fatalf("%q gave both %q and %v", text, got, err)
		}
		if got, err := expand(strings.ReplaceAll(text, "$", "$$")); len(text) < maxValueBytes && got != text {
			t.Fatalf("%q, escaped, gave %q, %v", text, got, err)
		}
	})
}

const envFile = "# note\nexport A=1 # note\nB = \"a \\\"b\\\" # c\"\nC='$x' # note\nD=\nE=a#b\n"

func TestEnvFile(t *testing.T) {
	got, want := map[string]string{}, map[string]string{"A": "1", "B": `a "b" # c`, "C": "$x", "D": "", "E": "a#b"}
	if err := ReadEnvFile(&source.File{Text: envFile}, got); err != nil || !maps.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
	for _, line := range []string{"hunter2", `A="hunter2`, "A=“hunter2”"} {
		err := ReadEnvFile(&source.File{Name: "f", Text: "\n" + line}, got)
		if err == nil || !strings.HasPrefix(err.Error(), "f:2: ") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want an error that names the line and not the value", line, err)
		}
	}
}

func FuzzEnvFile(f *testing.F) {
	f.Add(envFile)
	f.Fuzz(func(t *testing.T, text string) {
		variables := map[string]string{}
		if err := ReadEnvFile(&source.File{Name: "f", Text: text}, variables); err != nil && !strings.HasPrefix(err.Error(), "f:") {
			t.Fatalf("the error names no line: %v", err)
		}
		for name := range variables {
			if name == "" || strings.ContainsAny(name, " =#") {
				t.Fatalf("%q is not a name", name)
			}
		}
	})
}
