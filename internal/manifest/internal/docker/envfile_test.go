package docker

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/compose-spec/compose-go/v2/dotenv"

	"github.com/berth/berth/internal/manifest/internal/source"
)

const envFile = `# it's a note
export A=1 # note
B = "a \"b\" # c"
C='$x' # note
D=
E=a#b it's
F: colon
GIVEN
UNSET
G="two
# lines"
H=${A}-$GIVEN-${UNSET:-d}
I='“quoted”'
LAST`

var given = LookIn(map[string]string{"GIVEN": "g"})

func readEnv(text string) (map[string]string, []string, error) {
	values, out := map[string]string{}, new(source.Output)
	_, err := ReadEnvFile(&source.File{Name: "f", Text: text}, given, values, out)
	return values, out.Warnings, err
}

func TestEnvFile(t *testing.T) {
	want := map[string]string{
		"A": "1", "B": `a "b" # c`, "C": "$x", "D": "", "E": "a#b it's", "F": "colon", "GIVEN": "g", "G": "two\n# lines", "H": "1-g-d", "I": "“quoted”",
	}
	if got, warnings, err := readEnv(envFile); err != nil || !maps.Equal(got, want) || len(warnings) > 0 {
		t.Errorf("got %q, %q, %v", got, warnings, err)
	}
}

func TestMessagesAboutAnEnvFileNameTheLineAndNotTheValue(t *testing.T) {
	for _, line := range []string{"hunter2!", "hunter2 x=1", `A="hunter2`, "A=“hunter2”", "A=${hunter2", "=hunter2", "A=${B:?hunter2}", `A="x" hunter2=y`, "A=x$hunter2"} {
		_, warnings, err := readEnv("X='\n'\n" + line)
		if err != nil {
			warnings = append(warnings, err.Error())
		}
		if len(warnings) != 1 || !strings.HasPrefix(warnings[0], "f:3: ") || strings.Contains(warnings[0], "hunter2") {
			t.Errorf("%s: got %q", line, warnings)
		}
	}
}

func TestEnvFileIsBounded(t *testing.T) {
	doubling := "V0=xx\n"
	for i := range 60 {
		doubling += fmt.Sprintf("V%d=$V%d$V%[2]d\n", i+1, i)
	}
	for says, text := range map[string]string{
		"limit of 8 MiB": doubling, "limit of 1 MiB": strings.Repeat("#\n", 1<<20), "limit of 64": "A=" + strings.Repeat("${B:-}", 65),
		"limit of 64 KiB": "A=$B " + strings.Repeat("x", 64<<10),
	} {
		if _, _, err := readEnv(text); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want the %s", err, says)
		}
	}
}

// FuzzEnvFile checks that reading a file one statement at a time gives what dotenv makes of the whole.
func FuzzEnvFile(f *testing.F) {
	f.Add(envFile)
	f.Fuzz(func(t *testing.T, text string) {
		got, _, err := readEnv(text)
		if err != nil {
			if !strings.HasPrefix(err.Error(), "f:") {
				t.Fatalf("the error names no line: %v", err)
			}
			return
		}
		if want, err := dotenv.UnmarshalWithLookup(text+"\n", dotenv.LookupFn(given)); err != nil || !maps.Equal(got, want) {
			t.Fatalf("got %q; dotenv gives %q, %v", got, want, err)
		}
	})
}
